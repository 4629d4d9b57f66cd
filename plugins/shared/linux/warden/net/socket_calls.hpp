#pragma once

#include "linux/warden/files/file_context.hpp"
#include "linux/warden/net/servers.hpp"
#include "linux/warden/net/socket_source.hpp"

namespace cordon::sandbox {

/// Makes, binds and connects sockets for the command. A connection that leaves the sandbox goes to
/// the launcher, which asks the gateway.
class SocketCalls {
public:
    SocketCalls(FileContext& files, const Channel& launcher, Servers& servers)
        : files_(files), launcher_(launcher), servers_(servers) {}

    Reply socket(const Call& call);
    Reply socket_pair(const Call& call);
    Reply bind(const Call& call);
    Reply listen(const Call& call);
    Reply accept(const Call& call, int flags);
    Reply connect(const Call& call);

private:
    Fd take_socket(const Call& call, int error_if_in_use);
    void open_network(const Call& call);
    Reply make_dns_only_socket(int type);
    Reply bind_path(const Call& call, const Fd& socket, const SocketAddress& address);
    Reply connect_unix(const Call& call, Fd socket, const SocketAddress& address);
    Reply connect_now(const Call& call, Fd socket, const SocketAddress& address, Fd file = {});

    FileContext& files_;
    const Channel& launcher_;
    Servers& servers_;
    SocketSource source_;
    std::uint16_t landing_port_ = 0;
    std::optional<Channel> gateway_; ///< Set together with the landing's port.
};

} // namespace cordon::sandbox
