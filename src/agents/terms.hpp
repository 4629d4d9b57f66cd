#pragma once

#include "agents/grants.hpp"
#include "workspace/project.hpp"

namespace cordon::agents {

/// Set for a whole agent's own processes, which leave all judging to the Cordon outside.
inline constexpr const char* whole_agent_variable = "CORDON_AGENT";
inline bool is_in_whole_agent(const Host& host) {
    return host.is_inside_cordon && !host.variable(whole_agent_variable).empty();
}

/// What the tool calls of one session under the hook run under. The hook and the shell are separate
/// processes, so the first that asks leaves a record for the others.
struct Terms {
    /// The workspace is found from the `folder` of a session's first call, wherever it has gone
    /// since. `hooks` are the options on the hook's own line, which the shell does not know.
    static Terms of(const Description& agent, const Host& host, const std::string& session,
                    const std::string& folder, const std::optional<PolicyOptions>& hooks);

    Home home;
    Setting setting;
    PolicyOptions options; ///< For a shell command.
};

} // namespace cordon::agents
