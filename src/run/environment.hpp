#pragma once

#include "host/upstream.hpp"
#include "policy/effective_policy.hpp"

namespace cordon {

/// The variables that the policy passes in from `offered`, or sets.
inline os::Environment command_environment(const EffectivePolicy& policy,
                                           const os::Environment& offered) {
    os::Environment environment;
    for (const auto& [name, value] : offered) {
        if (!Upstream::is_proxy_variable(name) && policy.evaluator().allows(Action::env, name))
            environment.emplace(name, value);
    }
    const auto names_it_in_full = [](const Hit& hit) {
        return !hit.restricts() && !hit.rule->origin.is_standard &&
               std::get<Glob>(*hit.target).is_literal();
    };
    for (const Setting& setting : policy.bound().settings) {
        const bool gives_way =
            setting.origin.is_standard && environment.contains(setting.name) &&
            std::ranges::any_of(policy.evaluator().hits({Action::env, setting.name}),
                                names_it_in_full);
        if (!gives_way) environment[setting.name] = setting.value;
    }
    return environment;
}

inline os::Environment command_environment(const EffectivePolicy& policy) {
    return command_environment(policy, policy.host().environment);
}

} // namespace cordon
