#include "backends/backend.hpp"
#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "run/environment.hpp"

namespace cordon {

int commands::compile(const Invocation& invocation) {
    const EffectivePolicy policy = load_policy(invocation.policy);
    const BackendRequest request(policy,
                                 {invocation.command.empty() ? Paths{"true"} : invocation.command,
                                  command_environment(policy)});
    Backend backend(candidate_backends(policy, invocation.backend).at(0), policy, nullptr);
    const std::vector<RuleVerdict>& verdicts = backend.compile(request);
    const bool is_enforceable = std::ranges::all_of(verdicts, &RuleVerdict::is_acceptable);

    if (invocation.wants_json()) {
        Json list = Json::array();
        for (const RuleVerdict& verdict : verdicts) {
            list.emplace_back(to_json(*verdict.origin))
                .update({{"verdict", verdict.word()},
                         {"note", verdict.note},
                         {"acceptable", verdict.is_acceptable}});
        }
        print_json({{"backend", backend.name()},
                    {"enforceable", is_enforceable},
                    {"plan", backend.describe()},
                    {"verdicts", list}});
        return is_enforceable ? 0 : 1;
    }
    print(backend.describe());
    for (const RuleVerdict& verdict : verdicts) {
        print_error(fmt::format(
            "{:<9}{}: {}{}\n", verdict.word(), printable(verdict.origin->place()),
            printable(verdict.origin->statement.substr(0, 60)),
            verdict.note.empty()
                ? ""
                : "\n         " + verdict.note +
                      (verdict.level == CORDON_PARTIAL && verdict.is_acceptable ? " (tolerated)"
                                                                                : "")));
    }
    if (!is_enforceable) {
        print_error(fmt::format("cordon: {0} would refuse this policy: change the rules marked "
                                "`none`, and accept those marked `partial` "
                                "with `tolerate partial on {0}`, or use another backend\n",
                                printable(backend.name())));
    }
    return is_enforceable ? 0 : 1;
}

} // namespace cordon
