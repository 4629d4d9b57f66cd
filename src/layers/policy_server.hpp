#pragma once

#include "host/settings.hpp"

namespace cordon {

/// The organisation's signed policy: from the server, or from the copy kept since the last fetch.
/// Throws if there is neither, or if the settings demand a fresh one.
std::string obtain_served_policy(const PolicyServer& server, const Settings& settings,
                                 const Host& host);

} // namespace cordon
