#pragma once

#include "session/messages.hpp"
#include "session/session.hpp"

namespace cordon::session {

/// A command whose policy has been settled.
struct Job {
    SharedPolicy policy;
    const EffectivePolicy& outermost; ///< See Account.
    const Request& request;
    os::Environment variables;
    Session::Backends backends;
    std::function<void()> on_end = {}; ///< Called when the command itself has ended.
};

/// Runs `job` in `session`, for the client that sent `order`. Returns when all that the command
/// started has ended too. Throws only if the command has not started.
void serve_command(const Channel& client, message::Run order, Job job, Session& session,
                   AuditLog& audit);

/// Tells `client` why its command does not start.
void report_failure(const Channel& client, const std::exception& error);

} // namespace cordon::session
