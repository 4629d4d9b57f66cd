#pragma once

#include "cordon/pattern/host_pattern.hpp"
#include "support/byte_reader.hpp"

namespace cordon::net {

/// The one kind of DNS message that a stub resolver sends (RFC 1035), and its answer.
class DnsQuery {
public:
    enum class Result : char { found = 0, failure = 2, no_such_name = 3 };

    static std::optional<DnsQuery> parse(std::string_view packet) {
        ByteReader reader(packet);
        reader.take(2);
        const bool is_plain_query = (reader.number(2) & 0xF800U) == 0 && reader.number(2) == 1;
        reader.take(6);
        std::string name;
        bool is_text = true;
        for (std::string_view label; !(label = reader.sized(1)).empty(); (name += label) += '.') {
            is_text = is_text && !label.contains('.');
        }
        DnsQuery query;
        query.type_ = reader.number(2);
        if (reader.number(2) != 1 || reader.ran_out() || !is_plain_query) return std::nullopt;
        query.name = is_text ? canonical_host_name(name) : std::nullopt;
        query.question_ = packet.substr(0, packet.size() - reader.left());
        return query;
    }

    [[nodiscard]] bool wants_v4() const { return type_ == 1; }
    [[nodiscard]] bool wants_address() const { return wants_v4() || type_ == 28; }

    [[nodiscard]] std::string answer(Result result,
                                     const std::optional<Address>& address = {}) const {
        std::string packet = question_;
        const char answers = address ? 1 : 0;
        packet.replace(2, 10,
                       {'\x81', static_cast<char>('\x80' | static_cast<char>(result)), 0, 1, 0,
                        answers, 0, 0, 0, 0});
        if (!address) return packet;
        const char size = wants_v4() ? 4 : 16;
        // A pointer to the question's name, its type and class, and a minute to live.
        packet += {'\xC0', 12, 0, static_cast<char>(type_), 0, 1, 0, 0, 0, 60, 0, size};
        return packet.append(address->bytes.end() - size, address->bytes.end());
    }

    std::optional<std::string> name; ///< Unset if it is not a host name.

private:
    std::string question_;
    std::size_t type_ = 0;
};

} // namespace cordon::net
