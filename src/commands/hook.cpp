#include "agents/agents.hpp"
#include "commands/commands.hpp"
#include "commands/output.hpp"

namespace cordon {

int commands::hook(const Invocation& invocation) {
    const std::string& name = invocation.operands.at(0);
    const auto* agent = std::ranges::find(agents::all, name, &agents::Agent::name);
    if (agent == agents::all.end())
        throw Error("unknown agent " + ticked(name), "write `claude`, `copilot` or `codex`");
    if (!invocation.has("install")) {
        if (invocation.has("managed") || invocation.has("servers"))
            throw Error("`--managed` and `--servers` go with `--install`");
        const Json answer = agents::answer_hook(*agent, parse_json(read_standard_input()),
                                                invocation.policy, invocation.has("approve"));
        if (!answer.is_null()) print(json_text(answer) + "\n");
        return 0;
    }
    const PolicyOptions& policy = invocation.policy;
    if (!policy.policy.empty() || !policy.workspace.empty() || !policy.rules.empty() ||
        policy.read_only) {
        throw Error("`--install` takes no policy options",
                    "put the rules in ~/.config/cordon/policy.cordon");
    }
    const Host host = Host::current();
    for (const std::string& path : agents::install_hook(
             *agent, host,
             {invocation.has("managed"), invocation.has("servers"), invocation.has("approve")})) {
        print("changed: " + printable(path) + "\n");
    }
    if (name == "codex" && !invocation.has("managed"))
        print("Codex skips the hook until you trust it: type /hooks there.\n");
    for (const std::string& line : agents::unwrapped_parts(host))
        print("not confined: " + line + "\n");
    return 0;
}

} // namespace cordon
