// The part of SocketCalls that is about UDP with no network namespace: see loopback_udp.hpp.
#include "linux/warden/net/outgoing_message.hpp"
#include "linux/warden/net/socket_calls.hpp"

namespace cordon::sandbox {

bool SocketCalls::is_hosts_udp(const Fd& socket) const {
    return !files_.orders.has_namespaces && socket && LoopbackUdp::is_udp(socket);
}

Reply SocketCalls::bind_udp(const Fd& socket, const SocketAddress& address) {
    const auto endpoint = address.endpoint();
    if (!endpoint) return Reply::failure(EINVAL);
    if (endpoint->port != 0) source_.sweep(); // A closed socket must not keep its port.
    const auto turn = shared_.udp.take_turn();
    // Sharing a port would take datagrams away from one of the host's programs.
    if (shared_.udp.owner_of_port(endpoint->port) == LoopbackUdp::Owner::other)
        return Reply::failure(EADDRINUSE);
    shared_.udp.note_bound(socket);
    return Reply::of(::bind(socket.get(), address.get(), address.size));
}

Reply SocketCalls::connect_udp(const Call& call, const Fd& socket, const SocketAddress& address) {
    const auto turn = shared_.udp.take_turn();
    const bool is_to_own = shared_.udp.owner_of(address) == LoopbackUdp::Owner::this_run;
    if (address.family() == AF_UNSPEC)
        return Reply::failure(shared_.udp.is_live(socket) ? EACCES : 0);
    if (is_to_own && shared_.udp.is_live(socket))
        return Reply::of(::connect(socket.get(), address.get(), address.size));
    if (is_to_own && !Caller::can_borrow()) {
        launcher_.send(
            message::ClosedFeature{message::ClosedFeature::Feature::udp, call.command()});
        return Reply::failure(EACCES);
    }
    if (is_to_own) {
        const Fd twin = shared_.udp.make_twin(socket);
        or_fail(::connect(twin.get(), address.get(), address.size));
        shared_.udp.note_live(twin);
        shared_.datagrams.install(call, twin);
        return {};
    }
    if (address.endpoint().value_or(Endpoint{}).port != LoopbackUdp::dns_port)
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
    const auto turn = shared_.udp.take_turn();
    switch (shared_.udp.owner_of(*message.destination)) {
    case LoopbackUdp::Owner::this_run: {
        if (shared_.udp.is_live(socket)) return message.send(socket);
        const Fd twin = shared_.udp.make_twin(socket);
        // With a peer that never speaks, it cannot take a datagram for its own port.
        constexpr std::uint16_t discard_port = 9;
        const SocketAddress silent(
            {message.destination->endpoint().value_or(Endpoint{}).address, discard_port},
            message.destination->family());
        or_fail(::connect(twin.get(), silent.get(), silent.size));
        return message.send(twin);
    }
    case LoopbackUdp::Owner::nobody: return message.pretend_sent();
    case LoopbackUdp::Owner::other: break;
    }
    return Reply::failure(ENETUNREACH);
}

} // namespace cordon::sandbox
