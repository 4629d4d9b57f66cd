#pragma once

#include "gateway/core.hpp"

namespace cordon::net {

struct Dialled {
    int result = CORDON_UNREACHABLE;
    std::string problem; ///< For the client, where its protocol has room for it.
    Access access;       ///< With the address that was judged and dialled.
    std::optional<Socket> server;
    /// Set when `server` is the upstream proxy itself, and expects plain HTTP requests.
    const UpstreamProxy* plain_proxy = nullptr;
};

/// What a command means by connecting to `address`.
Access destination_of(Core& core, const Address& address, std::uint16_t port);

/// Judges the host as written, resolves it once, judges each address, and dials only those that
/// pass. Refusals and failures go to the listener.
Task<Dialled> dial(Core& core, Access access);

} // namespace cordon::net
