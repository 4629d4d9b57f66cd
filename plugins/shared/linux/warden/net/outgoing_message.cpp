#include "linux/warden/net/outgoing_message.hpp"

#include <sys/syscall.h>

#include <climits>
#include <csignal>
#include <cstring>

namespace cordon::sandbox {
namespace {

/// More than a datagram can hold. A stream takes the rest in its next call.
constexpr std::size_t most_bytes = std::size_t{64} << 20U;
constexpr std::size_t most_control_bytes = std::size_t{128} << 10U;

std::uint64_t address_of(const void* remote) { return reinterpret_cast<std::uint64_t>(remote); }

} // namespace

int OutgoingMessage::flags_of(const Call& call) {
    return call.integer(call.number() == SYS_sendmsg ? 2 : 3);
}

OutgoingMessage::OutgoingMessage(const Call& call) : call_(call) {
    const bool is_plain = call.number() == SYS_sendto;
    if (!is_plain) remote_ = call.object<msghdr>(1);
    const std::uint64_t name = is_plain ? call.argument(4) : address_of(remote_.msg_name);
    const auto size = is_plain ? static_cast<socklen_t>(call.argument(5)) : remote_.msg_namelen;
    if (name == 0 || size == 0) return;
    if (size > sizeof(sockaddr_storage)) throw Failure{EINVAL};
    destination.emplace().size = size;
    call.caller().read(name, {reinterpret_cast<char*>(destination->get()), size});
}

void OutgoingMessage::read_content() {
    const auto append = [&](std::uint64_t address, std::size_t size) {
        const std::size_t start = bytes_.size();
        bytes_.resize(start + std::min(size, most_bytes - start));
        call_.caller().read(address, std::span(bytes_).subspan(start));
    };
    if (call_.number() == SYS_sendto) return append(call_.argument(1), call_.argument(2));
    if (remote_.msg_iovlen > IOV_MAX) throw Failure{EMSGSIZE};
    std::vector<iovec> parts(remote_.msg_iovlen);
    call_.caller().read(address_of(remote_.msg_iov),
                        {reinterpret_cast<char*>(parts.data()), parts.size() * sizeof(iovec)});
    for (const iovec& part : parts) append(address_of(part.iov_base), part.iov_len);
    read_control();
}

/// Only what has been looked at here is passed on, or a number could name one of the broker's own
/// descriptors.
void OutgoingMessage::read_control() {
    if (remote_.msg_controllen > most_control_bytes) throw Failure{ENOBUFS};
    std::string given(remote_.msg_controllen, '\0');
    call_.caller().read(address_of(remote_.msg_control), given);
    for (std::size_t at = 0; at + sizeof(cmsghdr) <= given.size();) {
        cmsghdr header{};
        std::memcpy(&header, given.data() + at, sizeof header);
        if (header.cmsg_len < sizeof header || header.cmsg_len > given.size() - at)
            throw Failure{EINVAL};
        std::string item = given.substr(at, header.cmsg_len);
        const auto replace_number = [&](std::size_t offset, auto replacement) {
            int number = 0;
            std::memcpy(&number, item.data() + offset, sizeof number);
            number = replacement(number);
            std::memcpy(item.data() + offset, &number, sizeof number);
        };
        const int type = header.cmsg_level == SOL_SOCKET ? header.cmsg_type : 0;
        for (std::size_t offset = sizeof header;
             type == SCM_RIGHTS && offset + sizeof(int) <= item.size(); offset += sizeof(int))
            replace_number(offset, [&](int fd) {
                return passed_.emplace_back(call_.caller().borrow(fd)).get();
            });
        if (type == SCM_CREDENTIALS && item.size() == CMSG_LEN(sizeof(ucred)))
            replace_number(sizeof header,
                           [&](pid_t pid) { return pid == call_.process() ? ::getpid() : pid; });
        item.resize(CMSG_ALIGN(header.cmsg_len));
        control_ += item;
        at += item.size();
    }
}

Reply OutgoingMessage::send(const Fd& socket) {
    if (!call_.is_waiting()) return Reply::failure(EINTR);
    iovec bytes{bytes_.data(), bytes_.size()};
    const msghdr message{destination ? destination->get() : nullptr,
                         destination ? destination->size : 0,
                         &bytes,
                         1,
                         control_.data(),
                         control_.size(),
                         0};
    const int flags = flags_of(call_);
    Reply reply =
        Reply::of(::sendmsg(socket.get(), &message, (flags | MSG_NOSIGNAL) & ~MSG_ZEROCOPY));
    if (reply.is_failure(EPIPE) && (flags & MSG_NOSIGNAL) == 0 &&
        socket_option(socket.get(), SOL_SOCKET, SO_TYPE) == SOCK_STREAM)
        ::tgkill(call_.process(), call_.thread(), SIGPIPE);
    return reply.value < 0 ? std::move(reply) : report_sent(static_cast<std::size_t>(reply.value));
}

Reply OutgoingMessage::report_sent(std::size_t bytes) const {
    const auto sent = static_cast<unsigned>(bytes);
    if (call_.number() != SYS_sendmmsg) return Reply::of(sent);
    call_.caller().write(call_.argument(1) + offsetof(mmsghdr, msg_len),
                         {reinterpret_cast<const char*>(&sent), sizeof sent});
    return Reply::of(1);
}

} // namespace cordon::sandbox
