#include "linux/warden/net/socket_calls.hpp"

#include "cordon/plugin/extensions.h"
#include "linux/common/kernel.hpp"

#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/time.h>

namespace cordon::sandbox {
namespace {

constexpr int type_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

bool is_inet(int family) { return family == AF_INET || family == AF_INET6; }
bool is_datagram(int type) {
    return (type & ~type_flags) == SOCK_DGRAM || (type & ~type_flags) == SOCK_RAW;
}

/// See datagram_sockets.hpp.
int as_sequenced(int type) { return SOCK_SEQPACKET | (type & type_flags); }

SocketAddress read_address(const Call& call) {
    SocketAddress address;
    if (static_cast<unsigned>(call.integer(2)) > address.size) throw Failure{EINVAL};
    address.size = static_cast<socklen_t>(call.integer(2));
    call.read(1, address.get(), address.size);
    return address;
}

bool is_unconnected(const Fd& socket) {
    std::uint8_t state = 0;
    socklen_t size = sizeof state;
    return ::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &state, &size) == 0 &&
           state == TCP_CLOSE;
}

} // namespace

/// A run that never uses the network pays nothing for it.
void SocketCalls::open_network(const Call& call) {
    const auto opened = shared_.gateway.lock();
    if (*opened) return;
    const Fd landing = listen_on(SocketAddress({loopback_v4, 0}));
    if (!landing) return;
    // Pacing, as BBR does, only costs time on a hop that never leaves the machine.
    constexpr std::string_view unpaced = "reno";
    ::setsockopt(landing.get(), IPPROTO_TCP, TCP_CONGESTION, unpaced.data(), unpaced.size());
    const Fd network_namespace(or_fail(::open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)));
    const std::uint16_t port =
        SocketAddress::local_to(landing.get()).endpoint().value_or(Endpoint{}).port;
    Fd gateway = launcher_.descriptor_from(
        message::OpenNetwork{message::Descriptor::lent(call.listener()), message::lend(landing),
                             port, message::lend(network_namespace)});
    if (!gateway) throw Failure{EMFILE};
    *opened = std::make_shared<NetworkState::Gateway>(
        NetworkState::Gateway{Channel(std::move(gateway)), port});
}

Reply SocketCalls::socket(const Call& call) {
    const int family = call.integer(0);
    const int type = call.integer(1);
    const int protocol = call.integer(2);
    if (family == AF_UNIX && protocol == CORDON_NESTING_PROTOCOL) return make_nesting_socket(call);
    if (family == AF_UNIX) {
        if (!is_datagram(type) || files_.orders.landlock_abi >= kernel::abi_unix_paths)
            return source_.create(call, family, type, protocol);
        Fd stand_in(or_fail(::socket(family, as_sequenced(type) | SOCK_CLOEXEC, protocol)));
        shared_.datagrams.note_stand_in(stand_in);
        return source_.give(call, std::move(stand_in), type);
    }
    if (!is_inet(family) && !(family == AF_NETLINK && protocol == NETLINK_ROUTE))
        return Reply::failure(EAFNOSUPPORT);
    open_network(call);
    const int kind = type & ~type_flags;
    const bool is_udp = kind == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP);
    const bool is_tcp = kind == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP);
    if (is_inet(family) && !is_udp && !is_tcp)
        return Reply::failure(kind == SOCK_RAW ? EPERM : EPROTONOSUPPORT);
    if (is_inet(family) && is_udp && !files_.orders.has_namespaces)
        return source_.give(call, LoopbackUdp::make_mute(family, type), type);
    return source_.create(call, family, type, protocol);
}

Reply SocketCalls::make_nesting_socket(const Call& call) {
    // What comes of it is a step of its own, or the border between two of an agent's tool calls.
    files_.shared.steps.divide(call.command());
    auto [inside, outside] = Channel::make_pair();
    launcher_.send(message::ServeNested{message::lend(outside), call.command()});
    return Reply::opened(std::move(inside), call.integer(1));
}

Reply SocketCalls::socket_pair(const Call& call) {
    if (files_.orders.landlock_abi >= kernel::abi_unix_paths) return Reply::proceed();
    std::array<int, 2> ends{};
    or_fail(::socketpair(AF_UNIX, as_sequenced(call.integer(1)) | SOCK_CLOEXEC, 0, ends.data()));
    const std::array owned{Fd(ends[0]), Fd(ends[1])};
    std::ranges::transform(owned, ends.begin(), [&](const Fd& end) {
        return static_cast<int>(or_fail(call.give(end, call.integer(1))));
    });
    call.write(3, ends.data(), sizeof ends);
    return {};
}

Fd SocketCalls::take_socket(const Call& call, int error_if_in_use) {
    Fd socket = source_.take(call, call.integer(0));
    if (!socket) throw Failure{error_if_in_use};
    // A socket that came in as a stream lives in the host's network.
    if (files_.shared.streams.include(FileId::of(socket.get()))) throw Failure{EACCES};
    return socket;
}

Reply SocketCalls::bind(const Call& call) {
    const SocketAddress address = read_address(call);
    Fd socket = take_socket(call, EINVAL);
    if (is_hosts_udp(socket)) return bind_udp(socket, address);
    socket = made_real(call, std::move(socket));
    const std::string name = address.unix_name();
    if (family_of(socket) == AF_UNIX && !name.empty() && name[0] != '\0')
        return files_.claims.run([&] { return bind_path(call, socket, address); });

    // The host's datagrams would arrive with no accept() to keep them out.
    if (address.is_abstract() && !files_.orders.has_namespaces &&
        socket_option(socket.get(), SOL_SOCKET, SO_TYPE) == SOCK_DGRAM)
        return Reply::failure(EACCES);
    int result = ::bind(socket.get(), address.get(), address.size);
    if (result != 0 && errno == EADDRINUSE) {
        // The broker may be all that still holds the socket which has the address.
        files_.shared.waits.end_abandoned();
        source_.sweep();
        result = ::bind(socket.get(), address.get(), address.size);
    }
    if (result == 0 && address.family() == AF_UNIX) servers_.note_unix(socket, {});
    return Reply::of(result);
}

Reply SocketCalls::listen(const Call& call) {
    const Fd socket = take_socket(call, 0);
    const int family = family_of(socket);
    if (is_inet(family) && socket_option(socket.get(), SOL_SOCKET, SO_TYPE) == SOCK_STREAM) {
        const std::uint16_t port = ensure_port(socket);
        const Decision decision = files_.judge.evaluator().decide({Action::listen, "", port});
        const bool is_published = decision.allowed();
        // Tests take whichever port is free, and those lie above.
        constexpr std::uint16_t first_free_port = 32768;
        if (!is_published && !decision.is_closed() && port < first_free_port)
            files_.judge.tell(message::Remark::Kind::unpublished_port, port);
        servers_.confine_listener(socket, is_published);
        or_fail(::listen(socket.get(), call.integer(1)));
        if (is_published && files_.orders.has_namespaces) {
            if (const int error = launcher_.error_from(message::Publish{port})) {
                ::shutdown(socket.get(), SHUT_RDWR);
                return Reply::failure(error);
            }
        }
    } else {
        or_fail(::listen(socket.get(), call.integer(1)));
    }
    // Without a namespace, accept() comes here too, and needs the socket again.
    if (files_.orders.has_namespaces) source_.let_go(socket);
    return {};
}

/// Without a namespace, the host's programs can connect to any server inside. Unless its port is
/// published, the command never sees them.
Reply SocketCalls::accept(const Call& call, int flags) {
    Fd server = take_socket(call, EINVAL);
    const bool wants_peer = call.argument(1) != 0;
    const socklen_t room = wants_peer ? call.object<socklen_t>(2) : 0;
    // Found out later, this would cost the client its connection.
    if (!call.caller().has_room_for_descriptor()) return Reply::failure(EMFILE);
    return wait_on(
        call, std::move(server), Waits::Expected::lasting, SO_RCVTIMEO, [&](const Fd& held) {
            for (;;) {
                SocketAddress peer;
                Fd client(::accept4(held.get(), peer.get(), &peer.size, flags | SOCK_CLOEXEC));
                if (client && !servers_.lets_in(held, client, peer)) continue;
                if (client && wants_peer) {
                    call.write(1, peer.get(), std::min(room, peer.size));
                    call.write(2, &peer.size, sizeof peer.size);
                }
                return Reply::opened(std::move(client), flags);
            }
        });
}

Reply SocketCalls::connect(const Call& call) {
    const SocketAddress address = read_address(call);
    const auto endpoint = address.endpoint();
    const bool may_be_dns = endpoint && endpoint->port == 53 && !files_.orders.has_namespaces;
    Fd socket = take_socket(call, may_be_dns ? 0 : EISCONN);
    if (is_hosts_udp(socket)) return connect_udp(call, socket, address);
    const int family = family_of(socket);
    if (family == AF_UNIX && endpoint) return Reply::failure(may_be_dns ? 0 : ENETUNREACH);
    if (family == AF_UNIX && address.family() == AF_UNIX) {
        const Destination judged = judge_unix(call, address);
        return connect_now(call, made_real(call, std::move(socket)), judged.address);
    }
    if (address.family() == AF_UNSPEC || !is_inet(family) ||
        socket_option(socket.get(), SOL_SOCKET, SO_TYPE) != SOCK_STREAM) {
        return Reply::of(::connect(socket.get(), address.get(), address.size));
    }
    if (!endpoint || address.family() != family) return Reply::failure(EAFNOSUPPORT);
    const auto gateway = *shared_.gateway.lock();
    if (!gateway) return Reply::failure(ENETUNREACH);

    // Calling again is how some programs ask whether the first call is done.
    if (!is_unconnected(socket))
        return connect_now(call, std::move(socket),
                           SocketAddress({loopback_v4, gateway->landing_port}, family));
    // The kernel would send a wildcard to wherever the socket is bound, so this is what is dialled.
    const Endpoint judged{effective_address(endpoint->address), endpoint->port};
    if (is_loopback(judged.address)) source_.sweep(); // A closed server must not answer.
    const Servers::Owner owner =
        judged.port == gateway->landing_port ? Servers::Owner::other : servers_.owner_of(*endpoint);
    if (owner == Servers::Owner::this_run) {
        servers_.mark(socket);
        return connect_now(call, std::move(socket), SocketAddress(judged, family));
    }
    // With namespaces, the servers of the whole session count as this run's.
    if (owner == Servers::Owner::other && !files_.orders.has_namespaces &&
        is_loopback(judged.address) &&
        shared_.beneath.admit(socket, endpoint->address, endpoint->port))
        return connect_now(call, std::move(socket), SocketAddress(judged, family));
    gateway->connects.send(message::Connect{call.id(), endpoint->address, endpoint->port,
                                            owner == Servers::Owner::nobody, message::lend(socket),
                                            call.command()});
    source_.let_go(socket);
    return Reply::elsewhere();
}

Reply SocketCalls::connect_now(const Call& call, Fd socket, const SocketAddress& address) {
    source_.let_go(socket);
    return wait_on(call, std::move(socket), Waits::Expected::brief, SO_SNDTIMEO,
                   [&](const Fd& held) {
                       return Reply::of(::connect(held.get(), address.get(), address.size));
                   });
}

Reply SocketCalls::wait_on(const Call& call, Fd socket, Waits::Expected expected,
                           int time_out_option, const Waits::Attempt& attempt) {
    if (!is_blocking(socket.get())) return attempt(socket);
    timeval time_out{};
    socklen_t size = sizeof time_out;
    ::getsockopt(socket.get(), SOL_SOCKET, time_out_option, &time_out, &size);
    Reply reply = files_.shared.waits.run(call, expected, std::move(socket), attempt);
    // The kernel never restarts a wait that has a time-out.
    const bool fails = timerisset(&time_out) && reply.is_failure(kernel::restart_if_handler_asks);
    return fails ? Reply::failure(EINTR) : std::move(reply);
}

} // namespace cordon::sandbox
