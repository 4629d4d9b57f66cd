#pragma once

#include "run/refusals.hpp"

namespace cordon {

struct Ending {
    std::string command_line;
    std::vector<Refusal> refusals;
    std::string backend;
    bool succeeded = false;
    bool dialled = false; ///< The command tried to connect to something outside.
};

/// What a person should know where a refusal's own fix is not the whole story, or where a hidden
/// file may be the cause and no refusal shows it. One line each.
std::vector<std::string> advice_for(const EffectivePolicy& policy, const Ending& ending);

} // namespace cordon
