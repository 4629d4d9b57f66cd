#pragma once

#include "policy/context.hpp"

namespace cordon {

/// A `deny` that leaves nothing of `target`, which the granting `rule` names. Null if there is
/// none.
const Rule* cancelling_rule(const Evaluator& evaluator, const Rule& rule, const Target& target);

/// All that `cordon check` says about `project` (empty for the default): errors, failed `expect`
/// lines, and warnings.
Diagnostics review(Context& context, const std::string& project, Sources::Overlay overlay = {});

} // namespace cordon
