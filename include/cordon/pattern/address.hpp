#pragma once

#include "cordon/text.hpp"

#include <array>
#include <compare>

namespace cordon {

/// An IP address. IPv4 is held in its IPv6-mapped form, so one address has one value.
struct Address {
    std::array<std::uint8_t, 16> bytes{};

    static constexpr Address v4(std::uint8_t a, std::uint8_t b, std::uint8_t c, std::uint8_t d) {
        return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, a, b, c, d}};
    }

    /// Takes the standard spellings only: no octal, hexadecimal or short IPv4, and no zone.
    static std::optional<Address> parse(std::string_view text) {
        return text.find(':') == std::string_view::npos ? parse_v4(text) : parse_v6(text);
    }

    [[nodiscard]] bool is_v4() const { return masked(96) == v4(0, 0, 0, 0); }

    /// The address with all but its first `bits` cleared.
    [[nodiscard]] Address masked(unsigned bits) const {
        Address result = *this;
        for (std::uint8_t& byte : result.bytes) {
            const unsigned kept = std::min(bits, 8U);
            byte &= static_cast<std::uint8_t>(0xFF00U >> kept);
            bits -= kept;
        }
        return result;
    }

    [[nodiscard]] std::string text() const {
        std::string text;
        if (is_v4()) {
            for (std::size_t i = 12; i < 16; ++i) text += std::to_string(bytes[i]) + ".";
            return text.substr(0, text.size() - 1);
        }
        for (std::size_t i = 0; i < 16; i += 2) {
            std::array<char, 5> group{};
            std::to_chars(group.data(), group.data() + 4, bytes[i] * 256 + bytes[i + 1], 16);
            (text += ':') += group.data();
        }
        text += ':';
        for (std::string_view zeros = ":0:0:0:0:0:0:0:0:"; zeros.size() > 3;
             zeros.remove_prefix(2)) {
            if (const auto at = text.find(zeros); at != std::string::npos) {
                text.replace(at, zeros.size(), "::");
                break;
            }
        }
        if (!text.ends_with("::")) text.pop_back();
        return text.starts_with("::") ? text : text.substr(1);
    }

    auto operator<=>(const Address&) const = default;

private:
    static std::optional<Address> parse_v4(std::string_view text) {
        const auto parts = split(text, ".");
        if (parts.size() != 4 || std::ranges::count(text, '.') != 3) return std::nullopt;
        Address address = v4(0, 0, 0, 0);
        for (std::size_t i = 0; i < 4; ++i) {
            const auto value = parse_number<std::uint8_t>(parts[i]);
            if (!value || (parts[i].size() > 1 && parts[i][0] == '0')) return std::nullopt;
            address.bytes[12 + i] = *value;
        }
        return address;
    }

    static bool parse_groups(std::string_view text, bool ends_address,
                             std::vector<std::uint8_t>& out) {
        const auto groups = split(text, ":");
        if (!text.empty() && std::ssize(groups) != std::ranges::count(text, ':') + 1) return false;
        for (const std::string_view& group : groups) {
            const auto value = parse_number<std::uint16_t>(group, 16);
            if (value && group.size() <= 4) {
                out.push_back(static_cast<std::uint8_t>(*value >> 8U));
                out.push_back(static_cast<std::uint8_t>(*value));
                continue;
            }
            const auto dotted = parse_v4(group);
            if (!dotted || !ends_address || &group != &groups.back()) return false;
            std::copy(dotted->bytes.begin() + 12, dotted->bytes.end(), std::back_inserter(out));
        }
        return true;
    }

    static std::optional<Address> parse_v6(std::string_view text) {
        const auto gap = text.find("::");
        const bool has_gap = gap != std::string_view::npos;
        std::vector<std::uint8_t> head;
        std::vector<std::uint8_t> tail;
        if (!parse_groups(text.substr(0, gap), !has_gap, head)) return std::nullopt;
        if (has_gap && !parse_groups(text.substr(gap + 2), true, tail)) return std::nullopt;
        if (has_gap ? head.size() + tail.size() > 14 : head.size() != 16) return std::nullopt;
        Address address;
        std::ranges::copy(head, address.bytes.begin());
        std::ranges::copy_backward(tail, address.bytes.end());
        return address;
    }
};

/// A CIDR block. `bits` counts in the 128-bit form, so an IPv4 /8 has 104.
struct Network {
    Address first;
    unsigned bits = 128;

    static std::optional<Network> parse(std::string_view text) {
        const auto slash = text.find('/');
        const auto address = Address::parse(text.substr(0, slash));
        if (!address) return std::nullopt;
        if (slash == std::string_view::npos) return Network{*address};
        const auto length = parse_number<std::uint8_t>(text.substr(slash + 1));
        const unsigned bits = length.value_or(255) + (text.find(':') > slash ? 96U : 0U);
        if (bits > 128) return std::nullopt;
        return Network{address->masked(bits), bits};
    }

    /// An IPv6 block never covers IPv4 addresses, not even `::/0`.
    [[nodiscard]] bool contains(const Address& address) const {
        return address.masked(bits) == first && address.is_v4() == first.is_v4();
    }
    [[nodiscard]] bool contains(const Network& inner) const {
        return inner.bits >= bits && contains(inner.first);
    }

    [[nodiscard]] std::string text() const {
        if (bits == 128) return first.text();
        return first.text() + "/" + std::to_string(first.is_v4() ? bits - 96 : bits);
    }

    auto operator<=>(const Network&) const = default;
};

using Networks = std::vector<Network>;

inline bool covers(const Networks& networks, const Network& inner) {
    return std::ranges::any_of(networks, [&](const Network& n) { return n.contains(inner); });
}

namespace networks {

inline Networks list(std::string_view text) {
    Networks networks;
    for (const auto block : split(text, " ")) networks.push_back(Network::parse(block).value());
    return networks;
}

inline const Networks& loopback() {
    static const Networks blocks = list("127.0.0.0/8 ::1");
    return blocks;
}

inline const Networks& lan() {
    static const Networks blocks =
        list("10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7");
    return blocks;
}

/// Loopback, "this network", link-local, and the clouds' metadata services.
inline const Networks& always_guarded() {
    static const Networks blocks =
        list("127.0.0.0/8 ::1 0.0.0.0/8 169.254.0.0/16 fe80::/10 169.254.169.254 169.254.170.2 "
             "169.254.170.23 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd00:ec2::23 "
             "fd20:ce::254");
    return blocks;
}

} // namespace networks

inline bool is_loopback(const Address& address) { return covers(networks::loopback(), {address}); }

/// Where a connection to `address` ends up: the unspecified address is loopback, and NAT64's
/// well-known prefix is the IPv4 address inside it.
inline Address effective_address(const Address& address) {
    const auto& b = address.bytes;
    if (address == Address::v4(0, 0, 0, 0)) return Address::v4(127, 0, 0, 1);
    if (address == Address{}) return networks::loopback()[1].first;
    if (address.masked(96) == Address{{0, 0x64, 0xFF, 0x9B}}) {
        return Address::v4(b[12], b[13], b[14], b[15]);
    }
    return address;
}

} // namespace cordon
