#include "linux/warden/files/starting_folder.hpp"

#include "cordon/repository_guard.hpp"
#include "linux/common/kernel.hpp"

#include <climits>

namespace cordon::sandbox {
namespace {

std::string path_behind(const std::string& link) {
    auto path = posix::read_link(link);
    if (!path) throw Failure{errno == ENOENT ? EBADF : errno};
    if (!path->starts_with('/')) throw Failure{ENOTDIR};
    return std::move(*path);
}

/// The kernel's mark for a removed folder can also be the end of a real name.
bool is_removed(const std::string& link, const std::string& path) {
    if (!path.ends_with(" (deleted)")) return false;
    struct stat held{};
    struct stat named{};
    or_fail(::stat(link.c_str(), &held));
    if (!S_ISDIR(held.st_mode)) throw Failure{ENOTDIR};
    return ::lstat(path.c_str(), &named) != 0 || FileId::of(held) != FileId::of(named);
}

} // namespace

StartingFolder::StartingFolder(const Call& call, int base, std::string_view& path)
    : link_(call.caller().link_to(base)), path_(path_behind(link_)) {
    while (is_removed(link_, path_)) {
        const std::string_view first = path.substr(0, path.find('/'));
        if (first != ".." && first != ".") throw Failure{ENOENT};
        if (first == "..") {
            link_ += "/..";
            path_ =
                path_behind(path_through(Fd(or_fail(::open(link_.c_str(), O_PATH | O_CLOEXEC)))));
        }
        path.remove_prefix(std::min(path.find_first_not_of('/', first.size()), path.size()));
    }
    if (path.empty()) path = ".";
}

void StartingFolder::hold() {
    held_ = Fd(or_fail(::open(link_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)));
}

bool StartingFolder::has_moved() const {
    if (is_held()) return posix::read_link(path_through(held_)) != path_;
    // One that was reached from a removed folder has no link of its own.
    return !link_.empty() && !link_.ends_with("..") && posix::read_link(link_) != path_;
}

std::pair<int, std::string> StartingFolder::route(const AbsolutePath& place) const {
    if (!is_held() || !is_within(place, path_)) return {AT_FDCWD, place.text()};
    return {held_.get(), place == path_ ? "." : std::string(relative_to(place, path_))};
}

bool is_too_long_to_inspect(std::string_view path) {
    return path.size() + std::string_view("/commondir").size() >= PATH_MAX;
}

void require_no_unseen_repository(const Fd& folder, AbsolutePath path) {
    Fd at = folder.copy();
    const auto has = [&](std::string_view name) {
        struct stat status{};
        return ::fstatat(at.get(), std::string(name).c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 ||
               errno != ENOENT;
    };
    // This ends at the closed folder, which is no repository: see Judge::require_folder_open.
    for (; is_too_long_to_inspect(path) || !kernel::open_without_links(path, O_PATH);
         path = path.parent()) {
        if (has(".git") || is_bare_repository(has)) throw Failure{EACCES};
        at = Fd(or_fail(::openat(at.get(), "..", O_PATH | O_CLOEXEC)));
    }
}

} // namespace cordon::sandbox
