#pragma once

#include "policy/effective_policy.hpp"

namespace cordon {

/// The standard modules give each tool an empty cache in $CACHE. This points it at what the user
/// has downloaded instead: at the private copy where the backend keeps one, and otherwise in
/// whatever way the tool has of reading a cache that it cannot write.
void point_at_tool_caches(const EffectivePolicy& policy, const std::string& command_line,
                          os::Environment& variables);

} // namespace cordon
