#pragma once

#include "cordon/change.hpp"
#include "policy/effective_policy.hpp"

/// Whether a change widens a policy. Trust, `diff` and `export` all ask here.
namespace cordon {

/// What `after` grants, then what it withdraws.
std::vector<Change> changes_between(const EffectivePolicy& before, const EffectivePolicy& after);
/// Only what it grants.
std::vector<Change> gains_between(const EffectivePolicy& before, const EffectivePolicy& after);
/// What another sandbox would grant beyond `ours`. It lacks Cordon's guards on its own files too.
std::vector<Change> gains_elsewhere(const EffectivePolicy& ours, BoundPolicy theirs);

} // namespace cordon
