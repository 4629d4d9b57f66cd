#pragma once

#include "platform/posix/fd.hpp"

#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

/// Parts of Linux's interface that are newer than the headers this may be built with.
namespace cordon::sandbox::kernel {

inline constexpr int sys_fchmodat2 = 452;
/// Later calls may change files in ways that the broker does not know, so they are refused.
inline constexpr int last_known_syscall = 452;

inline constexpr unsigned seccomp_wait_killable = 1U << 5U;                     // 5.19
inline constexpr unsigned seccomp_restart_before_recv = 1U << 6U;               // 7.4
inline constexpr unsigned seccomp_addfd_send = 1U << 1U;                        // 5.14
inline constexpr unsigned long seccomp_set_flags = _IOW('!', 4, std::uint64_t); // 6.6
inline constexpr unsigned long seccomp_sync_wake_up = 1;
inline constexpr unsigned pidfd_of_thread = O_EXCL; // 6.9

/// Errors that a program never sees, if its thread has a signal to handle: the kernel makes the
/// call again, or else gives EINTR.
inline constexpr int restart_if_handler_asks = 512;
inline constexpr int restart_always = 513;

/// The first Landlock ABI with each ability.
inline constexpr int abi_refer = 2;
inline constexpr int abi_truncate = 3;
inline constexpr int abi_scopes = 6;
inline constexpr int abi_unix_paths = 9;

inline bool is_at_least(unsigned major, unsigned minor) {
    utsname system{};
    ::uname(&system);
    const auto parts = split(system.release, ".-");
    const auto part = [&](std::size_t i) {
        return i < parts.size() ? parse_number<unsigned>(parts[i]).value_or(0) : 0;
    };
    return std::pair(part(0), part(1)) >= std::pair(major, minor);
}

/// Zero if Landlock is missing.
inline int landlock_abi() {
    return std::max(0, static_cast<int>(::syscall(SYS_landlock_create_ruleset, nullptr, 0, 1)));
}

/// Fails with ELOOP if any part of `path` is a symbolic link.
inline posix::Fd open_without_links(const std::string& path, int flags, int folder = AT_FDCWD) {
    const open_how how{static_cast<unsigned>(flags | O_CLOEXEC), 0, RESOLVE_NO_SYMLINKS};
    return posix::Fd(::syscall(SYS_openat2, folder, path.c_str(), &how, sizeof how));
}

/// Ends a brokered call with a value, or with a negative errno. False if the caller waits no
/// longer.
inline bool answer_call(int listener, std::uint64_t id, long result, unsigned flags = 0) {
    seccomp_notif_resp response{id, result < 0 ? 0 : result,
                                result < 0 ? static_cast<int>(result) : 0, flags};
    return ::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0;
}

} // namespace cordon::sandbox::kernel
