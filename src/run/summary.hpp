#pragma once

#include "run/refusals.hpp"

namespace cordon {

/// Puts a folder or a pattern in place of names that a rule should not give one by one: those that
/// a program made up and will not use again, and three or more neighbours.
std::vector<Refusal> generalised(std::vector<Refusal> refusals, const Places& places,
                                 const std::string& command_line);

/// The first few in full, and one fix for all the rest.
std::string summary_of(std::vector<Refusal> refusals, const Places& places, bool is_for_agent);

} // namespace cordon
