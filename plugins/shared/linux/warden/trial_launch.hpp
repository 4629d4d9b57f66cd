#pragma once

#include <span>

namespace cordon::sandbox {

/// What `cordon status` runs: see probe_flag. Returns the exit status.
int try_launch(std::span<char*> arguments);

/// For `probe_namespaces_flag`. Throws why it cannot make them.
int try_namespaces();

} // namespace cordon::sandbox
