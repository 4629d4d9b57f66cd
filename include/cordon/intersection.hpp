#pragma once

#include "cordon/evaluator.hpp"

/// What two policies both allow, as one policy. It has the restrictions of both, and each granted
/// target that lies inside a grant of the other side. Targets that only overlap are left out, so
/// the result can be narrower than the true intersection, and is never wider.
namespace cordon {
namespace detail {

/// One granted target, and the policy that it belongs to.
struct Grant {
    const Evaluator& policy;
    const Rule& rule;
    const Target& target;
};

/// Naming a target more closely opens more guards. Those of the wider side must stay shut.
inline bool opens_no_more(const Grant& wider, const Rule& narrowed) {
    const Hits opened = wider.policy.guards_opened_by(wider.rule, wider.target);
    return std::ranges::all_of(
        wider.policy.guards_opened_by(narrowed, narrowed.targets[0]),
        [&](const Hit& guard) { return std::ranges::count(opened, guard) > 0; });
}

/// The same for the addresses that are always guarded: see opens_address. Returns false if
/// `narrowed` cannot be kept from them.
inline bool keep_from_guarded_addresses(const HostPattern& wider, Rule& narrowed) {
    using Kind = HostPattern::Kind;
    const auto& host = std::get<HostPattern>(narrowed.targets[0]);
    if (host.kind == Kind::name && wider.kind != Kind::name)
        narrowed.except.emplace_back(HostPattern::parse("lan:*"));
    if (host.kind != Kind::addresses || host.networks == wider.networks) return true;
    return wider.networks == networks::loopback();
}

/// The grant of `inner`'s target that both sides agree to, if it lies inside `outer`'s.
inline std::optional<Rule> common_grant(const Grant& inner, const Grant& outer) {
    const bool are_alike = outer.rule.action == inner.rule.action;
    const Action action = are_alike ? inner.rule.action : Action::read;
    if (!bears_on(Effect::allow, inner.rule.action, action) ||
        !bears_on(Effect::allow, outer.rule.action, action) ||
        !lies_inside(inner.target, outer.target))
        return std::nullopt;
    const bool asks = inner.rule.effect == Effect::ask || outer.rule.effect == Effect::ask;
    Rule rule{asks ? Effect::ask : Effect::allow,
              action,
              {inner.target},
              inner.rule.except,
              inner.rule.because,
              inner.rule.origin};
    for (const Target& exception : outer.rule.except) {
        if (std::ranges::count(rule.except, exception) == 0) rule.except.push_back(exception);
    }
    rule.origin.is_standard = inner.rule.origin.is_standard && outer.rule.origin.is_standard;
    std::erase_if(rule.origin.tolerated_on, [&](const std::string& backend) {
        return std::ranges::count(outer.rule.origin.tolerated_on, backend) == 0;
    });
    const auto* hosts = std::get_if<HostPattern>(&outer.target);
    if (!opens_no_more(outer, rule) ||
        (hosts != nullptr && !keep_from_guarded_addresses(*hosts, rule)))
        return std::nullopt;
    return rule;
}

inline std::string identity(const Rule& rule) {
    std::string key{static_cast<char>(rule.effect), static_cast<char>(rule.action),
                    static_cast<char>(rule.is_for_private_folder)};
    for (const Target& target : rule.targets) (key += text_of(target)) += '\0';
    for (const Target& exception : rule.except) (key += '\0') += text_of(exception);
    return key;
}

} // namespace detail

inline std::vector<Rule> intersection(const Evaluator& first, const Evaluator& second) {
    std::vector<Rule> rules;
    std::set<std::string> seen;
    const auto keep = [&](Rule rule) {
        if (seen.insert(detail::identity(rule)).second) rules.push_back(std::move(rule));
    };
    for (const auto& [side, other] : {std::pair(&first, &second), std::pair(&second, &first)}) {
        for (const Rule& rule : side->policy().rules) {
            if (!grants(rule.effect)) {
                Rule restriction = rule;
                // A copy can be written, so it takes both sides to have one.
                restriction.is_for_private_folder &= has_private_folder(other->policy(), rule);
                keep(std::move(restriction));
                continue;
            }
            for (const Target& target : rule.targets) {
                for (const Hit& around : other->candidates_around(rule.action, target)) {
                    if (around.is_exception || !grants(around.rule->effect)) continue;
                    if (auto common = detail::common_grant({*side, rule, target},
                                                           {*other, *around.rule, *around.target}))
                        keep(std::move(*common));
                }
            }
        }
    }
    return rules;
}

} // namespace cordon
