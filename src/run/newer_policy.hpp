#pragma once

#include "policy/effective_policy.hpp"

#include <deque>

namespace cordon {

/// Notices that a running command's policy has been changed and trusted, as `cordon allow` does.
class NewerPolicy {
public:
    explicit NewerPolicy(const EffectivePolicy& at_launch) : at_launch_(at_launch) {}

    /// Null until then. What it returns lasts as long as this object.
    const Evaluator* rules();

private:
    const EffectivePolicy& at_launch_;
    std::deque<EffectivePolicy> since_;
};

} // namespace cordon
