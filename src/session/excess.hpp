#pragma once

#include "policy/effective_policy.hpp"

namespace cordon::session {

/// What a process that was started under an earlier policy has, and a later one would not give it.
struct Excess {
    std::string what; ///< What the later policy "lacks", in words. Empty if there is nothing.
    /// The standard guards on writing follow the repository, as when a command has run `git init`.
    bool is_only_new_guards = false;
};

Excess excess_of(const EffectivePolicy& earlier, const EffectivePolicy& later);

} // namespace cordon::session
