#pragma once

#include "platform/posix/fd.hpp"

#include <sys/prctl.h>

/// Why namespaces could not be made.
namespace cordon::sandbox {

/// As on Ubuntu 24.04, where only a program with a profile of its own can use them.
inline bool apparmor_restricts_namespaces() {
    return posix::read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        .starts_with('1');
}

/// Empty if nothing known explains `failure`.
inline std::string other_obstacle_to_namespaces(std::string_view failure) {
    if (::prctl(PR_GET_SECCOMP) == 2)
        return "a container or an outer sandbox forbids namespaces; the landlock backend needs "
               "none";
    if (!failure.contains("namespace")) return {};
    return "user namespaces are off: see `sysctl user.max_user_namespaces`";
}

} // namespace cordon::sandbox
