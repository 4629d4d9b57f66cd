#include "linux/warden/git/repository_guards.hpp"

#include "cordon/repository_guard.hpp"
#include "platform/posix/folder.hpp"

namespace cordon::sandbox {
namespace {

/// As is_within, in any spelling. Where case counts, that closes a few needless names of a
/// repository's own.
bool may_be_within(const AbsolutePath& path, const AbsolutePath& folder) {
    const auto names = split(path, "/");
    const auto wanted = split(folder, "/");
    return names.size() >= wanted.size() &&
           std::equal(wanted.begin(), wanted.end(), names.begin(), [&](auto one, auto other) {
               return one == other || posix::folded(one) == posix::folded(other);
           });
}

} // namespace

bool RepositoryGuards::may_complete_repository(std::string_view name) {
    constexpr auto parts =
        std::to_array<std::string_view>({".git", "head", "objects", "refs", "commondir"});
    return std::ranges::contains(parts, posix::folded(name));
}

bool RepositoryGuards::is_bare(const AbsolutePath& folder, std::string_view new_name) {
    return is_bare_repository([&](std::string_view name) {
        return (!new_name.empty() && posix::folded(new_name) == lowercase(name)) ||
               posix::type_of(folder / name) != 0;
    });
}

bool RepositoryGuards::watches(const AbsolutePath& folder) const {
    const Decision decision =
        rules_.rule_on(Action::write, config_of_repository_in(folder)).decision;
    if (decision.reason != Decision::Reason::guarded) return false;
    const bool may_be_git_dir =
        (folder.text() + "/").contains("/.git/") || is_within_any(folder, orders_.git_dirs);
    const auto guards_config = [](const Hit& hit) {
        return hit.rule->effect == Effect::guard && !hit.is_exception &&
               last_name_of(text_of(*hit.target)) == "config";
    };
    return !may_be_git_dir ||
           std::ranges::none_of(rules_.cursor_at(folder / "config").hits, guards_config);
}

AbsolutePaths RepositoryGuards::guarded_in(const AbsolutePath& folder) const {
    const auto answer = launcher_.ask(message::ListGuarded{folder});
    if (!answer) return {folder};
    AbsolutePaths paths;
    for (const std::string_view path : split(answer->paths, {"\0", 1})) paths.emplace_back(path);
    return paths;
}

const RepositoryGuards::Repositories& RepositoryGuards::around(const AbsolutePath& folder) const {
    if (const auto known = by_folder_.find(folder); known != by_folder_.end()) return known->second;
    Repositories found;
    if (!folder.is_root()) found = around(folder.parent());
    // The host has read the repositories at and above the workspace, before the launch.
    const bool has_own_git = is_within(orders_.workspace, folder);
    if ((!has_own_git && posix::type_of(folder / ".git") != 0) || is_bare(folder))
        found.push_back(std::make_shared<Repository>(Repository{folder}));
    return by_folder_.emplace(folder, std::move(found)).first->second;
}

template <class Visit>
void RepositoryGuards::find_guarded_around(const AbsolutePath& path, Visit visit) const {
    if (rules_.is_private(path) && ledger_.empty()) return;
    // Another run says when it makes or moves a repository. A person on the host does not.
    constexpr std::size_t most_remembered = 4096;
    const auto now = std::chrono::steady_clock::now();
    if (ledger_version_ != ledger_.version() || now > known_until_ ||
        by_folder_.size() > most_remembered) {
        by_folder_.clear();
        ledger_version_ = ledger_.version();
        known_until_ = now + std::chrono::seconds(1);
    }
    for (const auto& repository : around(path.parent())) {
        if (!watches(repository->top)) continue;
        if (!repository->guarded) repository->guarded = guarded_in(repository->top);
        for (const AbsolutePath& guarded : *repository->guarded) {
            if (visit(repository->top, guarded)) return;
        }
    }
}

std::optional<AbsolutePath> RepositoryGuards::closing(const AbsolutePath& path) const {
    std::optional<AbsolutePath> found;
    find_guarded_around(path, [&](const AbsolutePath& top, const AbsolutePath& guarded) {
        if (may_be_within(path, guarded) &&
            is_closed_in_repository(path, rules_.cursor_at(path).hits, guarded))
            found = top;
        return found.has_value();
    });
    return found;
}

std::optional<AbsolutePath> RepositoryGuards::diverted_by_link(const AbsolutePath& path) const {
    std::optional<AbsolutePath> found;
    find_guarded_around(path, [&](const AbsolutePath& /*top*/, const AbsolutePath& guarded) {
        if (may_be_within(guarded, path) &&
            is_closed_in_repository(guarded, rules_.cursor_at(guarded).hits, guarded))
            found = guarded;
        return found.has_value();
    });
    return found;
}

} // namespace cordon::sandbox
