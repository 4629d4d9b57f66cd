#pragma once

#include "cordon/path.hpp"
#include "linux/warden/call.hpp"
#include "linux/warden/files/claims.hpp"
#include "linux/warden/files/starting_folder.hpp"

namespace cordon::sandbox {

/// Where a caller's path leads. Acting on `folder` and `name` without following links acts on
/// `path`.
struct Place {
    AbsolutePath path; ///< Free of links.
    Fd folder;
    std::string name;
    int error = 0; ///< Why `folder` could not be reached, in which case `path` is a best guess.
    std::optional<struct stat> status; ///< Of the entry itself, if it exists.
    bool wants_folder = false;         ///< The path ended in a slash.
    std::string_view
        final_dots;          ///< `.` or `..` if it ended in one. Those cannot be made or removed.
    AbsolutePaths spellings; ///< The path as it read at each link on the way.

    /// Set, in place of `folder`, for an open file that has no path here: a pipe, a removed file,
    /// or a stream from outside the sandbox.
    Fd handle;
    /// With a handle, what the kernel calls the file, such as `pipe:[7]` or `/a/b (deleted)`.
    std::string description;
    bool is_by_descriptor = false; ///< The path ended in /proc/PID/fd/N.
    bool is_judged = false; ///< `handle` is a file that the caller has just been allowed to write.

    [[nodiscard]] bool is(mode_t type) const {
        return status && (status->st_mode & S_IFMT) == type;
    }
    /// The name for a system call, with the slash that it came with.
    [[nodiscard]] std::string spelled_name() const { return wants_folder ? name + "/" : name; }
};

/// The path that a removed file had, which is what the rules know it by.
inline AbsolutePath former_path(std::string_view description) {
    constexpr std::string_view mark = " (deleted)";
    if (description.ends_with(mark)) description.remove_suffix(mark.size());
    return AbsolutePath(description);
}

/// Opens the folder of `place.path`, and looks at what is there now. Refusing links here is what
/// makes the path trustworthy.
void settle(Place& place, const StartingFolder& start = {});

/// Resolves paths as the calling thread would, to text that can be judged, and claims them.
class Resolver {
public:
    enum class Follow { no, yes };

    /// `shared_memory`, if not empty, is the folder that stands in for /dev/shm.
    Resolver(Claims& claims, std::string shared_memory)
        : claims_(claims), shared_memory_(std::move(shared_memory)) {}

    /// `base` is one of the caller's descriptors, or AT_FDCWD.
    [[nodiscard]] Place resolve(const Call& call, int base, std::string_view path,
                                Follow follow) const;
    [[nodiscard]] Place resolve_descriptor(const Call& call, int fd) const;

private:
    [[nodiscard]] Place find(const Call& call, const StartingFolder& start, std::string_view path,
                             Follow follow) const;

    Claims& claims_;
    std::string shared_memory_;
};

} // namespace cordon::sandbox
