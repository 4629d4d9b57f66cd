#include "linux/warden/net/loopback_udp.hpp"

#include "linux/warden/net/datagram_sockets.hpp"
#include "linux/warden/net/servers.hpp"

#include <linux/filter.h>
#include <netinet/in.h>

#include <charconv>

namespace cordon::sandbox {
namespace {

/// No program of the host's sends with this hop limit, so it tells the sandbox's datagrams apart.
constexpr int own_hop_limit = 213;

void hear_only_own_datagrams(const Fd& socket) {
    constexpr auto header = static_cast<unsigned>(SKF_NET_OFF);
    constexpr unsigned version_bits = 0xF0;
    constexpr unsigned version_4 = 0x40;
    auto steps = std::to_array<sock_filter>({
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, header),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, version_bits),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, version_4, 0, 2),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, header + 8), // IPv4's time to live.
        BPF_STMT(BPF_JMP | BPF_JA, 1),
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, header + 7), // IPv6's hop limit.
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, own_hop_limit, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    });
    const sock_fprog program{steps.size(), steps.data()};
    or_fail(::setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program));
    if (!set_socket_option(socket.get(), SOL_SOCKET, SO_LOCK_FILTER, 1)) throw Failure{errno};
}

Fd make_udp(int family, int type) {
    Fd socket(or_fail(::socket(family, type | SOCK_CLOEXEC, 0)));
    tie_to_loopback(socket);
    hear_only_own_datagrams(socket);
    return socket;
}

/// The inodes of the sockets that are bound to `port`.
std::vector<std::uint64_t> udp_sockets_on(std::uint16_t port) {
    const std::string table =
        posix::read_file("/proc/net/udp") + posix::read_file("/proc/net/udp6");
    if (table.empty()) throw Failure{EACCES};
    std::vector<std::uint64_t> inodes;
    for (const std::string_view row : split(table, "\n")) {
        // The second field is ADDRESS:PORT in hexadecimal, and the tenth is the inode.
        const auto fields = split(row, " ");
        if (fields.size() < 10) continue;
        const std::string_view digits = fields[1].substr(fields[1].find(':') + 1);
        std::uint16_t bound = 0;
        std::from_chars(digits.begin(), digits.end(), bound, 16);
        if (bound == port) inodes.push_back(parse_number<std::uint64_t>(fields[9]).value_or(0));
    }
    return inodes;
}

} // namespace

bool LoopbackUdp::is_udp(const Fd& socket) {
    return socket_option(socket.get(), SOL_SOCKET, SO_PROTOCOL) == IPPROTO_UDP;
}

Fd LoopbackUdp::make_mute(int family, int type) {
    Fd socket = make_udp(family, type);
    // It answers ENOTCONN, and holds all the same. Nothing can take it back.
    if (::shutdown(socket.get(), SHUT_WR) != 0 && errno != ENOTCONN) throw Failure{errno};
    return socket;
}

Fd LoopbackUdp::make_twin(const Fd& mute) {
    ensure_port(mute);
    note_bound(mute);
    Fd twin = make_udp(socket_option(mute.get(), SOL_SOCKET, SO_DOMAIN), SOCK_DGRAM);
    copy_socket_settings(mute, twin);
    for (const auto& [level, option] :
         std::to_array<std::pair<int, int>>({{SOL_SOCKET, SO_REUSEADDR},
                                             {SOL_SOCKET, SO_REUSEPORT},
                                             {SOL_SOCKET, SO_BROADCAST},
                                             {IPPROTO_IP, IP_PKTINFO},
                                             {IPPROTO_IPV6, IPV6_V6ONLY},
                                             {IPPROTO_IPV6, IPV6_RECVPKTINFO}})) {
        if (const int value = socket_option(mute.get(), level, option); value >= 0)
            set_socket_option(twin.get(), level, option, value);
    }
    set_socket_option(twin.get(), IPPROTO_IP, IP_TTL, own_hop_limit);
    set_socket_option(twin.get(), IPPROTO_IPV6, IPV6_UNICAST_HOPS, own_hop_limit);

    const int was_shared = socket_option(mute.get(), SOL_SOCKET, SO_REUSEADDR);
    const auto share = [&](int value) {
        for (const int socket : {mute.get(), twin.get()})
            set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, value);
    };
    const SocketAddress address = SocketAddress::local_to(mute.get());
    share(1);
    const int error = ::bind(twin.get(), address.get(), address.size) == 0 ? 0 : errno;
    share(was_shared);
    if (error != 0) throw Failure{error};
    return twin;
}

void LoopbackUdp::note_live(const Fd& twin) {
    note_bound(twin);
    live_.lock()->insert(FileId::of(twin.get()).inode);
}

bool LoopbackUdp::is_live(const Fd& socket) {
    return is_udp(socket) && live_.lock()->contains(FileId::of(socket.get()).inode);
}

LoopbackUdp::Owner LoopbackUdp::owner_of_port(std::uint16_t port) {
    const std::vector<std::uint64_t> inodes = udp_sockets_on(port);
    if (port == 0 || inodes.empty()) return Owner::nobody;
    const auto own = bound_.lock();
    return std::ranges::all_of(inodes, [&](std::uint64_t inode) { return own->contains(inode); })
               ? Owner::this_run
               : Owner::other;
}

LoopbackUdp::Owner LoopbackUdp::owner_of(const SocketAddress& destination) {
    const auto endpoint = destination.endpoint();
    // Docker passes what is sent to port 53 of a loopback address on to the real resolver.
    constexpr std::array own_addresses{loopback_v4, loopback_v6, Address::v4(0, 0, 0, 0),
                                       Address{}};
    const bool is_local = endpoint && endpoint->port != dns_port &&
                          std::ranges::contains(own_addresses, endpoint->address);
    return is_local ? owner_of_port(endpoint->port) : Owner::other;
}

} // namespace cordon::sandbox
