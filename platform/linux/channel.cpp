#include "platform/linux/channel.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstring>

namespace cordon::posix {
namespace {

constexpr std::size_t most_descriptors = 64;

struct alignas(cmsghdr) Control {
    std::array<char, CMSG_SPACE(sizeof(int) * most_descriptors)> bytes{};
};

} // namespace

std::pair<Fd, Fd> PacketSocket::make_pair() {
    std::array<int, 2> ends{};
    checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
            "make a socket pair");
    return {Fd(ends[0]), Fd(ends[1])};
}

void PacketSocket::send_packet(Packet& packet, int flags) const {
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

std::optional<Packet> PacketSocket::receive_packet() const {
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

void PacketSocket::drain() const {
    while (receive_packet()) {
    }
}

Fd make_attachment(std::string_view bytes) {
    Fd file(checked(::memfd_create("attachment", MFD_CLOEXEC), "make a buffer"));
    if (!write_all(file.get(), bytes)) throw Error("cannot fill a buffer: " + error_text());
    return file;
}

std::string read_attachment(const Descriptor& attachment, std::size_t limit) {
    // Only a file in memory has seals, and only such a file can keep no reader waiting.
    struct stat status{};
    if (::fcntl(attachment.get(), F_GET_SEALS) < 0 || ::fstat(attachment.get(), &status) != 0)
        throw Error("a message lacks its attachment");
    if (static_cast<std::size_t>(status.st_size) > limit) throw Error("a message is too large");
    std::string bytes(static_cast<std::size_t>(status.st_size), '\0');
    if (::pread(attachment.get(), bytes.data(), bytes.size(), 0) != status.st_size)
        throw Error("a message was cut short");
    return bytes;
}

} // namespace cordon::posix
