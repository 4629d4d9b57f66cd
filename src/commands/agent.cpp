#include "agents/agents.hpp"
#include "commands/commands.hpp"
#include "commands/running.hpp"

namespace cordon {

int commands::agent(const Invocation& invocation) {
    const auto& operands = invocation.operands;
    const agents::Description agent = agents::describe_agent(operands.at(0), Host::current());
    return end_as(agents::run_whole(agent, {invocation.policy,
                                            {operands.begin() + 1, operands.end()},
                                            invocation.backend,
                                            invocation.report}));
}

int commands::agents_shell(const Invocation& invocation) {
    const agents::Description agent = agents::describe_agent(invocation.kind, Host::current());
    return end_as(agents::stand_in_for_shell(agent, invocation.command, run_to_end));
}

} // namespace cordon
