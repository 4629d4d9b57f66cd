#pragma once

#include "agents/home.hpp"

/// What an agent needs beyond the project's policy, as statements of the language.
namespace cordon::agents {

/// Where and how one agent runs.
struct Setting {
    std::string program;
    Texts arguments;
    /// The home that it uses when it runs whole. Unset under the hook, where it uses the user's.
    std::optional<AbsolutePath> copy = {};
    /// Whether a command could change a path. Unset where `program` is the kernel's own word.
    std::function<bool(const std::string&)> may_be_planted = {};
};

/// For its shell commands, and so for its file tools too.
Texts rules_for_commands(const Home& home, const Setting& setting);
/// What its file tools get as well.
Texts rules_for_tools(const Home& home, const Setting& setting);
/// For the whole agent's own processes, on top of the commands' rules.
Texts rules_for_agent(const Home& home, const Setting& setting);

} // namespace cordon::agents
