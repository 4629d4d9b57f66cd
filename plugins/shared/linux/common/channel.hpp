#pragma once

#include "linux/common/packet.hpp"

#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/core.hpp>

namespace cordon::sandbox {

using posix::checked;
using posix::Fd;

/// One end of a socket pair that carries the messages of messages.hpp. Any thread may send.
class Channel {
public:
    static constexpr std::size_t most_bytes = 1 << 16;

    explicit Channel(Fd socket) : socket_(std::move(socket)) {}
    static std::pair<Fd, Fd> make_pair();

    [[nodiscard]] int fd() const { return socket_.get(); }

    /// A message to a peer that has gone is dropped; receive() is where that shows.
    template <class Message>
    void send(const Message& message, int flags = 0) const {
        Packet packet;
        packet.write(tag_of<Message>());
        boost::pfr::for_each_field(message, [&](const auto& field) { packet.write(field); });
        send_packet(packet, flags);
    }

    /// `Expected` is a variant of the messages that may come now, and any other is an Error. Unset
    /// once the peer has gone.
    template <class Expected>
    [[nodiscard]] std::optional<Expected> receive() const {
        std::optional<Packet> packet = receive_packet();
        if (!packet) return std::nullopt;
        const auto tag = packet->next<std::uint8_t>();
        std::optional<Expected> received;
        using Kinds = boost::mp11::mp_transform<std::type_identity, Expected>;
        boost::mp11::mp_for_each<Kinds>([&]<class Message>(std::type_identity<Message> /*kind*/) {
            if (tag != tag_of<Message>()) return;
            Message message{};
            boost::pfr::for_each_field(message, [&](auto& field) { packet->read(field); });
            received.emplace(std::move(message));
        });
        if (!received) throw Error("the warden and its plugin disagree", "reinstall Cordon");
        return received;
    }

    template <class Message>
    [[nodiscard]] std::optional<Message> receive_only() const {
        auto received = receive<std::variant<Message>>();
        return received ? std::optional(std::get<Message>(std::move(*received))) : std::nullopt;
    }

    /// Reads past everything until the peer has gone.
    void drain() const;

    /// Sends a question and waits. Unset if it went unanswered.
    template <class Question>
    [[nodiscard]] std::optional<typename Question::Answer> ask(Question question) const {
        auto [ours, theirs] = make_pair();
        question.reply_to = message::lend(theirs);
        send(question);
        theirs = Fd();
        return Channel(std::move(ours)).template receive_only<typename Question::Answer>();
    }

    /// The errno that a question is answered with. Only a lack of descriptors leaves it unanswered.
    template <class Question>
    [[nodiscard]] int error_from(Question question) const {
        return ask(std::move(question)).value_or(message::Done{EMFILE}).error;
    }

    /// The descriptor that a question is answered with, if any.
    template <class Question>
    [[nodiscard]] Fd descriptor_from(Question question) const {
        auto opened = ask(std::move(question));
        return opened ? opened->descriptor.take() : Fd();
    }

    template <class Question>
    static void answer(Question& question, const typename Question::Answer& answer) {
        if (question.reply_to) Channel(question.reply_to.take()).send(answer);
    }

private:
    template <class Message>
    static constexpr std::uint8_t tag_of() {
        constexpr std::size_t place = boost::mp11::mp_find<message::Any, Message>::value;
        static_assert(place < std::variant_size_v<message::Any>, "add it to message::Any");
        return place;
    }

    void send_packet(Packet& packet, int flags) const;
    [[nodiscard]] std::optional<Packet> receive_packet() const;

    Fd socket_;
};

} // namespace cordon::sandbox
