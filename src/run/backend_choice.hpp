#pragma once

#include "run/account.hpp"

namespace cordon {

/// Takes the first of `candidates` that can run here and hold the policy, and that `start` gets
/// going. `before_loading` is told of each one first. Throws, with each one's obstacle, if none
/// can.
std::unique_ptr<Backend>
choose_backend(const std::vector<Manifest>& candidates, const EffectivePolicy& policy,
               const BackendRequest& request, Account& account,
               const std::function<void(Backend&)>& start,
               const std::function<void(const Manifest&)>& before_loading = {});

} // namespace cordon
