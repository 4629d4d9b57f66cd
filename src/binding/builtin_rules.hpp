#pragma once

#include "cordon/bound.hpp"
#include "layers/sources.hpp"
#include "workspace/places.hpp"

namespace cordon {

/// Guards whatever a later launch obeys, so that a command cannot widen its own next run.
/// `depends_on` is where a new link would change what the policy's own paths mean.
std::vector<Rule> builtin_rules(const Sources& sources, const Host& host, const Places& places,
                                const PathResolver& resolver, const AbsolutePaths& depends_on);

} // namespace cordon
