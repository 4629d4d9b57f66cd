#include "agents/agents.hpp"
#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "commands/running.hpp"
#include "review/failure.hpp"

namespace cordon {
namespace {

void answer_agent(const agents::Description& agent, const Invocation& invocation) {
    const std::string event = read_standard_input();
    if (invocation.has("after"))
        return print_error(agents::finish_tool_call(agent, event, invocation.policy));
    try {
        const Json answer = agents::answer_hook(agent, event, invocation.policy);
        if (!answer.is_null()) print(json_text(answer) + "\n");
    } catch (const std::exception& error) {
        const Json denial = agents::denial_for(agent, std::string(trim(failure_text(error))));
        if (!denial.is_null()) print(json_text(denial) + "\n");
        throw;
    }
}

void change_installation(const agents::Description& agent, const Invocation& invocation) {
    const PolicyOptions& policy = invocation.policy;
    const bool installs = invocation.has("install");
    if (installs && invocation.has("uninstall"))
        throw Error("give `--install` or `--uninstall`, not both");
    if (!policy.policy.empty() || !policy.workspace.empty() || !policy.rules.empty() ||
        policy.read_only) {
        throw Error("`--install` and `--uninstall` take no policy options",
                    "put the rules in ~/.config/cordon/policy.cordon");
    }
    const Host host = Host::current();
    const agents::Installation how{invocation.has("managed"), invocation.has("servers")};
    const Paths changed =
        (installs ? agents::install_hook : agents::uninstall_hook)(agent, host, how);
    for (const std::string& path : changed) print("changed: " + printable(path) + "\n");
    if (changed.empty()) print("nothing to change\n");
    if (invocation.has("approve"))
        print("`--approve` does nothing: the agent's own rules decide.\n");
    if (!installs) {
        const std::string& variable = agent.shell.variable;
        if (!agents::agent_of_stand_in(host.variable(variable)).empty())
            print("Its commands stay confined until you stop exporting " + printable(variable) +
                  ".\n");
        return;
    }
    for (const agents::AgentStatus& status : agents::survey(host, host.working_dir)) {
        if (status.name == agent.name) print(status.text());
    }
}

} // namespace

int commands::hook(const Invocation& invocation) {
    const agents::Description agent =
        agents::describe_agent(invocation.operands.at(0), Host::current());
    if (!invocation.targets.empty())
        return end_as(agents::run_rewritten_line(agent, invocation.targets[0],
                                                 invocation.policy.session, run_to_end));
    if (invocation.has("install") || invocation.has("uninstall")) {
        change_installation(agent, invocation);
    } else if (invocation.has("managed") || invocation.has("servers")) {
        throw Error("`--managed` and `--servers` go with `--install` or `--uninstall`");
    } else {
        answer_agent(agent, invocation);
    }
    return 0;
}

} // namespace cordon
