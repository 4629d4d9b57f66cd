#pragma once

namespace cordon::sandbox {

/// Stands in for a process namespace. Forks, and returns in the child. The parent moves to a
/// process group of its own, so that it outlives a SIGKILL to Cordon's, and once the child is gone
/// it ends whatever is left and removes the temporary folder.
void fork_keeper();

/// The same for a sandbox that shares another's process namespace and temporary folder.
void fork_keeper_in_session();

} // namespace cordon::sandbox
