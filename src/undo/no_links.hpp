#pragma once

#include "cordon/path.hpp"
#include "platform/linux/undo/journal.hpp"

#include <linux/openat2.h>
#include <sys/syscall.h>

/// A hostile command chose the paths in a journal, and may have put links on the way to them since.
namespace cordon::undo {

/// Empty if any part of `path` is a symbolic link.
inline Fd open_without_links(std::string_view path, int flags) {
    const open_how how{static_cast<unsigned>(flags | O_CLOEXEC), 0, RESOLVE_NO_SYMLINKS};
    return Fd(::syscall(SYS_openat2, AT_FDCWD, std::string(path).c_str(), &how, sizeof how));
}

/// Absent if a link is on the way to it. Unset if a closed folder is.
inline std::optional<FileState> state_at(std::string_view path) {
    const Fd file = open_without_links(path, O_PATH | O_NOFOLLOW);
    if (!file) return errno == EACCES ? std::nullopt : std::optional(FileState{});
    return FileState::at(file.get(), "");
}

inline std::string path_through(const Fd& fd) {
    return "/proc/self/fd/" + std::to_string(fd.get());
}

} // namespace cordon::undo
