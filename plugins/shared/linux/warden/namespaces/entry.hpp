#pragma once

#include "platform/posix/fd.hpp"

namespace cordon::sandbox {

/// Forks, and returns in the child, which is the first process of new user, mount, process, IPC and
/// network namespaces, and has every capability in them. The parent only waits for it.
void enter_new_namespaces();

/// The same, but only the mount namespace is new: see join_flag. Returns the user namespace to move
/// to once the mounts are built, if there is another.
posix::Fd join_namespaces();

} // namespace cordon::sandbox
