#include "linux/warden/files/resolver.hpp"

#include "cordon/path.hpp"
#include "linux/common/kernel.hpp"
#include "linux/warden/git/repository_guards.hpp"
#include "linux/warden/process/table.hpp"
#include "platform/posix/folder.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

namespace cordon::sandbox {

void settle(Place& place, const StartingFolder& start) {
    const bool is_start = place.path.is_root() || (start.is_held() && place.path == start.path());
    const auto [from, way] = start.route(is_start ? place.path : place.path.parent());
    place.folder = kernel::open_without_links(way, O_PATH | O_DIRECTORY, from);
    place.name = is_start ? "." : place.path.name();
    place.status.emplace();
    place.error = 0;
    if (place.folder &&
        ::fstatat(place.folder.get(), place.name.c_str(), &*place.status, AT_SYMLINK_NOFOLLOW) == 0)
        return;
    if (!place.folder || errno != ENOENT) place.error = errno;
    place.status.reset();
}

namespace {

constexpr int most_tries = 64;

/// The broker may see more of a process than the caller may: its own memory, for one.
void require_visible(const Call& call, std::string_view path) {
    if (!is_within(path, "/proc")) return;
    const auto names = split(path, "/");
    const auto pid = names.size() > 2 ? parse_number<pid_t>(names[1]) : std::nullopt;
    if (!pid || *pid == call.thread()) return;
    constexpr auto open_to_all =
        std::to_array<std::string_view>({"stat", "status", "cmdline", "cgroup"});
    if (!(names.size() == 3 && std::ranges::contains(open_to_all, names[2])) &&
        !is_descendant(*pid))
        throw Failure{EACCES};
}

/// Follows one of /proc's links to an open file. Returns its place, with a handle if it has none.
Place open_file_behind(const std::string& link, Claims& claims, int tries_left = most_tries) {
    Place place;
    place.is_by_descriptor = true;
    const std::string named = posix::read_link(link).value_or("");
    struct stat file{};
    if (::stat(link.c_str(), &file) != 0) throw Failure{errno};
    if (named.starts_with('/')) {
        place.path = AbsolutePath(named);
        claims.name(place.path);
        settle(place);
        if (place.status && FileId::of(*place.status) == FileId::of(file)) return place;
        // It may have been renamed just before it was claimed.
        if (tries_left > 0 && posix::read_link(link) != named)
            return open_file_behind(link, claims, tries_left - 1);
    }
    // The descriptor can change between looks, so what counts is read from the warden's own copy.
    place.handle = Fd(or_fail(::open(link.c_str(), O_PATH | O_CLOEXEC)));
    place.description = posix::read_link(path_through(place.handle)).value_or("");
    place.path = AbsolutePath(place.description);
    ::fstat(place.handle.get(), &place.status.emplace());
    place.folder = Fd();
    place.error = 0;
    return place;
}

/// The slow way, one name at a time, for a path with links or `..` in it.
class Walk {
public:
    Walk(const Call& call, Claims& claims, const StartingFolder& start, std::string_view path)
        : call_(call), claims_(claims), start_(start) {
        if (start.is_held() && !path.starts_with('/')) at_ = AbsolutePath(start.path());
        push(path);
    }

    Place run(Place place, bool follows_last) {
        while (!pending_.empty()) {
            const std::string name = std::move(pending_.back());
            pending_.pop_back();
            if (name == "." || name == "..") {
                at_ = at_ / name;
                continue;
            }
            const AbsolutePath next = enter(name);
            require_visible(call_, next);
            struct stat status{};
            const auto [from, way] = start_.route(next);
            const bool exists = ::fstatat(from, way.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
            const bool is_link =
                exists && S_ISLNK(status.st_mode) && (follows_last || !pending_.empty());
            if (!is_link && !pending_.empty() && !(exists && S_ISDIR(status.st_mode))) {
                place.error = exists ? ENOTDIR : errno;
                place.path = with_pending(next);
                return place;
            }
            if (!is_link) {
                at_ = next;
            } else if (auto unnamed = follow(next, place)) {
                unnamed->spellings = std::move(place.spellings);
                return std::move(*unnamed);
            }
        }
        place.path = at_;
        claims_.name(place.path);
        settle(place, start_);
        return place;
    }

private:
    void push(std::string_view path) {
        const auto names = split(path, "/");
        pending_.insert(pending_.end(), names.rbegin(), names.rend());
    }

    [[nodiscard]] AbsolutePath with_pending(AbsolutePath path) const {
        for (auto name = pending_.rbegin(); name != pending_.rend(); ++name) path = path / *name;
        return path;
    }

    /// The broker's /proc/self is not the caller's.
    [[nodiscard]] AbsolutePath enter(const std::string& name) const {
        if (at_ != "/proc") return at_ / name;
        if (name == "self") return at_ / std::to_string(call_.process());
        if (name == "thread-self")
            return at_ / std::to_string(call_.process()) / "task" / std::to_string(call_.thread());
        return at_ / name;
    }

    std::optional<Place> follow(const AbsolutePath& link, Place& place) {
        if (++links_ > 40) throw Failure{ELOOP};
        const auto [from, way] = start_.route(link);
        std::string target = posix::read_link(way, from).value_or(link.text());
        if (link.text().starts_with("/proc/") && is_digit(link.text()[6])) {
            Place behind = open_file_behind(link, claims_);
            if (pending_.empty()) return behind;
            if (behind.handle) throw Failure{behind.is(S_IFDIR) ? ENOENT : ENOTDIR};
            target = behind.path;
        } else {
            place.spellings.push_back(with_pending(link));
        }
        if (pending_.empty() && target.ends_with('/')) place.wants_folder = true;
        if (target.starts_with('/')) at_ = AbsolutePath();
        push(target);
        return std::nullopt;
    }

    const Call& call_;
    Claims& claims_;
    const StartingFolder& start_;
    AbsolutePath at_;
    std::vector<std::string> pending_; ///< The next name is last.
    int links_ = 0;
};

/// A second mount of /proc would get round the checks that go by its name.
void refuse_foreign_proc(const Place& place) {
    struct statfs system{};
    if (!place.status || place.status->st_size != 0 || is_within(place.path, "/proc")) return;
    if (::fstatfs(place.folder.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
        throw Failure{EACCES};
}

} // namespace

Place Resolver::resolve(const Call& call, int base, std::string_view path, Follow follow) const {
    if (path.empty()) throw Failure{ENOENT};
    const bool is_relative = !path.starts_with('/');
    StartingFolder start;
    Place place;
    // The folder's path is read before it can be claimed, so the folder may be moved in between.
    for (int tries_left = most_tries; tries_left > 0; --tries_left) {
        const std::uint64_t moves = claims_.moves();
        std::string_view rest = path;
        if (is_relative) start = StartingFolder(call, base, rest);
        place = find(call, start, rest, follow);
        const bool may_be_outdated = place.error != 0 || moves != claims_.moves();
        if (may_be_outdated && tries_left > 1 && start.has_moved()) continue;
        path = rest;
        break;
    }
    if (is_relative && (place.error == EACCES || place.error == ENAMETOOLONG) &&
        !is_within(start.path(), "/proc")) {
        start.hold();
        place = find(call, start, path, follow);
        if (start.has_moved()) throw Failure{EACCES};
    }
    const bool may_be_unseen = start.is_held() || is_too_long_to_inspect(place.path);
    if (may_be_unseen && claims_.is_changing() && place.error == 0 && place.folder) {
        if (!place.status && RepositoryGuards::may_complete_repository(place.name))
            throw Failure{EACCES};
        require_no_unseen_repository(place.folder,
                                     place.name == "." ? place.path : place.path.parent());
    }
    return place;
}

Place Resolver::find(const Call& call, const StartingFolder& start, std::string_view path,
                     Follow follow) const {
    std::string whole = path.starts_with('/') ? std::string(path) : join_path(start.path(), path);
    if (!shared_memory_.empty() && whole.starts_with("/dev/shm/")) {
        ::mkdir(shared_memory_.c_str(), 0700);
        whole.replace(0, 8, shared_memory_);
    }
    const auto names = split(path, "/");
    Place place;
    place.wants_folder = path.ends_with('/');
    if (names.empty() || names.back() == ".") place.final_dots = ".";
    if (!names.empty() && names.back() == "..") place.final_dots = "..";
    const bool follows_last = follow == Follow::yes || !place.final_dots.empty();

    place.path = AbsolutePath(whole);
    const bool is_plain = !std::ranges::contains(names, "..") && !is_within(place.path, "/proc");
    if (is_plain) {
        claims_.name(place.path);
        settle(place, start);
    }
    if (!is_plain || place.error == ELOOP || (follows_last && place.is(S_IFLNK))) {
        // A descriptor for a link itself is no folder to start at.
        if (!path.starts_with('/') && posix::type_of(start.path()) == S_IFLNK)
            throw Failure{ENOTDIR};
        place.status.reset();
        place = Walk(call, claims_, start, start.is_held() ? path : whole)
                    .run(std::move(place), follows_last);
    }
    require_visible(call, place.path);
    refuse_foreign_proc(place);
    if (!place.final_dots.empty() && place.error == 0 && !place.is(S_IFDIR))
        place.error = place.status ? ENOTDIR : ENOENT;
    return place;
}

Place Resolver::resolve_descriptor(const Call& call, int fd) const {
    try {
        Place place = open_file_behind(call.caller().link_to(fd), claims_);
        require_visible(call, place.path);
        refuse_foreign_proc(place);
        return place;
    } catch (const Failure& failure) {
        throw Failure{failure.error == ENOENT ? EBADF : failure.error};
    }
}

} // namespace cordon::sandbox
