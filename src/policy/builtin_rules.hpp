#pragma once

#include "policy/path_binder.hpp"
#include "policy/sources.hpp"

namespace cordon {

inline constexpr std::string_view policy_file_name = "policy.cordon";

/// Guards whatever a later launch obeys, so that a command cannot widen its own next run.
std::vector<Rule> builtin_rules(const Sources& sources, Host& host, const Places& places,
                                PathBinder& paths);

} // namespace cordon
