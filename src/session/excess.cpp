#include "session/excess.hpp"

#include "policy/comparison.hpp"
#include "review/explanation.hpp"

namespace cordon::session {
namespace {

/// Cordon's own, which depend on the repository and on the current folder.
bool is_own_guard(const Rule& rule) {
    return !grants(rule.effect) && rule.action == Action::write &&
           (rule.origin.is_standard || rule.origin.layer == Layer::builtin);
}

bool has_restriction(const BoundPolicy& policy, const Rule& like, const Target& target) {
    return std::ranges::any_of(policy.rules, [&](const Rule& rule) {
        return rule.effect == like.effect && rule.action == like.action &&
               rule.except == like.except && std::ranges::contains(rule.targets, target);
    });
}

/// Another value for the same variable opens nothing.
void keep_earlier_values(const BoundPolicy& earlier, BoundPolicy& later) {
    for (Setting& setting : later.settings) {
        const auto before = std::ranges::find(earlier.settings, setting.name, &Setting::name);
        if (before != earlier.settings.end()) setting.value = before->value;
    }
}

} // namespace

Excess excess_of(const EffectivePolicy& earlier, const EffectivePolicy& later) {
    for (const Rule& rule : earlier.bound().rules) {
        if (rule.is_for_private_folder && !has_private_folder(later.bound(), rule))
            return {"lacks `" + spell(rule, earlier.places()) + "`"};
    }
    BoundPolicy compared = later.bound();
    keep_earlier_values(earlier.bound(), compared);
    Excess excess{.is_only_new_guards = true};
    for (Rule& rule : compared.rules) {
        if (!is_own_guard(rule)) continue;
        std::erase_if(rule.targets, [&](const Target& target) {
            if (has_restriction(earlier.bound(), rule, target)) return false;
            // The built-in ones protect later launches, as those of a run alongside would.
            if (rule.origin.is_standard)
                excess.what = "lacks `write " + spell_target(target, later.places()) + "`";
            return true;
        });
    }
    try {
        const std::vector<Change> gains =
            gains_between(later.rebound(later.project(), std::move(compared)), earlier);
        if (!gains.empty()) return {"lacks " + grant_behind(gains[0], earlier.places())};
    } catch (const Error& error) {
        return {std::string("cannot be compared with theirs: ") + error.what()};
    }
    return excess;
}

} // namespace cordon::session
