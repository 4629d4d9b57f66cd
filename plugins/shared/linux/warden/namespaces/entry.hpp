#pragma once

namespace cordon::sandbox {

/// Forks, and returns in the child, which is the first process of new user, mount, process, IPC and
/// network namespaces, and has every capability in them. The parent only waits for it.
void enter_new_namespaces();

} // namespace cordon::sandbox
