#pragma once

#include "gateway/core.hpp"

namespace cordon::net {

/// Answers the queries on a datagram socket with stand-in addresses. Only a name that the policy
/// allows is looked up outside; any other is refused at connect, where the port is known.
void start_dns_server(Core& core, cordon_socket socket);

} // namespace cordon::net
