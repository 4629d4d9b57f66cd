#pragma once

#include "session/messages.hpp"
#include "session/room.hpp"

namespace cordon::session {

/// Serves a client that has begun with `first`. Empty where the sandbox holds no whole agent.
using AgentService = std::function<void(const Channel& client, const message::FromAgent& first)>;

std::unique_ptr<InnerRuns> make_inner_server(const EffectivePolicy& policy,
                                             const EffectivePolicy& outermost,
                                             const Manifest& backend, AgentService serve_agent);

} // namespace cordon::session
