#pragma once

#include "cordon/change.hpp"
#include "cordon/diff/flat_search.hpp"
#include "cordon/diff/path_search.hpp"
#include "cordon/quantity.hpp"

#include <unordered_set>

/// What one policy gives that another does not. Paths are compared as they were bound, so the
/// answer holds while the symbolic links in the rules' own paths stay as they are.
namespace cordon {

namespace detail {

/// Equal for two targets exactly when they have the same say in every decision.
inline std::string identity(const Rule& rule, const Target& target) {
    std::string key{static_cast<char>(rule.effect), static_cast<char>(rule.action)};
    key += text_of(target);
    for (const Target& exception : rule.except) (key += '\0') += text_of(exception);
    return key;
}

template <class Filter>
std::unordered_set<std::string> identities(const BoundPolicy& policy, Filter wanted) {
    std::unordered_set<std::string> keys;
    for (const Rule& rule : policy.rules) {
        if (!wanted(rule)) continue;
        for (const Target& target : rule.targets) keys.insert(identity(rule, target));
    }
    return keys;
}

/// Whether a plain rule on the other side already says all that `changed` says. This spares most
/// searches that would find nothing.
inline bool is_redundant(const Comparison& comparison, const Hit& changed) {
    const Rule& rule = *changed.rule;
    const bool is_grant = grants(rule.effect);
    if (is_grant && comparison.involves_opening(changed)) return false;
    const Evaluator& other = is_grant ? comparison.from : comparison.to;
    return std::ranges::any_of(
        other.candidates_around(rule.action, *changed.target), [&](const Hit& hit) {
            // `allow connect lan` is no substitute for one address: addresses have guards of their
            // own.
            return hit.rule->effect == (is_grant ? Effect::allow : Effect::deny) &&
                   hit.rule->except.empty() && hit.bears_on(rule.action) &&
                   !(is_grant && rule.action == Action::connect) &&
                   lies_inside(*changed.target, *hit.target);
        });
}

inline std::optional<Access> find_widening(Comparison& comparison, FlatSearch& flat,
                                           const Hit& changed) {
    if (is_redundant(comparison, changed)) return std::nullopt;
    const Action action = changed.rule->action;
    const auto among_paths = [&](Action accessed) {
        return changed.bears_on(accessed) ? PathSearch(comparison, changed, accessed).run()
                                          : std::nullopt;
    };
    switch (action) {
    case Action::read:
    case Action::write:
        if (auto found = among_paths(action)) return found;
        return among_paths(action == Action::read ? Action::write : Action::read);
    case Action::socket: return among_paths(action);
    case Action::connect:
    case Action::listen:
    case Action::env:
    case Action::git_config:
    case Action::keychain:
    case Action::secret:
    case Action::bypass: break;
    }
    return flat.run(changed);
}

/// Access can widen only under a grant that `from` lacks, or a restriction that `to` lacks.
inline void rule_gains(const Evaluator& from, const Evaluator& to, std::vector<Change>& changes) {
    Comparison comparison(from, to);
    FlatSearch flat(comparison);
    std::set<std::pair<Action, std::string>> shown;
    for (const bool of_grants : {true, false}) {
        const auto is_examined = [&](const Rule& rule) { return grants(rule.effect) == of_grants; };
        const auto kept = identities((of_grants ? from : to).policy(), is_examined);
        for (const Rule& rule : (of_grants ? to : from).policy().rules) {
            if (!is_examined(rule)) continue;
            for (const Target& target : rule.targets) {
                if (kept.contains(identity(rule, target))) continue;
                const auto example = find_widening(comparison, flat, {&rule, &target, false});
                if (example && shown.emplace(example->action, example->target()).second) {
                    changes.push_back({true, rule.origin, example, to.decide(*example).outcome()});
                }
            }
        }
    }
}

inline void toleration_gains(const BoundPolicy& from, const BoundPolicy& to,
                             std::vector<Change>& changes) {
    std::set<std::string> backends;
    for (const Rule& rule : to.rules)
        backends.insert(rule.origin.tolerated_on.begin(), rule.origin.tolerated_on.end());
    for (const std::string& backend : backends) {
        const auto tolerates = [&](const Rule& rule) {
            return std::ranges::count(rule.origin.tolerated_on, backend) > 0;
        };
        const auto before = identities(from, tolerates);
        const auto newly = std::ranges::find_if(to.rules, [&](const Rule& rule) {
            return tolerates(rule) && std::ranges::any_of(rule.targets, [&](const Target& target) {
                       return !before.contains(identity(rule, target));
                   });
        });
        if (newly == to.rules.end()) continue;
        changes.push_back({.is_wider = true,
                           .origin = newly->origin,
                           .description = "tolerate partial on " + backend});
    }
}

inline void statement_gains(const BoundPolicy& from, const BoundPolicy& to,
                            std::vector<Change>& changes) {
    // Named one by one, so that a new member of BoundPolicy does not compile until it is compared.
    [[maybe_unused]] const auto& [rules, variables, secrets, limits, ignores_case, requirements] =
        to;
    const auto gain = [&](const Origin& origin, std::string description) {
        changes.push_back(
            {.is_wider = true, .origin = origin, .description = std::move(description)});
    };
    std::set<std::pair<std::string_view, std::string_view>> settings;
    for (const Setting& setting : from.settings) settings.emplace(setting.name, setting.value);
    for (const Setting& setting : to.settings) {
        if (!settings.contains({setting.name, setting.value}))
            gain(setting.origin, setting.origin.statement);
    }
    for (const Secret& secret : to.secrets) {
        const bool is_kept = std::ranges::any_of(from.secrets, [&](const Secret& old) {
            return std::tie(old.name, old.file, old.command, old.login) ==
                       std::tie(secret.name, secret.file, secret.command, secret.login) &&
                   std::ranges::is_permutation(old.hosts, secret.hosts);
        });
        if (!is_kept) gain(secret.origin, secret.origin.statement);
    }
    for (const Limit& limit : from.limits) {
        const Limit* now = to.limit(limit.resource);
        if (now != nullptr && now->value <= limit.value) continue;
        gain(limit.origin,
             word_for(limit.resource) + " beyond " + quantity_text(limit.resource, limit.value));
    }
    for (const BackendRequirement& old : from.backend_requirements) {
        const auto was_permitted = [&](const std::string& name) {
            return std::ranges::count(old.names, name) > 0;
        };
        const bool is_kept = std::ranges::any_of(to.backend_requirements, [&](const auto& now) {
            return std::ranges::all_of(now.names, was_permitted);
        });
        if (!is_kept) gain(old.origin, "backends other than " + join(old.names, " and "));
    }
    toleration_gains(from, to, changes);
}

} // namespace detail

/// What `to` gives beyond `from`: one change for each target or statement that is responsible.
/// Throws Error for patterns too intricate to compare.
inline std::vector<Change> widenings(const Evaluator& from, const Evaluator& to) {
    std::vector<Change> changes;
    detail::rule_gains(from, to, changes);
    detail::statement_gains(from.policy(), to.policy(), changes);
    return changes;
}

/// What `after` grants, then what it withdraws.
inline std::vector<Change> diff(const Evaluator& before, const Evaluator& after) {
    std::vector<Change> changes = widenings(before, after);
    for (Change& change : widenings(after, before)) {
        change.is_wider = false;
        if (change.example) change.outcome = after.decide(*change.example).outcome();
        changes.push_back(std::move(change));
    }
    return changes;
}

} // namespace cordon
