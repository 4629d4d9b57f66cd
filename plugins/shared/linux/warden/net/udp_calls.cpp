// The part of SocketCalls that is about UDP with no network namespace: see loopback_udp.hpp.
#include "linux/warden/net/outgoing_message.hpp"
#include "linux/warden/net/socket_calls.hpp"

namespace cordon::sandbox {

bool SocketCalls::is_hosts_udp(const Fd& socket) const {
    return !files_.orders.has_namespaces && socket && LoopbackUdp::is_udp(socket);
}

Reply SocketCalls::use_live_udp(const Call& call, const Fd& socket, const Waits::Attempt& use) {
    if (shared_.udp.is_live(socket)) return use(socket);
    const Fd live = shared_.udp.make_live(socket);
    Reply reply = use(live);
    if (reply.value >= 0) shared_.datagrams.install(call, live);
    return reply;
}

Reply SocketCalls::bind_udp(const Call& call, const Fd& socket, const SocketAddress& address) {
    const auto endpoint = address.endpoint();
    if (!endpoint) return Reply::failure(EINVAL);
    // Sharing a port would take datagrams away from one of the host's programs.
    if (shared_.udp.owner_of_port(endpoint->port) == LoopbackUdp::Owner::other)
        return Reply::failure(EADDRINUSE);
    const auto bind = [&](const Fd& held) {
        return Reply::of(::bind(held.get(), address.get(), address.size));
    };
    if (Caller::can_borrow()) return use_live_udp(call, socket, bind);
    // The broker cannot send for the command here. Gradle, for one, needs only to bind.
    launcher_.send(message::ClosedFeature{message::ClosedFeature::Feature::udp, call.command()});
    return bind(socket);
}

Reply SocketCalls::connect_udp(const Call& call, const Fd& socket, const SocketAddress& address) {
    const auto connect = [&](const Fd& held) {
        return Reply::of(::connect(held.get(), address.get(), address.size));
    };
    if (address.family() == AF_UNSPEC) return connect(socket);
    if (shared_.udp.owner_of(address) == LoopbackUdp::Owner::this_run)
        return use_live_udp(call, socket, connect);
    constexpr std::uint16_t dns_port = 53;
    if (address.endpoint().value_or(Endpoint{}).port != dns_port)
        return Reply::failure(ENETUNREACH);
    // Whichever server a resolver asks, the gateway answers.
    auto [inside, outside] = Channel::make_pair();
    ::fcntl(inside.get(), F_SETFL, ::fcntl(socket.get(), F_GETFL));
    launcher_.send(message::ServeDns{message::lend(outside)});
    replace_first_argument(call, inside);
    return {};
}

Reply SocketCalls::send_udp(const Call& call, const Fd& socket) {
    OutgoingMessage message(call);
    message.read_content();
    // They could name another interface, or a route.
    message.drop_control();
    if (!message.destination) return message.send(socket);
    switch (shared_.udp.owner_of(*message.destination)) {
    case LoopbackUdp::Owner::this_run:
        return use_live_udp(call, socket, [&](const Fd& held) { return message.send(held); });
    case LoopbackUdp::Owner::nobody: return message.pretend_sent();
    case LoopbackUdp::Owner::other: break;
    }
    return Reply::failure(ENETUNREACH);
}

} // namespace cordon::sandbox
