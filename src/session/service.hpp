#pragma once

#include "session/inner_server.hpp"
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

    // Only for a whole agent.
    std::vector<SuppliedSecret> secrets = {};
    std::vector<Glob> expected_refusals = {};
    std::function<AgentService(Account& agents, const Manifest& backend)> make_agent_service = {};
};

/// Runs `job` in `session`, for the client that sent `order`. Returns when all that the command
/// started has ended too. Throws only if the command has not started.
void serve_command(const Channel& client, message::Run order, Job job, Session& session,
                   AuditLog& audit);

/// `text` is for its standard error.
void send_end(const Channel& client, int status, int signal, const std::string& text);

/// Tells `client` why its command does not start.
void report_failure(const Channel& client, const std::exception& error);

} // namespace cordon::session
