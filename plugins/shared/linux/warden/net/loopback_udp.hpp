#pragma once

#include "linux/common/locked.hpp"
#include "linux/common/sockets.hpp"
#include "linux/warden/file_id.hpp"

#include <set>

namespace cordon::sandbox {

/// UDP among the run's own processes, where there is no network namespace to keep it there.
///
/// The command gets a mute socket, on which the kernel sends nothing. The broker sends for it, to
/// the run's own ports, through a twin that shares its address for a moment. A connected socket is
/// written to with no call that the broker sees, so there a live one takes the mute one's place,
/// and the broker then does all of the run's sending: see datagram_sockets.hpp. All of them are
/// tied to the loopback interface, and hear only each other.
class LoopbackUdp {
public:
    static constexpr std::uint16_t dns_port = 53;

    static bool is_udp(const Fd& socket);
    static Fd make_mute(int family, int type);
    /// One that can send, at the address of `mute`, which is given a port if it has none.
    Fd make_twin(const Fd& mute);
    /// Hold this from before a port's owner is asked for, until its twin is closed or live. A twin
    /// could otherwise take the answer that is meant for the mute socket.
    [[nodiscard]] std::unique_lock<std::mutex> take_turn() { return std::unique_lock(turn_); }

    void note_bound(const Fd& socket) { bound_.lock()->insert(FileId::of(socket.get()).inode); }
    void note_live(const Fd& twin);
    [[nodiscard]] bool is_live(const Fd& socket);

    enum class Owner { this_run, nobody, other };
    [[nodiscard]] Owner owner_of_port(std::uint16_t port);
    /// `other` for any address but localhost's.
    [[nodiscard]] Owner owner_of(const SocketAddress& destination);

private:
    std::mutex turn_;
    Locked<std::set<std::uint64_t>> bound_; ///< By inode, like the next.
    Locked<std::set<std::uint64_t>> live_;
};

} // namespace cordon::sandbox
