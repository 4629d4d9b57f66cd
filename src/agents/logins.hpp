#pragma once

#include "agents/home.hpp"
#include "policy/effective_policy.hpp"
#include "secrets/secrets.hpp"

/// A whole agent's providers and keys. It gets placeholders, and the gateway puts the keys back.
namespace cordon::agents {

/// Grants the hosts of its providers, among which are the user's MCP servers.
Texts rules_for_providers(const Home& home);

struct Logins {
    std::vector<SuppliedSecret> secrets;
    Texts real_values;
    std::vector<Found> replacements; ///< What the agent gets in place of the user's values.
};

/// `policy` is the agent's own, and must outlast the result. `program` renews a login, on the host.
Logins gather_logins(const Home& home, const EffectivePolicy& policy, const std::string& program);

} // namespace cordon::agents
