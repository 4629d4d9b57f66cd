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
};

/// Runs `command` in its session, which this starts if need be, and prints what there is to say.
/// Unset, with nothing started, if the backend has no live sessions.
std::optional<RunResult> run_in_session(const Command& command, const Host& host);
/// The same through the Cordon that confines this process.
RunResult run_inside_cordon(const Command& command, const Host& host);

/// For RunOptions. `policy` must outlast the result.
std::unique_ptr<InnerRuns> serve_inner_runs(const EffectivePolicy& policy,
                                            const EffectivePolicy& outermost,
                                            const Manifest& backend);

/// Becomes the server of the session that has this folder.
int serve(const AbsolutePath& folder);

/// Has the project's session end when the agent that started this process does.
void end_with_agent(const Project& project);

/// Each of this user's live sessions, as `cordon session list --json` prints it.
Json list(const Host& host);
/// Ends those that `is_meant` picks from that list, and removes their folders. Returns how many.
std::size_t end(const Host& host, const std::function<bool(const Json&)>& is_meant);

} // namespace cordon::session
