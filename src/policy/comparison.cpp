#include "policy/comparison.hpp"

#include "cordon/diff.hpp"

namespace cordon {
namespace {

/// Each side guards the files that it was read from, which says nothing about what they mean.
std::vector<Change> without_own_guards(std::vector<Change> changes) {
    std::erase_if(changes, [](const Change& change) {
        return change.origin.layer == Layer::builtin && change.example;
    });
    return changes;
}

} // namespace

std::vector<Change> changes_between(const EffectivePolicy& before, const EffectivePolicy& after) {
    return without_own_guards(diff(before.evaluator(), after.evaluator()));
}

std::vector<Change> gains_between(const EffectivePolicy& before, const EffectivePolicy& after) {
    return without_own_guards(widenings(before.evaluator(), after.evaluator()));
}

std::vector<Change> gains_elsewhere(const EffectivePolicy& ours, BoundPolicy theirs) {
    std::erase_if(theirs.rules,
                  [](const Rule& rule) { return rule.origin.layer == Layer::builtin; });
    // No other sandbox has Cordon's backends to choose among.
    theirs.backend_requirements = ours.bound().backend_requirements;
    return widenings(ours.evaluator(), Evaluator(std::move(theirs)));
}

} // namespace cordon
