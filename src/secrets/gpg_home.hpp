#pragma once

#include "policy/effective_policy.hpp"
#include "secrets/given_files.hpp"

namespace cordon {

/// For `use auth/gpg`. Gives gpg a home with the user's public keys and the way to their agent, and
/// nothing else of ~/.gnupg. `outermost` says which of the host's programs are safe to run.
void give_gpg_home(const EffectivePolicy& outermost, os::Environment& variables, GivenFiles& files);

} // namespace cordon
