#include "run/run.hpp"

#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "commands/running.hpp"
#include "review/explanation.hpp"
#include "run/bypass.hpp"
#include "session/sessions.hpp"
#include "trust/trust.hpp"

namespace cordon {
namespace {

/// After a failure with refusals, offers the narrow grants or a bypass. Returns the changed
/// options.
std::optional<PolicyOptions> offer_rerun(const EffectivePolicy& policy,
                                         const std::vector<Refusal>& refusals) {
    const Consent consent(policy);
    const auto is_cause = [](const Refusal& r) {
        return r.access.action != Action::env &&
               (r.access.action != Action::read || r.decision.is_closed());
    };
    if (std::ranges::none_of(refusals, is_cause) || policy.project().options.bypass ||
        !policy.settings().offers_rerun || !Consent::has_terminal(policy.project().options))
        return std::nullopt;
    std::vector<std::string> grants;
    for (const Refusal& refusal : refusals) {
        if (std::string grant = refusal.grant(policy.places()); !grant.empty())
            grants.push_back(std::move(grant));
    }
    Consent::Question question{"rerun", "", "run it again?", {}};
    if (!grants.empty() && grants.size() <= 8)
        question.choices.emplace_back("grant", "with, this once: " + join(grants, "; "));
    if (policy.evaluator().allows(Action::bypass, ""))
        question.choices.emplace_back("bypass", "with no rules but the organisation's");
    const std::string answer = question.choices.empty() ? "no" : consent.ask(question);
    if (answer == "no") return std::nullopt;
    PolicyOptions options = policy.project().options;
    options.bypass = answer == "bypass";
    if (!options.bypass) options.rules.insert(options.rules.end(), grants.begin(), grants.end());
    return options;
}

/// Once for each session, since an agent would otherwise read it after every command.
void say_that_session_is_not_live(const Project& project, const std::string& backend) {
    if (!os::create_file(*project.places.session_dir / "not-live", "")) return;
    print_error(
        "cordon: note: " + printable(backend) +
        " has no live sessions: commands share $TMP, and what one leaves running is ended\n");
}

struct Attempt {
    RunResult result;
    std::optional<PolicyOptions> again;
};

Attempt attempt(const session::Command& command, const PolicyOptions& options, bool is_confirmed) {
    // Nearly every policy uses these two, and the other processor has nothing to do yet.
    std::future<void> parsing = std::async(std::launch::async, [] {
        for (const char* name : {"workspace-write", "read-only"}) parsed_module(name);
    });
    const Project project = find_project(options);
    AuditLog audit(project);
    try {
        // The likely backend starts its helpers while the policy is being read.
        BackendSearch backends = warm_up_backends(project, command.backend);
        const EffectivePolicy policy = PolicyReader(project).read();
        parsing.get();
        const bool may_rerun = project.settings.offers_rerun && Consent::has_terminal(options);
        const auto inner_runs = [&](const Manifest& backend) {
            return session::serve_inner_runs(policy, policy, backend);
        };
        std::optional<Run> run(std::in_place, policy,
                               RunOptions{command.argv, command.backend, command.report, false,
                                          may_rerun, inner_runs, command.caller},
                               audit, std::move(backends));
        require_trust(policy);
        if (options.bypass)
            require_bypass_consent(project, join(command.argv, " "), is_confirmed, audit);
        const RunResult result = run->execute();
        audit.outcome(result.status, result.note);
        print_error(run->account().summary(result));
        if (!options.session.empty() &&
            os::kind_of(*project.places.session_dir) == os::Kind::folder)
            say_that_session_is_not_live(project, run->backend());
        const std::vector<Refusal> refusals = run->account().likely_causes(false);
        const std::vector<std::string> grants = run->account().questions().lasting_grants();
        run.reset();
        for (const std::string& statement : grants) print_error(keep_grant(project, statement));
        return {result, result.status != 0 && result.signal == 0 ? offer_rerun(policy, refusals)
                                                                 : std::nullopt};
    } catch (const Error& error) {
        audit.outcome(exit_status::refused, error.what());
        throw;
    }
}

} // namespace

RunResult commands::run_to_end(const session::Command& command) {
    os::report_crashes("cordon: crashed before the command started, perhaps in a plugin\n",
                       exit_status::refused);
    if (os::is_inside_cordon()) return session::run_inside_cordon(command, Host::current());
    if (!command.options.session.empty()) {
        if (auto result = session::run_in_session(command, Host::current())) return *result;
    }
    Attempt last = attempt(command, command.options, false);
    while (last.again) last = attempt(command, *last.again, true);
    return last.result;
}

int commands::end_as(const RunResult& result) {
    if (result.signal != 0) os::die_of(result.signal);
    return result.status;
}

int commands::run(const Invocation& invocation) {
    if (invocation.command.empty())
        throw Error("there is no command to run",
                    "write `cordon run -- COMMAND`, or `cordon run -c 'SHELL LINE'`");
    return end_as(
        run_to_end({invocation.policy, invocation.command, invocation.backend, invocation.report}));
}

} // namespace cordon
