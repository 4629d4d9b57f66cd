#pragma once

#include <string>

namespace cordon::sandbox {

/// Moves all that the overlay layer `newer` holds into `older`, the layer beneath it. Neither may
/// be mounted. Together the two show the same at every step, so a failure or a kill loses nothing.
/// Returns whether `newer` is no longer needed.
bool merge_layer(const std::string& newer, const std::string& older);

} // namespace cordon::sandbox
