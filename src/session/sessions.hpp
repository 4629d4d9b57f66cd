#pragma once

#include "run/run.hpp"
#include "support/json.hpp"

/// Commands that another of Cordon's processes starts for this one: the server of a live session,
/// or the Cordon that confines this one. Only Linux has either.
namespace cordon::session {

struct Command {
    PolicyOptions options;
    std::vector<std::string> argv;
    std::string backend;
    std::string report;
    Caller caller = {};
};

/// Runs `command` in its session, which this starts if need be, and prints what there is to say.
/// Unset, with nothing started, if the backend has no live sessions.
std::optional<RunResult> run_in_session(const Command& command, const Host& host);
/// The same through the Cordon that confines this process.
RunResult run_inside_cordon(const Command& command, const Host& host);

/// A whole agent, and what it may ask of the Cordon that confines it.
struct Agent {
    Command command;
    std::shared_ptr<const EffectivePolicy> policy;
    os::Environment variables;
    std::vector<SuppliedSecret> secrets;
    std::vector<Glob> expected_refusals; ///< What it tries at each start, and does without.
    /// Reads the policy for one of its shell commands, as it is now.
    std::function<EffectivePolicy(const AbsolutePath& folder)> policy_for_command;
    /// Is given what one of its hooks was told, and the backend's name. Returns a name for the step
    /// that may follow, or throws to refuse the tool call.
    std::function<std::string(const std::string& event, const std::string& backend)> on_event;
};

/// Runs `agent` in a session that this process keeps, and that ends with it. Its shell commands
/// join that session, each under its own policy.
RunResult run_agent(const Agent& agent);
// These two are called from inside such an agent.
RunResult run_for_agent(const Command& command, const Host& host);
/// A refusal has a status other than zero, and its text as the note.
RunResult pass_on_event(const std::string& event);

/// For RunOptions. `policy` must outlast the result.
std::unique_ptr<InnerRuns> serve_inner_runs(const EffectivePolicy& policy,
                                            const EffectivePolicy& outermost,
                                            const Manifest& backend);

/// Becomes the server of the session that has this folder.
int serve(const AbsolutePath& folder);

/// Has the session in `folder` end when the agent that started this process does.
void end_with_agent(const AbsolutePath& folder);

/// The agent that started this process. All empty where the system does not say.
struct CallingAgent {
    std::string identity; ///< No other process has it.
    std::string program;
    std::vector<std::string> arguments = {};
};
CallingAgent calling_agent();

/// Each of this user's live sessions, as `cordon session list --json` prints it.
Json list(const Host& host);
/// Ends those that `is_meant` picks from that list, and removes their folders. Returns how many.
std::size_t end(const Host& host, const std::function<bool(const Json&)>& is_meant);

} // namespace cordon::session
