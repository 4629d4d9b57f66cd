#pragma once

#include "policy/effective_policy.hpp"
#include "verify/probe.hpp"
#include "verify/witness.hpp"

namespace cordon::verify {

struct Check {
    Attempt attempt;
    bool should_succeed = false;
    const Origin* origin =
        nullptr; ///< The rule that the outcome rests on. Null for the closed default.
    std::shared_ptr<Witness> witness = nullptr;
    std::string reason_to_skip = {};
};

struct Finding {
    std::string probe;
    std::string expected; ///< "allowed" or "refused".
    std::string observed; ///< The same, or "vanished", or "-" for a probe that was not run.
    /// "held"; "BROKEN"; "declared" where the backend's verdict said so; or "skipped".
    std::string result;
    std::string evidence;
    std::string rule;
};

/// Makes each attempt in one live sandbox, then again unconfined. A failure counts as a refusal
/// only if the unconfined attempt works, and a success only if its effect is seen from outside.
std::vector<Finding> run_trial(const EffectivePolicy& policy, const std::string& backend,
                               const std::vector<Check>& checks);

/// The other half of a trial, inside the sandbox.
void serve_trial(const std::string& folder);

/// The statements that let a trial's own program run and report.
std::vector<std::string> trial_rules();

/// Checks drawn from the policy's rules and `expect` lines. `targets` are hosts that may be
/// dialled.
std::vector<Check> checks_for_policy(const EffectivePolicy& policy,
                                     const std::vector<std::string>& targets);

/// The suite that every backend must pass, on scratch files and a policy of its own.
std::vector<Finding> run_conformance(const std::string& backend);

} // namespace cordon::verify
