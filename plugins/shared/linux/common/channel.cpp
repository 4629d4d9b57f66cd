#include "linux/common/channel.hpp"

#include <sys/socket.h>

#include <cstring>

namespace cordon::sandbox {
namespace {

constexpr std::size_t most_descriptors = 8;
constexpr std::size_t most_text = 8192;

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

void Channel::send(const Heading& heading, std::string_view text,
                   const std::vector<int>& descriptors) const {
    std::array parts{iovec{const_cast<Heading*>(&heading), sizeof heading},
                     iovec{const_cast<char*>(text.data()), std::min(text.size(), most_text)}};
    Control control;
    msghdr packet{};
    packet.msg_iov = parts.data();
    packet.msg_iovlen = parts.size();
    if (descriptors.size() > most_descriptors) throw Error("too many descriptors for one message");
    if (const std::size_t size = sizeof(int) * descriptors.size(); size > 0) {
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(size);
        auto* rights = reinterpret_cast<cmsghdr*>(&control);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(size);
        std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
    }
    // Descriptors in flight are limited, and the receiver is about to take some.
    while (::sendmsg(fd(), &packet, MSG_NOSIGNAL) < 0 && (errno == EINTR || errno == ETOOMANYREFS))
        ::usleep(100);
}

std::optional<Message> Channel::receive() const {
    Heading heading;
    std::array<char, most_text> text; // NOLINT(*-member-init): recvmsg fills it.
    std::array parts{iovec{&heading, sizeof heading}, iovec{text.data(), text.size()}};
    Control control;
    msghdr packet{};
    packet.msg_iov = parts.data();
    packet.msg_iovlen = parts.size();
    packet.msg_control = &control;
    packet.msg_controllen = sizeof control;
    ssize_t size = 0;
    // A peer that left with messages unread shows as one reset, ahead of what it had sent.
    while ((size = ::recvmsg(fd(), &packet, MSG_CMSG_CLOEXEC)) < 0 &&
           (errno == EINTR || errno == ECONNRESET)) {
    }
    if (size < static_cast<ssize_t>(sizeof heading)) return std::nullopt;

    Message message{heading, {text.data(), static_cast<std::size_t>(size) - sizeof heading}, {}};
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet)) {
        std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
        std::copy_n(CMSG_DATA(rights), numbers.size() * sizeof(int),
                    reinterpret_cast<unsigned char*>(numbers.data()));
        for (const int number : numbers) message.descriptors.emplace_back(number);
    }
    return message;
}

std::optional<Message> Channel::exchange(const Heading& heading, std::string_view text,
                                         std::vector<int> descriptors) const {
    auto [ours, theirs] = make_pair();
    descriptors.push_back(theirs.get());
    send(heading, text, descriptors);
    theirs = Fd();
    return Channel(std::move(ours)).receive();
}

int Channel::ask(const Heading& heading, std::vector<int> descriptors) const {
    const auto reply = exchange(heading, {}, std::move(descriptors));
    return reply ? reply->number : EMFILE;
}

Fd Channel::fetch(const Heading& heading, std::string_view text,
                  std::vector<int> descriptors) const {
    auto reply = exchange(heading, text, std::move(descriptors));
    return reply && !reply->descriptors.empty() ? std::move(reply->descriptors[0]) : Fd();
}

void Channel::answer(const Message& question, int error, const Fd& result) {
    if (question.descriptors.empty()) return;
    Channel(question.descriptors.back().copy())
        .send({question.topic, error}, {}, result ? std::vector{result.get()} : std::vector<int>{});
}

} // namespace cordon::sandbox
