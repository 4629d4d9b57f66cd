#pragma once

#include "workspace/places.hpp"

namespace cordon {

/// The caches of the tools that neither the project nor the command line shows a sign of. A copy
/// costs each launch about two milliseconds, so a single command can only read these.
Paths unused_tool_caches(const Places& places, const std::string& command_line);

} // namespace cordon
