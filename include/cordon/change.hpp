#pragma once

#include "cordon/access.hpp"
#include "cordon/bound.hpp"

namespace cordon {

/// One way in which two policies differ in meaning. diff.hpp finds them.
struct Change {
    bool is_wider = false;
    Origin origin; ///< The statement that was added or removed.
    /// For a rule: an access that the two policies decide differently, and how the new one does.
    std::optional<Access> example = std::nullopt;
    Effect outcome = Effect::allow;
    std::string description = {}; ///< For anything else.
};

} // namespace cordon
