#pragma once

#include "policy/effective_policy.hpp"

namespace cordon {

/// The registries that the user has chosen for npm, pip, uv and Go, without their logins. Those
/// settings are hidden from the command, which would otherwise fetch a stranger's package of the
/// same name from the public registry.
struct Mirrors {
    /// `passed` is what the policy gives the command. Nothing is taken from what it denies.
    Mirrors(const EffectivePolicy& policy, const os::Environment& passed);

    std::string npmrc;
    os::Environment variables;
    /// As targets of `connect`, under the name of the module in registries/ that they stand in for.
    std::map<std::string, std::set<std::string>> hosts;
};

} // namespace cordon
