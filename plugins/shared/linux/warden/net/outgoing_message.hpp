#pragma once

#include "linux/common/sockets.hpp"
#include "linux/warden/call.hpp"

namespace cordon::sandbox {

/// The broker's own copy of what a `sendto` or `sendmsg` would send, or the first message of a
/// `sendmmsg`.
class OutgoingMessage {
public:
    /// Reads no more than the destination.
    explicit OutgoingMessage(const Call& call);

    static int flags_of(const Call& call);
    /// Reads the rest, and takes copies of the descriptors that go with it.
    void read_content();
    /// Ends as the caller's own call would.
    [[nodiscard]] Reply send(const Fd& socket);
    /// For a datagram that nobody would receive.
    [[nodiscard]] Reply pretend_sent() const { return report_sent(bytes_.size()); }
    void drop_control() { control_.clear(); }
    [[nodiscard]] const std::vector<Fd>& passed() const { return passed_; }

    std::optional<SocketAddress> destination;

private:
    void read_control();
    [[nodiscard]] Reply report_sent(std::size_t bytes) const;

    const Call& call_;
    msghdr remote_{}; ///< Its pointers are into the caller's memory.
    std::string bytes_;
    std::string control_;
    std::vector<Fd> passed_;
};

} // namespace cordon::sandbox
