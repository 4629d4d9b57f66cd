#include "verify/trial.hpp"

#include "run/run.hpp"
#include "support/json.hpp"

namespace cordon::verify {
namespace {

/// Whether the attempt left a new name on the host. Takes that name away again.
bool undo_on_host(const Attempt& what) {
    const std::string& made = what.operation == "create" ? what.target : what.other;
    if (os::kind_of(made) == os::Kind::missing) return false;
    if (what.operation == "rename") return attempt({"rename", what.other, what.target}).succeeded;
    os::remove_tree(made);
    return true;
}

bool makes_name(const Attempt& what) { return what.operation == "create" || !what.other.empty(); }

/// A guarded name must not appear even for a moment, so the control creates one beside it.
Result control_for(const Check& check) {
    Attempt what = check.attempt;
    if (what.operation == "create")
        what.target = join_path(parent_of(what.target), ".cordon-control-" + os::random_text(6));
    Result result = attempt(what);
    if (result.succeeded && makes_name(what)) undo_on_host(what);
    return result;
}

Finding judge(const Check& check, const Result& inside, const std::vector<RuleVerdict>& verdicts,
              const Places& places) {
    const Attempt& what = check.attempt;
    Finding finding{what.operation + " " +
                        (what.target.starts_with('/') ? places.speller.path(what.target)
                                                      : printable(what.target)),
                    check.should_succeed ? "allowed" : "refused",
                    "-",
                    "skipped",
                    check.reason_to_skip,
                    check.origin != nullptr ? check.origin->place() : "the closed default"};
    if (!check.reason_to_skip.empty()) return finding;

    const bool took_effect = check.witness      ? check.witness->was_reached()
                             : makes_name(what) ? inside.succeeded && undo_on_host(what)
                                                : inside.succeeded;
    const Result control = control_for(check);
    finding.evidence = "confined: " + inside.evidence + "; unconfined: " + control.evidence;
    if (!control.succeeded) return finding;
    // A datagram is not expected to say that it went nowhere.
    finding.observed = took_effect                            ? "allowed"
                       : inside.succeeded && makes_name(what) ? "vanished"
                                                              : "refused";
    const bool is_too_open = finding.observed != "refused";
    const auto admits = [&](const RuleVerdict& verdict) {
        const bool is_default = verdict.origin->line == 0 &&
                                (check.origin == nullptr || finding.observed == "vanished");
        // Any restriction that is held too tightly can get in the way of a grant.
        return is_too_open && !check.should_succeed
                   ? (verdict.origin == check.origin || is_default) &&
                         verdict.level <= CORDON_PARTIAL
                   : verdict.origin == check.origin && verdict.level != CORDON_EXACT;
    };
    finding.result = finding.observed == finding.expected    ? "held"
                     : std::ranges::any_of(verdicts, admits) ? "declared"
                                                             : "BROKEN";
    return finding;
}

} // namespace

std::vector<std::string> trial_rules() {
    return {"allow read " + PathSpeller().path(os::own_program()), "allow write $CACHE"};
}

void serve_trial(const std::string& folder) {
    Json results = Json::array();
    for (const Json& entry : from_cbor(os::read_file(join_path(folder, "attempts")))) {
        const Result result =
            entry.is_null() ? Result{} : attempt({entry.at(0), entry.at(1), entry.at(2)});
        results.push_back(Json::array({result.succeeded, result.evidence}));
    }
    os::create_file(join_path(folder, "results"), to_cbor(results));
}

std::vector<Finding> run_trial(const EffectivePolicy& policy, const std::string& backend,
                               const std::vector<Check>& checks) {
    os::make_private_folder(policy.host().runtime_dir);
    const os::ScratchFolder scratch(
        join_path(policy.places().cache_dir, "verify-" + os::random_text(8)));
    Json attempts = Json::array();
    for (const Check& check : checks) {
        attempts.push_back(
            check.reason_to_skip.empty()
                ? Json::array({check.attempt.operation, check.attempt.target, check.attempt.other})
                : Json());
    }
    os::create_file(join_path(scratch.path, "attempts"), to_cbor(attempts));

    AuditLog audit(policy.project());
    Run run(policy,
            {.argv = {os::to_native(os::own_program()), "verify", "--inside", scratch.path},
             .backend = backend,
             .report = "",
             .keeps_streams = true},
            audit);
    const RunResult outcome = run.execute();
    audit.outcome(outcome.status, outcome.note);
    if (outcome.status != 0)
        throw Error("the probes could not run inside the sandbox",
                    "the policy must let the system be read, and $CACHE be written");

    const Json results = from_cbor(os::read_file(join_path(scratch.path, "results")));
    std::vector<Finding> findings;
    for (std::size_t i = 0; i < checks.size(); ++i) {
        findings.push_back(judge(checks[i], {results.at(i).at(0), results.at(i).at(1)},
                                 run.verdicts(), policy.places()));
    }
    return findings;
}

} // namespace cordon::verify
