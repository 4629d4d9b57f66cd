#pragma once

#include "linux/warden/files/file_context.hpp"
#include "linux/warden/live/beneath.hpp"
#include "linux/warden/net/datagram_sockets.hpp"
#include "linux/warden/net/loopback_udp.hpp"
#include "linux/warden/net/servers.hpp"
#include "linux/warden/net/socket_source.hpp"

namespace cordon::sandbox {

inline int family_of(const Fd& socket) {
    return static_cast<int>(or_fail(socket_option(socket.get(), SOL_SOCKET, SO_DOMAIN)));
}

/// What all of a run's workers share, for its socket calls.
struct NetworkState {
    struct Gateway {
        Channel connects;
        std::uint16_t landing_port;
    };

    Servers servers;
    SandboxesBeneath beneath;
    SocketSource source = {};
    DatagramSockets datagrams = {};
    LoopbackUdp udp = {};
    Locked<std::shared_ptr<const Gateway>> gateway = {}; ///< Unset until it is first needed.
};

/// Makes, binds and connects sockets for the command. A connection that leaves the sandbox goes to
/// the launcher, which asks the gateway.
class SocketCalls {
public:
    SocketCalls(FileContext& files, NetworkState& shared)
        : files_(files), launcher_(files.shared.launcher), shared_(shared),
          servers_(shared.servers), source_(shared.source) {}

    Reply socket(const Call& call);
    Reply socket_pair(const Call& call);
    Reply bind(const Call& call);
    Reply listen(const Call& call);
    Reply accept(const Call& call, int flags);
    Reply connect(const Call& call);
    /// Only where the kernel does not keep datagrams in: see datagram_sockets.hpp.
    Reply send(const Call& call, Tracer& tracer);

private:
    /// A Unix socket that has been judged. `file` must stay open for as long as `address` is used.
    struct Destination {
        SocketAddress address;
        Fd file = {};
    };

    Destination judge_unix(const Call& call, const SocketAddress& address);
    /// Returns `socket`, or if that is a stand-in, the real one that has taken its place.
    Fd made_real(const Call& call, Fd socket);
    Fd take_socket(const Call& call, int error_if_in_use);
    void open_network(const Call& call);
    Reply make_nesting_socket(const Call& call);
    Reply bind_path(const Call& call, const Fd& socket, const SocketAddress& address);
    Reply connect_now(const Call& call, Fd socket, const SocketAddress& address);
    Reply wait_on(const Call& call, Fd socket, Waits::Expected expected, int time_out_option,
                  const Waits::Attempt& attempt);

    [[nodiscard]] bool is_hosts_udp(const Fd& socket) const;
    Reply bind_udp(const Fd& socket, const SocketAddress& address);
    Reply connect_udp(const Call& call, const Fd& socket, const SocketAddress& address);
    Reply send_udp(const Call& call, const Fd& socket);

    FileContext& files_;
    const Channel& launcher_;
    NetworkState& shared_;
    Servers& servers_;
    SocketSource& source_;
};

} // namespace cordon::sandbox
