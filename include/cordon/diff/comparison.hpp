#pragma once

#include "cordon/evaluator.hpp"

namespace cordon::detail {

/// Two policies, while looking for accesses that `to` gives and `from` does not.
class Comparison {
public:
    Comparison(const Evaluator& from, const Evaluator& to) : from(from), to(to) {
        for (const Evaluator* side : {&from, &to}) note_opened_guards(*side);
    }

    static bool rises(const Decision& before, const Decision& after) {
        const auto rank = [](const Decision& d) {
            switch (d.outcome()) {
            case Effect::allow: return 2;
            case Effect::ask: return 1;
            case Effect::deny:
            case Effect::guard: break;
            }
            return 0;
        };
        return rank(after) > rank(before);
    }

    bool widens(const Access& access) {
        budget.spend(1);
        return rises(from.decide(access), to.decide(access));
    }

    /// Whether `hit` is a guard that some grant lies inside, or a grant that lies inside a guard.
    [[nodiscard]] bool involves_opening(const Hit& hit) const {
        return openings_.contains(hit.target);
    }

    /// Whether `restriction`, of `to`, leaves nothing for `changed` to gain wherever it holds.
    [[nodiscard]] bool cancels(const Hit& restriction, const Hit& changed) const {
        if (restriction.is_exception || grants(restriction.rule->effect)) return false;
        if (restriction.rule->effect == Effect::deny || !involves_opening(restriction)) return true;
        return grants(changed.rule->effect) && !lies_inside(*changed.target, *restriction.target);
    }

    const Evaluator& from;
    const Evaluator& to;
    Budget budget;

private:
    void note_opened_guards(const Evaluator& side) {
        for (const Rule& rule : side.policy().rules) {
            if (!grants(rule.effect)) continue;
            for (const Target& target : rule.targets) {
                for (const Hit& guard : side.guards_opened_by(rule, target)) {
                    openings_.insert({&target, guard.target});
                }
            }
        }
    }

    std::set<const Target*> openings_;
};

} // namespace cordon::detail
