#pragma once

#include "policy/context.hpp"

namespace cordon {

/// From the caller's variable, a file or a command.
std::string read_secret_value(Context& context, const Secret& secret);

/// Reads a file of the user's for the sake of a secret in it. Unset if it is absent. Throws if the
/// organisation hides it, or if the command could have changed it.
std::optional<std::string> read_credential_file(Context& context, const std::string& path);

/// The caller's variables, for a helper on the host: its PATH holds nothing of the command's
/// making.
os::Environment helper_environment(Context& context);

/// Throws unless `value` can go into a header and be found again in a response. Never shows it.
void require_header_safe(const std::string& name, const std::string& value);

} // namespace cordon
