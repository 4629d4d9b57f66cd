#pragma once

#include "cordon/bound.hpp"
#include "platform/posix/fd.hpp"

#include <boost/pfr/core.hpp>

#include <cstring>
#include <map>
#include <vector>

namespace cordon::posix {

/// A descriptor in a message. The sender lends it, and the receiver owns a copy. It arrives empty
/// if the receiver has no room for it.
class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(Fd owned) : number_(owned.get()), owned_(std::move(owned)) {}

    static Descriptor lent(int number) {
        Descriptor descriptor;
        descriptor.number_ = number;
        return descriptor;
    }

    [[nodiscard]] int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    /// For the receiver.
    Fd take() { return std::move(owned_); }

private:
    int number_ = -1;
    Fd owned_;
};

inline Descriptor lend(const Fd& fd) { return Descriptor::lent(fd.get()); }

/// Values as bytes and descriptors: plain ones, texts, the targets of rules, and lists and structs
/// of those. Both ends come from the same build, so a plain value travels as it lies in memory. The
/// sender may be a confined command, so no byte is taken on trust that could make a value invalid.
class Packet {
public:
    template <class Value>
    void write(const Value& value) {
        if constexpr (std::is_trivially_copyable_v<Value>) {
            bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else if constexpr (std::ranges::range<Value>) {
            write(value.size());
            for (const auto& element : value) write(element);
        } else {
            boost::pfr::for_each_field(value, [&](const auto& field) { this->write(field); });
        }
    }
    template <class Key, class Value>
    void write(const std::pair<Key, Value>& pair) {
        write(pair.first);
        write(pair.second);
    }
    void write(const std::string& text) {
        write(text.size());
        bytes += text;
    }
    void write(const HostPattern& hosts) { write(hosts.text()); }
    void write(const Target& target) {
        write(static_cast<std::uint8_t>(target.index()));
        write(text_of(target));
    }
    void write(const Descriptor& descriptor) {
        write(static_cast<bool>(descriptor));
        if (descriptor) to_send.push_back(descriptor.get());
    }

    template <class Value>
    void read(Value& value) {
        if constexpr (std::is_trivially_copyable_v<Value>) {
            std::memcpy(&value, take(sizeof value).data(), sizeof value);
            if constexpr (requires { words<Value>.size(); }) {
                if (static_cast<std::size_t>(value) >= words<Value>.size()) throw malformed();
            }
        } else {
            boost::pfr::for_each_field(value, [&](auto& field) { this->read(field); });
        }
    }
    template <class Element>
    void read(std::vector<Element>& list) {
        for (auto left = next<std::size_t>(); left > 0; --left) read(list.emplace_back());
    }
    template <class Order>
    void read(std::map<std::string, std::string, Order>& map) {
        for (auto left = next<std::size_t>(); left > 0; --left) read(map[next<std::string>()]);
    }
    void read(std::string& text) { text = take(next<std::size_t>()); }
    void read(bool& flag) { flag = next<std::uint8_t>() != 0; }
    void read(HostPattern& hosts) { hosts = HostPattern::parse(take(next<std::size_t>())); }
    void read(Target& target) {
        // An action that takes each kind of target, in the order of the variant.
        constexpr std::array takers{Action::read, Action::connect, Action::listen, Action::env};
        constexpr std::size_t longest = 1 << 15;
        const auto kind = next<std::uint8_t>();
        const std::string_view text = take(next<std::size_t>());
        if (kind >= takers.size() || text.size() > longest) throw malformed();
        target = parse_target(takers.at(kind), text);
    }
    void read(Descriptor& descriptor) {
        if (next<bool>() && descriptors_read_ < received.size())
            descriptor = Descriptor(std::move(received[descriptors_read_++]));
    }

    template <class Plain>
    Plain next() {
        Plain value{};
        read(value);
        return value;
    }

    std::string bytes;
    std::vector<int> to_send;
    std::vector<Fd> received;

private:
    static Error malformed() { return Error("a message between Cordon's processes is malformed"); }

    std::string_view take(std::size_t size) {
        if (size > bytes.size() - bytes_read_) throw malformed();
        return std::string_view(bytes).substr(std::exchange(bytes_read_, bytes_read_ + size), size);
    }

    std::size_t bytes_read_ = 0;
    std::size_t descriptors_read_ = 0;
};

/// For what holds no descriptor.
template <class Value>
std::string encode(const Value& value) {
    Packet packet;
    packet.write(value);
    return std::move(packet.bytes);
}

template <class Value>
Value decode(std::string bytes) {
    Packet packet;
    packet.bytes = std::move(bytes);
    return packet.next<Value>();
}

} // namespace cordon::posix
