#pragma once

#include "gateway/core.hpp"

namespace cordon::net {

/// Listens on the host's loopback, for backends that cannot redirect connections.
Gateway::Proxy start_proxy_server(Core& core);

} // namespace cordon::net
