#pragma once

#include "linux/common/orders.hpp"

namespace cordon::sandbox {

/// Replaces this mount namespace's file system with `mounts`. A command of another run may be
/// changing the host's folders meanwhile, so no link is followed, to a source or to a place.
/// Returns a line for each private folder that got no copy.
std::vector<std::string> build_new_root(const std::vector<Mount>& mounts);

} // namespace cordon::sandbox
