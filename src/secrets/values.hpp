#pragma once

#include "policy/effective_policy.hpp"

namespace cordon {

/// From the caller's variable, a file or a command.
std::string read_secret_value(const EffectivePolicy& policy, const Secret& secret);

/// Reads a file of the user's for the sake of a secret in it. Unset if it is absent. Throws if the
/// organisation hides it, or if the command could have changed it.
std::optional<std::string> read_credential_file(const EffectivePolicy& policy,
                                                const std::string& path);

/// The caller's variables, for a helper on the host: its PATH holds nothing of the command's
/// making.
os::Environment helper_environment(const EffectivePolicy& policy);

/// Throws unless `value` can go into a header and be found again in a response. Never shows it.
void require_header_safe(const std::string& name, const std::string& value);

} // namespace cordon
