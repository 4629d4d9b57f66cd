#pragma once

#include "cordon/bound.hpp"

namespace cordon {

/// A target, or an exception, that an access matches.
struct Hit {
    const Rule* rule = nullptr;
    const Target* target = nullptr;
    bool is_exception = false;

    /// Whether matching can only take access away.
    [[nodiscard]] bool restricts() const { return grants(rule->effect) == is_exception; }
    [[nodiscard]] bool bears_on(Action action) const {
        return cordon::bears_on(rule->effect, rule->action, action);
    }

    auto operator<=>(const Hit&) const = default;
};

using Hits = std::vector<Hit>;

template <class Visitor>
void for_each_target(const Rule& rule, Visitor visit) {
    for (const Target& target : rule.targets) visit(Hit{&rule, &target, false});
    for (const Target& target : rule.except) visit(Hit{&rule, &target, true});
}

} // namespace cordon
