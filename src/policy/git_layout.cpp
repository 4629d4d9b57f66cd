#include "policy/git_layout.hpp"

#include "cordon/error.hpp"
#include "cordon/git_config.hpp"
#include "cordon/path.hpp"
#include "os/files.hpp"

namespace cordon {
namespace {

using Entries = std::vector<git_config::Entry>;

std::string located(Host& host, std::string_view text, std::string_view base) {
    const std::string path = os::from_native(trim(text));
    return path.starts_with('/') || path.starts_with("~/") ? host.absolute(path)
                                                           : join_path(base, path);
}

Entries read_config(const std::string& path) {
    // Asked first, since a closed folder on the way must not pass for an absent file.
    const std::string text = os::kind_of(path) == os::Kind::missing ? "" : os::read_or_empty(path);
    if (auto entries = git_config::parse(text)) return std::move(*entries);
    const std::string lowered = lowercase(text);
    if (lowered.find("hookspath") == std::string::npos &&
        lowered.find("[include") == std::string::npos)
        return {};
    throw Error("cannot parse " + ticked(path) + ", so the hooks that it names cannot be guarded",
                "check it with `git config --list`");
}

/// Reads `path` and its includes, whatever their conditions, and adds their paths to `files`.
void read_with_includes(Host& host, const std::string& path, Paths& files, Entries& entries) {
    constexpr std::size_t most_files = 64;
    if (files.size() >= most_files || std::ranges::count(files, path) > 0) return;
    files.push_back(path);
    for (git_config::Entry& entry : read_config(path)) {
        if (!entry.value || entry.value->empty()) continue;
        if (entry.key == "include.path" ||
            (entry.key.starts_with("includeif.") && entry.key.ends_with(".path"))) {
            read_with_includes(host, located(host, *entry.value, parent_of(path)), files, entries);
        }
        entries.push_back(std::move(entry));
    }
}

/// The folder that `.git` is or names, after the common one if it is a linked worktree's.
Paths git_dirs_named_in(Host& host, const std::string& tree) {
    const std::string pointer = join_path(tree, ".git");
    const os::Kind kind = os::kind_of(pointer);
    if (kind == os::Kind::folder) return {pointer};
    const std::string text = kind == os::Kind::file ? os::read_or_empty(pointer) : "";
    if (!text.starts_with("gitdir:")) return {};
    const std::string own = host.resolve(located(host, text.substr(7), tree));
    if (host.holds_home(own)) return {};
    if (last_name_of(parent_of(own)) != "worktrees" || !host.exists(join_path(own, "commondir")))
        return {own};
    return {std::string(parent_of(parent_of(own))), own};
}

/// The work tree that a linked worktree's or a submodule's git directory names, or nothing.
std::string tree_named_by(Host& host, const std::string& git_dir) {
    const std::string file = join_path(git_dir, "gitdir");
    if (const std::string back = host.exists(file) ? os::read_or_empty(file) : ""; !back.empty())
        return std::string(parent_of(host.resolve(located(host, back, git_dir))));
    for (const git_config::Entry& entry : read_config(join_path(git_dir, "config"))) {
        if (entry.key == "core.worktree")
            return host.resolve(located(host, entry.value.value_or(""), git_dir));
    }
    return {};
}

/// A `.git` file can name any folder, so the folder must name the work tree in turn.
bool points_back(Host& host, const Paths& git_dirs, const std::string& tree) {
    if (is_within(git_dirs.front(), tree)) return true;
    return host.exists(join_path(git_dirs.front(), "objects")) &&
           std::ranges::all_of(git_dirs,
                               [&](const std::string& git_dir) {
                                   return host.exists(join_path(git_dir, "HEAD"));
                               }) &&
           tree_named_by(host, git_dirs.back()) == tree;
}

void add_hooks(const std::string& folder, Paths& hooks) {
    if (os::kind_of(folder) == os::Kind::missing) return;
    for (const std::string& name : os::names_in(folder)) {
        if (!name.ends_with(".sample") && os::kind_of(join_path(folder, name)) == os::Kind::link)
            hooks.push_back(join_path(folder, name));
    }
}

Entries read_user_config(Host& host, GitLayout& layout) {
    const std::string folder = join_path(parent_of(host.config_dir), "git");
    Entries entries;
    for (const std::string& path :
         {join_path(host.home, ".gitconfig"), join_path(folder, "config"),
          host.variable("GIT_CONFIG_GLOBAL"), host.variable("GIT_CONFIG_SYSTEM")}) {
        if (!path.empty() && path != "/dev/null")
            read_with_includes(host, host.absolute(path), layout.user_configs, entries);
    }
    layout.user_files = {join_path(folder, "ignore"), join_path(folder, "attributes")};
    for (const git_config::Entry& entry : entries) {
        constexpr auto file_keys = std::to_array<std::string_view>(
            {"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template",
             "init.templatedir", "http.sslcainfo", "http.sslcapath", "gpg.ssh.allowedsignersfile"});
        const std::string path = os::from_native(entry.value.value_or(""));
        if (std::ranges::count(file_keys, entry.key) > 0 &&
            (path.starts_with('/') || path.starts_with("~/"))) {
            layout.user_files.push_back(host.absolute(path));
        }
    }
    return entries;
}

/// Adds what git would run or include for the work tree `tree` to `guarded`. Returns the settings.
Entries read_repository(Host& host, const Paths& git_dirs, Entries entries, const std::string& tree,
                        Paths& guarded) {
    Paths configs;
    for (const std::string& git_dir : git_dirs) {
        for (const char* name : {"config", "config.worktree"})
            read_with_includes(host, join_path(git_dir, name), configs, entries);
        add_hooks(join_path(git_dir, "hooks"), guarded);
    }
    std::ranges::copy_if(configs, std::back_inserter(guarded), [&](const std::string& path) {
        const std::string_view name = last_name_of(path);
        return std::ranges::count(git_dirs, parent_of(path)) == 0 ||
               (name != "config" && name != "config.worktree");
    });
    for (const git_config::Entry& entry : entries) {
        const std::string value = entry.value.value_or("");
        if (entry.key == "core.hookspath" ||
            (entry.key == "core.fsmonitor" && value.find('/') != std::string::npos)) {
            const std::string path = located(host, value, tree);
            if (std::ranges::count(guarded, path) > 0) continue;
            guarded.push_back(path);
            add_hooks(path, guarded);
        }
    }
    return entries;
}

/// They are found by the config, which the command cannot change, and not by listing `modules`.
void read_submodules(Host& host, const std::string& git_dir, const Entries& own,
                     const Entries& users, Paths& guarded) {
    constexpr std::string_view section = "submodule.";
    std::set<std::string> names;
    for (const git_config::Entry& entry : own) {
        const std::size_t end = entry.key.rfind('.');
        if (entry.key.starts_with(section) && end > section.size())
            names.insert(entry.key.substr(section.size(), end - section.size()));
    }
    const std::string modules = join_path(git_dir, "modules");
    for (const std::string& name : names) {
        const std::string folder = host.resolve(join_path(modules, name));
        const std::string tree = is_within(folder, modules) ? tree_named_by(host, folder) : "";
        if (tree.empty()) continue;
        const Entries entries = read_repository(host, {folder}, users, tree, guarded);
        read_submodules(host, folder, entries, users, guarded);
    }
}

void read_worktrees(Host& host, const std::string& common, Entries shared,
                    const std::string& workspace, Paths& guarded) {
    const std::string folder = join_path(common, "worktrees");
    if (os::kind_of(folder) != os::Kind::folder) return;
    std::erase_if(shared,
                  [](const git_config::Entry& entry) { return !entry.key.starts_with("core."); });
    for (const std::string& name : os::names_in(folder)) {
        const std::string own = join_path(folder, name);
        const std::string tree = tree_named_by(host, own);
        if (tree != workspace && is_within(tree, workspace))
            read_repository(host, {own}, shared, tree, guarded);
    }
}

} // namespace

std::optional<std::string> find_work_tree(Host& host, std::string start) {
    for (; !host.holds_home(start); start = parent_of(start)) {
        const std::string entry = join_path(start, ".git");
        if (os::kind_of(entry) != os::Kind::missing && !os::may_be_planted(entry)) return start;
    }
    return std::nullopt;
}

GitLayout read_git_layout(Host& host, const std::string& workspace) {
    GitLayout layout;
    const Entries users = read_user_config(host, layout);
    const auto tree = os::kind_of(join_path(workspace, ".git")) != os::Kind::missing
                          ? workspace
                          : find_work_tree(host, workspace);
    if (tree) {
        layout.named_git_dirs = git_dirs_named_in(host, *tree);
        if (!layout.named_git_dirs.empty() && points_back(host, layout.named_git_dirs, *tree)) {
            layout.git_dirs = layout.named_git_dirs;
            layout.work_tree = *tree;
        }
    }
    const Entries entries = read_repository(host, layout.named_git_dirs, users,
                                            tree.value_or(workspace), layout.hooks_and_includes);
    for (const git_config::Entry& entry : entries) {
        if (entry.key.starts_with("remote.") && entry.key.ends_with("url"))
            layout.remote_urls.push_back(entry.value.value_or(""));
    }
    for (const std::string& git_dir : layout.named_git_dirs) {
        read_submodules(host, git_dir, entries, users, layout.hooks_and_includes);
        read_worktrees(host, git_dir, entries, workspace, layout.hooks_and_includes);
    }
    // A command may have planted the nearest `.git`, and the outer repository's hooks may lie here.
    for (auto outer = tree;
         outer && (outer = find_work_tree(host, std::string(parent_of(*outer))));)
        read_repository(host, git_dirs_named_in(host, *outer), users, *outer,
                        layout.hooks_and_includes);
    return layout;
}

} // namespace cordon
