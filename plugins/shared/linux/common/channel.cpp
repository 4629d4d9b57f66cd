#include "linux/common/channel.hpp"

#include <sys/socket.h>

#include <cstring>

namespace cordon::sandbox {
namespace {

constexpr std::size_t most_descriptors = 16;

struct alignas(cmsghdr) Control {
    std::array<char, CMSG_SPACE(sizeof(int) * most_descriptors)> bytes{};
};

} // namespace

std::pair<Fd, Fd> Channel::make_pair() {
    std::array<int, 2> ends{};
    checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
            "make a socket pair");
    return {Fd(ends[0]), Fd(ends[1])};
}

void Channel::send_packet(Packet& packet, int flags) const {
    if (packet.to_send.size() > most_descriptors || packet.bytes.size() > most_bytes)
        throw Error("a message is too large");
    iovec bytes{packet.bytes.data(), packet.bytes.size()};
    Control control;
    msghdr header{};
    header.msg_iov = &bytes;
    header.msg_iovlen = 1;
    if (const std::size_t size = sizeof(int) * packet.to_send.size(); size > 0) {
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(size);
        auto* rights = reinterpret_cast<cmsghdr*>(&control);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(size);
        std::memcpy(CMSG_DATA(rights), packet.to_send.data(), size);
    }
    // Descriptors in flight are limited, and the receiver is about to take some.
    while (::sendmsg(fd(), &header, flags | MSG_NOSIGNAL) < 0 &&
           (errno == EINTR || errno == ETOOMANYREFS))
        ::usleep(100);
}

std::optional<Packet> Channel::receive_packet() const {
    std::array<char, most_bytes> buffer; // NOLINT(*-member-init): recvmsg fills it.
    iovec bytes{buffer.data(), buffer.size()};
    Control control;
    msghdr header{};
    header.msg_iov = &bytes;
    header.msg_iovlen = 1;
    header.msg_control = &control;
    header.msg_controllen = sizeof control;
    ssize_t size = 0;
    // A peer that left with messages unread shows as one reset, ahead of what it had sent.
    while ((size = ::recvmsg(fd(), &header, MSG_CMSG_CLOEXEC)) < 0 &&
           (errno == EINTR || errno == ECONNRESET)) {
    }
    if (size <= 0) return std::nullopt;

    Packet packet;
    packet.bytes.assign(buffer.data(), static_cast<std::size_t>(size));
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
        std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        std::copy_n(CMSG_DATA(rights), numbers.size() * sizeof(int),
                    reinterpret_cast<unsigned char*>(numbers.data()));
        for (const int number : numbers) packet.received.emplace_back(number);
    }
    return packet;
}

void Channel::drain() const {
    while (receive_packet()) {
    }
}

} // namespace cordon::sandbox
