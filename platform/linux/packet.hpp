#pragma once

#include "platform/posix/fd.hpp"

#include <cstring>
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

/// The fields of one message, as bytes and descriptors. Both ends come from the same build, so a
/// plain value travels as it lies in memory.
class Packet {
public:
    template <class Plain>
    void write(const Plain& value) {
        static_assert(std::is_trivially_copyable_v<Plain>);
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }

    void write(const std::string& text) {
        write(text.size());
        bytes += text;
    }

    void write(const Descriptor& descriptor) {
        write(static_cast<bool>(descriptor));
        if (descriptor) to_send.push_back(descriptor.get());
    }

    void write(const std::vector<Descriptor>& descriptors) {
        write(descriptors.size());
        for (const Descriptor& descriptor : descriptors) write(descriptor);
    }

    template <class Plain>
    void read(Plain& value) {
        static_assert(std::is_trivially_copyable_v<Plain>);
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
    }

    void read(std::string& text) { text = take(next<std::size_t>()); }

    void read(Descriptor& descriptor) {
        if (next<bool>() && descriptors_read_ < received.size())
            descriptor = Descriptor(std::move(received[descriptors_read_++]));
    }

    // The sender may be a confined command, so this takes no byte for a `bool` on trust.
    void read(bool& flag) { flag = next<std::uint8_t>() != 0; }

    void read(std::vector<Descriptor>& descriptors) {
        for (auto left = next<std::size_t>(); left > 0; --left) read(descriptors.emplace_back());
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
    std::string_view take(std::size_t size) {
        if (size > bytes.size() - bytes_read_) throw Error("a message was cut short");
        return std::string_view(bytes).substr(std::exchange(bytes_read_, bytes_read_ + size), size);
    }

    std::size_t bytes_read_ = 0;
    std::size_t descriptors_read_ = 0;
};

} // namespace cordon::posix
