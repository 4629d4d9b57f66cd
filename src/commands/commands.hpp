#pragma once

#include "policy/effective_policy.hpp"

namespace cordon {

/// Everything that the command line can say. Each command reads its own part.
struct Invocation {
    PolicyOptions policy;
    std::vector<std::string> operands;
    std::vector<std::string> command; ///< What `run` and `learn` run.
    std::string backend;
    std::string report;
    std::string format; ///< Empty for text.
    std::string kind;
    std::vector<std::string> targets;
    std::vector<std::string> back_to; ///< At most one step.
    std::set<std::string> switches;

    [[nodiscard]] bool wants_json() const { return format == "json"; }
    [[nodiscard]] bool has(const std::string& name) const { return switches.contains(name); }
};

/// Each returns the exit status, or throws Error.
namespace commands {
int run(const Invocation& invocation);
int agent(const Invocation& invocation);
/// Cordon under the name of an agent's shell. `kind` is the agent.
int agents_shell(const Invocation& invocation);
int watch(const Invocation& invocation);
int session(const Invocation& invocation);
int storage(const Invocation& invocation);
int changes(const Invocation& invocation);
int undo(const Invocation& invocation);
int check(const Invocation& invocation);
int explain(const Invocation& invocation);
int policy(const Invocation& invocation);
int status(const Invocation& invocation);
int compile(const Invocation& invocation);
int verify(const Invocation& invocation);
int diff(const Invocation& invocation);
int trust(const Invocation& invocation);
int allow(const Invocation& invocation);
int log(const Invocation& invocation);
int init(const Invocation& invocation);
int learn(const Invocation& invocation);
int format(const Invocation& invocation);
int lsp(const Invocation& invocation);
int hook(const Invocation& invocation);
int import_settings(const Invocation& invocation);
int export_settings(const Invocation& invocation);
int completions(const Invocation& invocation);
} // namespace commands

} // namespace cordon
