#pragma once

#include "policy/effective_policy.hpp"

namespace cordon {

/// A `deny` that leaves nothing of `target`, which the granting `rule` names. Null if there is
/// none.
const Rule* cancelling_rule(const Evaluator& evaluator, const Rule& rule, const Target& target);

/// `options` for reviewing `file`. A project's policy is about the folder that it is in.
PolicyOptions options_for_review(PolicyOptions options, const std::string& file);

/// All that `cordon check` says about a policy: errors, failed `expect` lines, and warnings.
Diagnostics review(const PolicyReader& reader, Substitute policy);

} // namespace cordon
