#include "linux/warden/git/submodules.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/git/worktrees.hpp"
#include "platform/posix/folder.hpp"

namespace cordon::sandbox {
namespace {

std::optional<AbsolutePath> work_tree_of(const AbsolutePath& module) {
    std::optional<AbsolutePath> tree;
    for (const git_config::Entry& entry :
         git_config::parse(text_at(module / "config")).value_or(std::vector<git_config::Entry>{})) {
        if (entry.key == "core.worktree")
            tree = AbsolutePath(normal_path(entry.value.value_or(""), module));
    }
    return tree;
}

/// As git spells it.
std::string way_from(AbsolutePath folder, const AbsolutePath& to) {
    std::string way;
    for (; !is_within(to, folder); folder = folder.parent()) way += "../";
    return way.append(relative_to(to, folder));
}

} // namespace

std::optional<AbsolutePath> Submodules::module_named(const AbsolutePath& pointer,
                                                     std::string_view text) const {
    constexpr std::string_view label = "gitdir: ";
    if (!text.starts_with(label) || !text.ends_with('\n')) return std::nullopt;
    const std::string_view named = text.substr(label.size(), text.size() - label.size() - 1);
    const AbsolutePath tree = pointer.parent();
    AbsolutePath module(normal_path(named, tree));
    const auto is_control = [](unsigned char c) { return c < ' '; };
    if ((named != module.text() && named != way_from(tree, module)) || trim(named) != named ||
        std::ranges::any_of(tree.text() + module.text(), is_control))
        return std::nullopt;

    const auto is_in_modules_of = [&](const std::string& git_dir) {
        return is_within(module.parent(), join_path(git_dir, "modules"));
    };
    bool is_repositorys = is_within(tree.parent(), orders_.workspace) &&
                          std::ranges::any_of(orders_.git_dirs, is_in_modules_of);
    for (AbsolutePath top = tree.parent(); !is_repositorys && !top.is_root(); top = top.parent())
        is_repositorys =
            is_in_modules_of(top / ".git") && history_.lock()->begun_empty.contains(top);
    const bool is_apart = !is_within(orders_.workspace, tree) &&
                          !(tree.text() + "/").contains("/.git/") &&
                          !is_within_any(tree, orders_.git_dirs);
    const bool is_plain = kernel::open_without_links(module.parent(), O_PATH | O_DIRECTORY) &&
                          posix::type_of(module) != S_IFLNK &&
                          posix::type_of(module / "commondir") == 0;
    const bool is_guarded = judge_.is_guarded_by_default(module / "config") &&
                            judge_.is_guarded_by_default(module / "hooks");
    return is_repositorys && is_apart && is_plain && is_guarded ? std::optional(std::move(module))
                                                                : std::nullopt;
}

std::optional<std::string> Submodules::config_for(const AbsolutePath& module,
                                                  const AbsolutePath& pointer) {
    if (history_.lock()->pointers.try_emplace(module, pointer).first->second != pointer)
        judge_.refuse(Action::write, pointer);
    const auto tree = work_tree_of(module);
    if (tree == pointer.parent()) return std::nullopt;
    const std::string config = text_at(module / "config");
    const bool is_absent =
        posix::type_of(module / "config") == 0 && posix::is_known_absent(module / "config");
    if (tree || (!is_absent && (config.empty() || !git_config::parse(config))))
        judge_.refuse(Action::write, pointer);
    if (is_absent) made_in_this_run_.lock()->insert(module);
    const std::string way = way_from(module, pointer.parent());
    return config + (is_absent ? "" : "\n") + "[core]\n\tworktree = \"" +
           replace_all(replace_all(way, "\\", "\\\\"), "\"", "\\\"") + "\"\n";
}

void Submodules::note_new_repository(const AbsolutePath& top) {
    const auto entries = posix::list_folder(top);
    const auto history = history_.lock();
    history->begun_empty.erase(top);
    if (entries && entries->size() == 1) history->begun_empty.insert(top);
}

bool Submodules::is_new_module(const AbsolutePath& folder) const {
    return folder.text().contains("/modules/") && made_in_this_run_.lock()->contains(folder);
}

bool Submodules::may_make_folder(const AbsolutePath& path) const {
    return path.name() == "hooks" && is_new_module(path.parent()) &&
           judge_.is_guarded_by_default(path);
}

bool Submodules::may_remove(const AbsolutePath& path) const {
    if (path.name() != "config") return may_make_folder(path);
    if (!is_new_module(path.parent()) || !judge_.is_guarded_by_default(path)) return false;
    const auto tree = work_tree_of(path.parent());
    return !tree || (posix::type_of(*tree / ".git") == 0 && posix::is_known_absent(*tree / ".git"));
}

} // namespace cordon::sandbox
