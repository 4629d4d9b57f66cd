#pragma once

#include "run/refusals.hpp"

namespace cordon {

/// No backend is told when a command misses a variable, nor with namespaces when it misses a file.
/// So these are found by their names, in the command line and in the scripts that it runs: each
/// hidden file that the host has, and each variable that the caller set and the policy withholds.
std::vector<Refusal> missed_by(const EffectivePolicy& policy, const std::string& command_line);

} // namespace cordon
