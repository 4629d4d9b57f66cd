#pragma once

#include "policy/effective_policy.hpp"
#include "secrets/secrets.hpp"

/// `secret NAME from login TOOL`: the hosts and values that a tool already has on the host.
namespace cordon {

class GitCredentialSource {
public:
    explicit GitCredentialSource(const EffectivePolicy& policy);

    /// Asks git's helpers, without ever prompting. It may outlive the policy.
    [[nodiscard]] std::optional<Credential> login_for(const Access& access) const;

private:
    std::string git_;
    os::Environment environment_;
};

/// Gives the command an npmrc with the user's registries, and placeholders for their tokens.
void offer_npm_logins(const EffectivePolicy& policy, Secrets& secrets);
/// Gives the command the user's indexes, with placeholders for their passwords.
void offer_pypi_logins(const EffectivePolicy& policy, Secrets& secrets);

} // namespace cordon
