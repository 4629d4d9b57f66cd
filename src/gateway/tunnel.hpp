#pragma once

#include "gateway/dialer.hpp"

namespace cordon::net {

struct ClientSide {
    Socket socket;
    std::string already_read = {};
    std::string proxied_authority = {}; ///< Set when the client sends plain HTTP as to a proxy.
};

/// Carries a judged connection both ways, checking the hosts that the client names inside it.
void start_tunnel(Core& core, ClientSide client, Dialled dialled);

/// Carries bytes both ways, and checks nothing.
void start_relay(Core& core, Socket inside, Socket outside);

} // namespace cordon::net
