#pragma once

#include "run/account.hpp"
#include "session/messages.hpp"

namespace cordon::session {

/// Has a server start a command, and stands in for it: it has the command's streams, signals,
/// terminal and exit status.
class Client {
public:
    /// `report` may be empty. `working_dir` is for a Cordon inside Cordon.
    Client(const Request& request, ReportWriter report, Fd working_dir = {});

    /// Why a server has certainly not started the command.
    enum class Refusal { server_gone, server_silent, server_outdated, no_live_sessions };

    std::variant<RunResult, Refusal> run(const Channel& server);

private:
    RunResult attend(const Channel& server, message::Starting starting);

    message::Run order_;
    ReportWriter report_;
};

/// Prints the text of `end`.
RunResult conclude(const message::Finished& end);

} // namespace cordon::session
