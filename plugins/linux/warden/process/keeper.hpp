#pragma once

#include <string>

namespace cordon::sandbox {

/// Stands in for a process namespace. Forks, and returns in the child. The parent moves to a process
/// group of its own, so that it outlives a SIGKILL to Cordon's, and once the child is gone it ends
/// whatever is left and removes `temp_dir`, if that is not empty.
void fork_keeper(const std::string& temp_dir);

} // namespace cordon::sandbox
