#pragma once

#include "platform/linux/packet.hpp"

#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/core.hpp>

#include <variant>

namespace cordon::posix {

/// One end of a Unix socket that keeps packets apart. Any thread may send.
class PacketSocket {
public:
    static constexpr std::size_t most_bytes = 1 << 16;

    explicit PacketSocket(Fd socket) : socket_(std::move(socket)) {}
    static std::pair<Fd, Fd> make_pair();

    [[nodiscard]] int fd() const { return socket_.get(); }
    /// Reads past everything until the peer has gone.
    void drain() const;

protected:
    void send_packet(Packet& packet, int flags) const;
    [[nodiscard]] std::optional<Packet> receive_packet() const;

private:
    Fd socket_;
};

/// Carries the structs that the variant `Any` lists. Each travels under its place in that list.
template <class Any>
class ChannelOf : public PacketSocket {
public:
    using PacketSocket::PacketSocket;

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
        if (!received) throw Error("two of Cordon's processes disagree", "reinstall Cordon");
        return received;
    }

    template <class Message>
    [[nodiscard]] std::optional<Message> receive_only() const {
        auto received = receive<std::variant<Message>>();
        return received ? std::optional(std::get<Message>(std::move(*received))) : std::nullopt;
    }

private:
    template <class Message>
    static constexpr std::uint8_t tag_of() {
        constexpr std::size_t place = boost::mp11::mp_find<Any, Message>::value;
        static_assert(place < std::variant_size_v<Any>, "add it to the list of messages");
        return place;
    }
};

/// A file in memory that holds `bytes`, for what is too large for a message.
Fd make_attachment(std::string_view bytes);
/// Refuses more than `limit` bytes, and anything but such a file.
std::string read_attachment(const Descriptor& attachment, std::size_t limit = 1U << 30U);

} // namespace cordon::posix
