#pragma once

#include "platform/posix/fd.hpp"

namespace cordon::sandbox {

/// Forks, and returns in the child, which is the first process of new user, mount, process, IPC and
/// network namespaces, and has every capability in them. The parent only waits for it.
void enter_new_namespaces();

struct JoinedSession {
    posix::Fd commands_users; ///< The user namespace to move to once the mounts are built, if any.
    posix::Fd mounts_beneath; ///< The mount namespace of the sandbox beneath.
};
/// The same, but only the mount namespace is new: see join_flag.
JoinedSession join_namespaces();

} // namespace cordon::sandbox
