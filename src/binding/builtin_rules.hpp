#pragma once

#include "cordon/bound.hpp"
#include "layers/sources.hpp"
#include "workspace/places.hpp"

namespace cordon {

/// Guards whatever a later launch obeys, so that a command cannot widen its own next run.
/// `depends_on` is where a new link would change what the policy's own paths mean.
std::vector<Rule> builtin_rules(const Sources& sources, const Host& host, const Places& places,
                                const PathResolver& resolver, const AbsolutePaths& depends_on);

/// Hides the undo records, and the copies of private folders.
Rule guard_on_records(const Host& host, const Places& places, const PathResolver& resolver);

} // namespace cordon
