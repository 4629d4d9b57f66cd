#pragma once

#include "linux/common/locked.hpp"
#include "linux/common/sockets.hpp"

#include <set>

namespace cordon::sandbox {

/// UDP among the run's own processes, where there is no network namespace to keep it there.
///
/// The command first gets a mute socket, on which the kernel sends nothing. When it binds that, or
/// names a port of its own, a live one takes its place, and from then on the broker does all of the
/// run's sending: see datagram_sockets.hpp. Both kinds are tied to the loopback interface, and hear
/// only the datagrams of such sockets.
class LoopbackUdp {
public:
    static bool is_udp(const Fd& socket);
    static Fd make_mute(int family, int type);
    /// With the settings that the command has given `mute`.
    Fd make_live(const Fd& mute);
    [[nodiscard]] bool is_live(const Fd& socket);

    enum class Owner { this_run, nobody, other };
    [[nodiscard]] Owner owner_of_port(std::uint16_t port);
    /// `other` for any address but the loopback's.
    [[nodiscard]] Owner owner_of(const SocketAddress& destination);

private:
    Locked<std::set<std::uint64_t>> live_; ///< By inode.
};

} // namespace cordon::sandbox
