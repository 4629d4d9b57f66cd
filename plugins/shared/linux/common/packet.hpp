#pragma once

#include "linux/common/messages.hpp"

#include <cstring>

namespace cordon::sandbox {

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

    void write(const message::Descriptor& descriptor) {
        write(static_cast<bool>(descriptor));
        if (descriptor) to_send.push_back(descriptor.get());
    }

    void write(const std::vector<message::Descriptor>& descriptors) {
        write(descriptors.size());
        for (const message::Descriptor& descriptor : descriptors) write(descriptor);
    }

    template <class Plain>
    void read(Plain& value) {
        static_assert(std::is_trivially_copyable_v<Plain>);
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
    }

    void read(std::string& text) { text = take(next<std::size_t>()); }

    void read(message::Descriptor& descriptor) {
        if (next<bool>() && descriptors_read_ < received.size())
            descriptor = message::Descriptor(std::move(received[descriptors_read_++]));
    }

    void read(std::vector<message::Descriptor>& descriptors) {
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
    std::vector<posix::Fd> received;

private:
    std::string_view take(std::size_t size) {
        if (size > bytes.size() - bytes_read_) throw Error("a message was cut short");
        return std::string_view(bytes).substr(std::exchange(bytes_read_, bytes_read_ + size), size);
    }

    std::size_t bytes_read_ = 0;
    std::size_t descriptors_read_ = 0;
};

} // namespace cordon::sandbox
