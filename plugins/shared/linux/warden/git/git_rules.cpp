#include "linux/warden/git/git_rules.hpp"

#include "cordon/repository_guard.hpp"
#include "linux/warden/files/private_copy.hpp"
#include "platform/posix/folder.hpp"

#include <cstdio>

namespace cordon::sandbox {
namespace {

std::string content_of(const Place& place) {
    if (!place.status) return {};
    const Fd file(or_fail(::openat(place.folder.get(), place.name.c_str(),
                                   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)));
    return posix::read_all(file.get(), GitRules::largest_config);
}

} // namespace

GitRules::GitRules(const Orders& orders, Judge& judge, NewRepositories& made_in_this_run)
    : orders_(orders), judge_(judge),
      is_enabled_(std::ranges::any_of(judge.evaluator().policy().rules,
                                      [](const Rule& rule) {
                                          return rule.effect == Effect::allow &&
                                                 rule.action == Action::git_config;
                                      })),
      made_in_this_run_(made_in_this_run) {}

/// The `.git` that `path` is in, if only a standard guard closes `path` and the repository is not
/// the workspace's own.
std::optional<AbsolutePath> GitRules::nested_git_dir(const AbsolutePath& path) const {
    const auto at = (path.text() + "/").find("/.git/");
    if (!is_enabled_ || at == std::string::npos) return std::nullopt;
    // Spelled in another way, the workspace's own could pass for a nested one.
    if (!judge_.rules().other_spellings(path).empty()) return std::nullopt;
    AbsolutePath git_dir(path.text().substr(0, at + 5));
    const Decision decision = judge_.decide(Action::write, path);
    const bool is_own = std::ranges::any_of(orders_.git_dirs, [&](const std::string& own) {
        return is_within(own, git_dir) || is_within(git_dir, own);
    });
    if (is_own || decision.reason != Decision::Reason::guarded ||
        !decision.rule->origin.is_standard ||
        !judge_.decide(Action::write, git_dir.parent()).allowed()) {
        return std::nullopt;
    }
    return git_dir;
}

bool GitRules::may_make_folder(const AbsolutePath& path) const {
    if (path.name() == "hooks" && closing_repository(path) == path.parent()) return true;
    const auto git_dir = nested_git_dir(path);
    return git_dir && (path == *git_dir || path == *git_dir / "hooks");
}

std::optional<AbsolutePath> GitRules::closing_repository(const AbsolutePath& path) const {
    auto repository = judge_.repositories().closing(path);
    if (!repository || !judge_.rules().rule_on(Action::write, path).decision.allowed())
        return std::nullopt;
    return repository;
}

/// `guarded` is what `path`, or a folder above it, would be guarded as.
void GitRules::require_no_hooks(const AbsolutePath& on_disk, const AbsolutePath& path,
                                const AbsolutePath& guarded) {
    const mode_t type = posix::type_of(on_disk);
    if (type == 0 && posix::is_known_absent(on_disk)) return;
    if (const auto entries = type == S_IFDIR ? posix::list_folder(on_disk) : std::nullopt) {
        for (const posix::FolderEntry& entry : *entries)
            require_no_hooks(on_disk / entry.name, path / entry.name, guarded);
    } else if (is_closed_in_repository(path, judge_.rules().cursor_at(path).hits, guarded)) {
        judge_.refuse_because(path, repository_guard().because, true);
    }
}

void GitRules::admit_work_tree(const AbsolutePath& top) {
    if (judge_.repositories().watches(top)) {
        for (const AbsolutePath& guarded : judge_.repositories().guarded_in(top)) {
            const bool is_guarded_already = !judge_.decide(Action::write, guarded).allowed() &&
                                            closing_repository(guarded) != top;
            if (is_within(guarded, top) && !is_guarded_already)
                require_no_hooks(guarded, guarded, guarded);
        }
    }
    made_in_this_run_.lock()->insert(top / ".git");
}

Paths GitRules::admit_bare_repository(const AbsolutePath& on_disk, const AbsolutePath& path) {
    Paths remotes;
    Place config{.path = on_disk / "config"};
    settle(config);
    if (config.is(S_IFREG)) {
        // The command may still hold it open or linked.
        replace_with_copy(config);
        remotes = admit_new_config(path / "config", content_of(config));
    } else if (config.status && !config.is(S_IFDIR)) {
        judge_.refuse_because(path / "config", repository_guard().because, false);
    }
    // Asked about where it is going, since the host cannot see a private folder.
    for (const AbsolutePath& guarded : judge_.repositories().guarded_in(path)) {
        if (is_within(guarded, path) && guarded != path / "config")
            require_no_hooks(guarded.moved(path, on_disk), guarded, guarded);
    }
    made_in_this_run_.lock()->insert(path);
    return remotes;
}

Paths GitRules::admit_new_config(const AbsolutePath& path, const std::string& text) {
    const auto settings = git_config::parse(text);
    if (!settings || text.size() > largest_config)
        judge_.refuse_because(path, repository_guard().because, true);
    return require_allowed_change(path, true, {}, *settings).local_remotes();
}

bool GitRules::is_bare_config(const AbsolutePath& path) const {
    return path.name() == "config" && closing_repository(path) == path.parent() &&
           RepositoryGuards::is_bare(path.parent()) && is_guarded_config(path);
}

bool GitRules::may_make_empty(const AbsolutePath& path) const {
    const bool is_new = made_in_this_run_.lock()->contains(path.parent());
    return is_new && is_guarded_config(path);
}

bool GitRules::may_remove(const AbsolutePath& path) const {
    return nested_git_dir(path) || closing_repository(path);
}

bool GitRules::may_carry(const AbsolutePath& path, const AbsolutePath& moved,
                         bool is_folder) const {
    // A `.git` file holds a relative path, which would point somewhere else after the move.
    const auto git_dir = nested_git_dir(path);
    return git_dir && !is_within(moved, *git_dir) && (is_folder || path != *git_dir) &&
           last_name_of(path) != "commondir";
}

bool GitRules::moves_with_repository(const AbsolutePath& path, const AbsolutePath& moved) const {
    const auto repository = closing_repository(path);
    return repository && is_within(*repository, moved);
}

bool GitRules::may_change_mode(const Place& place, mode_t mode) const {
    return place.is(S_IFREG) && ((place.status->st_mode ^ mode) & 07777 & ~mode_t{S_IXUSR}) == 0 &&
           is_guarded_config(place.path);
}

bool GitRules::is_guarded_config(const AbsolutePath& path) const {
    const std::string_view name = last_name_of(path);
    const bool in_git_dir = path.text().contains("/.git/") ||
                            is_within_any(path, orders_.git_dirs) ||
                            (name == "config" && closing_repository(path) == path.parent());
    if (!is_enabled_ ||
        !(name == ".gitconfig" || (in_git_dir && (name == "config" || name == "config.worktree"))))
        return false;
    const Decision decision = judge_.decide(Action::write, path);
    // If its lock file is closed too, the guard is on the folder and has nothing to do with git.
    return decision.reason == Decision::Reason::guarded && decision.rule->action == Action::write &&
           judge_.decide(Action::write, AbsolutePath(path.text() + ".lock")).allowed();
}

SettingsChange GitRules::require_allowed_change(const AbsolutePath& path, bool is_new,
                                                const std::vector<git_config::Entry>& before,
                                                const std::vector<git_config::Entry>& after) {
    SettingsChange change(judge_, path, is_new, before, after);
    change.require_allowed();
    // Order counts too: an include overrides only what stands before it.
    const auto unchanged = [&](std::vector<git_config::Entry> entries) {
        std::erase_if(entries,
                      [&](const auto& entry) { return change.keys().contains(entry.key); });
        return entries;
    };
    const auto includes = [](const git_config::Entry& entry) {
        return entry.key.starts_with("include");
    };
    if (std::ranges::any_of(after, includes) && unchanged(before) != unchanged(after))
        judge_.refuse(Action::write, path);
    return change;
}

void GitRules::require_harmless_removal(const Place& config) {
    const auto settings = git_config::parse(content_of(config));
    if (!settings) judge_.refuse(Action::write, config.path);
    require_allowed_change(config.path, false, *settings, {});
}

void GitRules::prepare_new_config(const Place& source, const Place& config,
                                  const std::function<void(const std::string&)>& admit_remote) {
    if (!source.is(S_IFREG) || (config.status && !config.is(S_IFREG)))
        judge_.refuse(Action::write, config.path);
    const std::string text = content_of(source);
    const auto before = git_config::parse(content_of(config));
    const auto after = git_config::parse(text);
    if (!before || !after || text.size() > largest_config)
        judge_.refuse(Action::write, config.path);
    const bool is_new = made_in_this_run_.lock()->contains(config.path.parent());
    const SettingsChange change = require_allowed_change(config.path, is_new, *before, *after);
    std::ranges::for_each(change.local_remotes(), admit_remote);
    const std::string marked = text + change.marks();

    // The command may still hold `source` open or linked, so a new file takes its place first.
    const int folder = source.folder.get();
    const char* name = source.name.c_str();
    or_fail(::unlinkat(folder, name, 0));
    const mode_t mode =
        config.status ? config.status->st_mode & 0777 : source.status->st_mode & 0666;
    const Fd copy(or_fail(::openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
    if (!posix::write_all(copy.get(), marked)) throw Failure{errno};
    or_fail(::fchmod(copy.get(), mode));
}

} // namespace cordon::sandbox
