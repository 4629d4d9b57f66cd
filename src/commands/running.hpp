#pragma once

#include "session/sessions.hpp"

namespace cordon::commands {

/// All that `cordon run` does for a command.
RunResult run_to_end(const session::Command& command);
/// Dies of the signal that ended a command, if one did. Otherwise returns its status.
int end_as(const RunResult& result);

} // namespace cordon::commands
