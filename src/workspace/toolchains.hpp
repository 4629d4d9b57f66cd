#pragma once

#include "host/host.hpp"
#include "host/resolution.hpp"

namespace cordon {

/// The installed toolchains and certificates, for $TOOLS. Folders that keep tokens beside the
/// tools, such as ~/.cargo, are listed part by part.
Paths find_toolchains(const Host& host, const PathResolver& resolver);

} // namespace cordon
