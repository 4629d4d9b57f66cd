#include "linux/warden/git/worktrees.hpp"

#include "cordon/repository_guard.hpp"
#include "linux/common/kernel.hpp"
#include "platform/posix/folder.hpp"

namespace cordon::sandbox {
std::optional<Worktrees::Content> plain_file_at(const AbsolutePath& path) {
    constexpr std::size_t largest = 64 << 20;
    const Fd file = kernel::open_without_links(path, O_RDONLY | O_NONBLOCK);
    struct stat status{};
    if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
        std::cmp_greater(status.st_size, largest))
        return std::nullopt;
    return Worktrees::Content{posix::read_all(file.get(), largest), status.st_mode & 0777};
}

std::string text_at(const AbsolutePath& path) {
    return plain_file_at(path).value_or(Worktrees::Content{}).text;
}

Worktrees::Worktrees(const Orders& orders, Judge& judge, Claims& claims, Made& made)
    : orders_(orders), judge_(judge), claims_(claims), made_(made) {}

bool Worktrees::is_others_git_dir(const AbsolutePath& folder) const {
    const Paths& own = orders_.git_dirs;
    return !own.empty() && folder.parent() == join_path(own[0], "worktrees") &&
           !std::ranges::contains(own, folder.text()) &&
           judge_.decide(Action::write, folder / "HEAD").allowed();
}

std::optional<AbsolutePath> Worktrees::top_named_in(const std::string& registration) const {
    if (!registration.starts_with('/')) return std::nullopt;
    const AbsolutePath top = AbsolutePath(registration.substr(0, registration.find('\n'))).parent();
    const bool is_plain =
        registration == (top / ".git").text() + "\n" && !registration.contains('\0');
    const bool is_apart = !is_within(orders_.workspace, top) &&
                          !is_within_any(top, orders_.git_dirs) &&
                          !(top.text() + "/").contains("/.git/");
    return is_plain && is_apart && judge_.decide(Action::write, top).allowed() ? std::optional(top)
                                                                               : std::nullopt;
}

std::optional<Worktrees::Worktree> Worktrees::holding(const AbsolutePath& path) const {
    if (orders_.git_dirs.empty()) return std::nullopt;
    const AbsolutePath all = AbsolutePath(orders_.git_dirs[0]) / "worktrees";
    std::optional<Worktree> nearest;
    for (const posix::FolderEntry& entry : posix::entries_of(all)) {
        const auto top = top_named_in(text_at(all / entry.name / "gitdir"));
        if (top && is_within(path.parent(), *top) && is_others_git_dir(all / entry.name) &&
            (!nearest || is_within(*top, nearest->top)))
            nearest = {all / entry.name, *top};
    }
    return nearest;
}

std::optional<AbsolutePath> Worktrees::twin_of(const AbsolutePath& path) const {
    const auto worktree = judge_.is_guarded_by_default(path) ? holding(path) : std::nullopt;
    if (!worktree || path.text().contains("/.git/")) return std::nullopt;
    AbsolutePath own_top(orders_.workspace);
    while (!own_top.is_root() && posix::type_of(own_top / ".git") == 0) own_top = own_top.parent();
    AbsolutePath twin = path.moved(worktree->top, own_top);
    // Otherwise the command could have written it, or may not see it.
    const bool is_users = !judge_.decide(Action::write, twin).allowed() &&
                          judge_.decide(Action::read, twin).allowed();
    return is_users ? std::optional(std::move(twin)) : std::nullopt;
}

bool holds_only(Claims& claims, const AbsolutePath& folder, std::string_view name) {
    claims.tree(folder);
    const auto entries = kernel::open_without_links(folder, O_PATH | O_DIRECTORY)
                             ? posix::list_folder(folder)
                             : std::nullopt;
    return entries &&
           std::ranges::all_of(*entries, [&](const auto& entry) { return entry.name == name; });
}

bool Worktrees::is_registration(const AbsolutePath& path) const {
    return path.name() == "gitdir" && is_others_git_dir(path.parent()) &&
           judge_.is_guarded_by_default(path);
}

void Worktrees::admit_registration(const AbsolutePath& path, const std::string& text) {
    const auto top = top_named_in(text);
    // Git goes straight on to make `.git`, which needs no leave in a private folder.
    if (!is_registration(path) || !top ||
        !holds_only(claims_, *top, judge_.rules().is_private(*top) ? ".git" : ""))
        judge_.refuse(Action::write, path);
}

std::optional<Worktrees::Content> Worktrees::content_for(const AbsolutePath& path) {
    if (!judge_.is_guarded_by_default(path)) return std::nullopt;
    if (path.name() == "commondir" && is_others_git_dir(path.parent())) {
        const auto top = top_named_in(text_at(path.parent() / "gitdir"));
        return top && holds_only(claims_, *top, ".git") ? std::optional(Content{"../..\n"})
                                                        : std::nullopt;
    }
    if (path.name() == ".git") {
        const auto worktree = holding(path);
        if (!worktree || worktree->top != path.parent() || !holds_only(claims_, worktree->top, ""))
            return std::nullopt;
        made_.lock()->insert(worktree->top);
        return Content{"gitdir: " + worktree->git_dir.text() + "\n"};
    }
    return twin_of(path).and_then(plain_file_at);
}

bool Worktrees::may_make_folder(const AbsolutePath& path) const {
    return twin_of(path)
        .transform([](const AbsolutePath& twin) { return posix::type_of(twin) == S_IFDIR; })
        .value_or(false);
}

bool Worktrees::may_make_link(const AbsolutePath& path, const std::string& text) const {
    const auto twin = twin_of(path);
    if (!twin || posix::read_link(*twin) != text) return false;
    // What it leads to could otherwise be filled with anything.
    const AbsolutePath target(normal_path(text, path.parent()));
    const bool climbs_late = text.find("..", text.find_first_not_of("./")) != std::string::npos;
    return !climbs_late && !judge_.decide(Action::write, target).allowed();
}

bool Worktrees::may_remove(const AbsolutePath& path) const {
    if (!judge_.is_guarded_by_default(path)) return false;
    if (is_others_git_dir(path.parent())) {
        const std::string registration = text_at(path.parent() / "gitdir");
        const auto top = top_named_in(registration);
        return registration.empty() || (top && posix::is_known_absent(*top / ".git"));
    }
    const auto holds_path = [&](const AbsolutePath& top) { return is_within(path.parent(), top); };
    if (std::ranges::any_of(*made_.lock(), holds_path)) return true;
    // In one that was there before, only what the workspace has too. Where a policy is gone, the
    // nearest above takes its place, and that must be the same one.
    const auto twin = twin_of(path);
    if (!twin || (path.name() == "policy.cordon" && !is_within(path, twin->parent()))) return false;
    return posix::type_of(*twin) == posix::type_of(path) && text_at(*twin) == text_at(path);
}

void Worktrees::require_removable(const AbsolutePath& path) {
    if (const auto worktree = holding(path)) require_all_removable(worktree->top);
}

void Worktrees::require_all_removable(const AbsolutePath& folder) {
    for (const posix::FolderEntry& entry : posix::entries_of(folder)) {
        const AbsolutePath path = folder / entry.name;
        if (entry.name == ".git") continue;
        if (entry.type == DT_DIR) require_all_removable(path);
        if (!judge_.decide(Action::write, path).allowed() && !may_remove(path))
            judge_.refuse(Action::write, path);
    }
}

std::optional<AbsolutePath> Worktrees::pointer_that_depends_on(const AbsolutePath& path) const {
    if ((path.name() != "gitdir" && path.name() != "commondir") ||
        !is_others_git_dir(path.parent()))
        return std::nullopt;
    const auto top = top_named_in(text_at(path.parent() / "gitdir"));
    const bool is_being_added = posix::type_of(path.parent() / "index") == 0;
    return top && is_being_added && made_.lock()->contains(*top) ? std::optional(*top / ".git")
                                                                 : std::nullopt;
}

} // namespace cordon::sandbox
