#pragma once

#include "agents/description.hpp"
#include "session/sessions.hpp"

/// Confines coding agents: whole, or by way of their hooks.
namespace cordon::agents {

/// `cordon agent`. The command's `argv` is what follows the agent's name.
RunResult run_whole(const Description& agent, session::Command command);

/// What to print for a tool call that is about to run; null lets it go on unchanged. Throws to
/// block it.
Json answer_hook(const Description& agent, const std::string& event, const PolicyOptions& options);
/// Takes note that a tool call has ended. Returns what to say of it.
std::string finish_tool_call(const Description& agent, const std::string& event,
                             const PolicyOptions& options);
/// How to tell an agent that reads no standard error why a call is blocked. Null for any other.
Json denial_for(const Description& agent, const std::string& reason);

/// Runs a command as `cordon run` would.
using Runner = RunResult (*)(const session::Command&);
/// The agent for whose shell a program of this name stands in. Empty if there is none.
std::string agent_of_stand_in(std::string_view program);
RunResult stand_in_for_shell(const Description& agent, Texts arguments, Runner run);
/// Runs the line that the hook has set aside in `ticket`. In a whole agent there is no `session`.
RunResult run_rewritten_line(const Description& agent, const std::string& ticket,
                             const std::string& session, Runner run);

struct Installation {
    bool is_managed = false;
    bool wraps_servers = false;
};

/// Both return the files that they changed.
Paths install_hook(const Description& agent, const Host& host, Installation how);
Paths uninstall_hook(const Description& agent, const Host& host, Installation how);
/// The name under which Cordon stands in for the agent's shell once the hook is installed.
AbsolutePath installed_stand_in(const Description& agent, const Host& host, bool is_managed);

/// What becomes of an agent that is started without `cordon agent`.
struct AgentStatus {
    std::string name;
    Texts confined = {};
    Texts unconfined = {}; ///< Each with its fix.
    Texts limits = {};     ///< What only `cordon agent` would confine.

    [[nodiscard]] std::string text() const;
};

/// For each agent that this user has.
std::vector<AgentStatus> survey(const Host& host, const AbsolutePath& workspace);

} // namespace cordon::agents
