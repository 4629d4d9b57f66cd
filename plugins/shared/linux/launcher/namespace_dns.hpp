#pragma once

#include "platform/posix/fd.hpp"

#include <vector>

namespace cordon::sandbox {

/// Gives a sandbox's network namespace the addresses of the host's name servers, and returns a
/// socket on port 53 of each. Resolvers inside then need no settings of their own.
std::vector<posix::Fd> open_namespace_dns(const posix::Fd& network_namespace);

} // namespace cordon::sandbox
