#pragma once

#include <span>

namespace cordon::sandbox {

/// What `cordon status` runs: see probe_flag. Returns the exit status.
int try_launch(std::span<char*> arguments);

} // namespace cordon::sandbox
