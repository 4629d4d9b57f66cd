#pragma once

#include <map>
#include <string_view>

namespace cordon {

/// The text of each file in dsl/, by the name that `use` takes.
const std::map<std::string_view, std::string_view>& standard_modules();
/// The description of each agent in dsl/agents.
const std::map<std::string_view, std::string_view>& standard_agents();

} // namespace cordon
