#pragma once

#include "session/messages.hpp"
#include "session/room.hpp"

namespace cordon::session {

/// The policy for a command that a Cordon inside `outer`'s sandbox asks for: what both allow, with
/// `folder` as its session's. Nothing in `request` is trusted. Throws if the two cannot be
/// combined.
SharedPolicy narrowed_policy(const EffectivePolicy& outer, const Request& request,
                             const AbsolutePath& folder);

} // namespace cordon::session
