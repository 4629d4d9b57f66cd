#pragma once

#include "cordon/error.hpp"
#include "cordon/pattern/address.hpp"

namespace cordon {

struct PortRange {
    std::uint16_t first = 1;
    std::uint16_t last = 65535;

    /// `22`, `8000-8100` or `*`.
    static PortRange parse(std::string_view text) {
        if (text == "*") return {};
        const auto dash = text.find('-');
        const auto low = parse_number<std::uint16_t>(text.substr(0, dash));
        const auto high = dash == std::string_view::npos
                              ? low
                              : parse_number<std::uint16_t>(text.substr(dash + 1));
        if (!low || !high || *low == 0 || *high < *low) {
            throw Error(ticked(text) + " is not a port",
                        "write a number from 1 to 65535, a range such as `8000-8100`, or `*`");
        }
        return {*low, *high};
    }

    [[nodiscard]] bool matches(std::uint16_t port) const { return first <= port && port <= last; }

    [[nodiscard]] std::string text() const {
        if (*this == PortRange{}) return "*";
        return std::to_string(first) + (first == last ? "" : "-" + std::to_string(last));
    }

    bool operator==(const PortRange&) const = default;
};

inline bool contains(PortRange outer, PortRange inner) {
    return outer.matches(inner.first) && outer.matches(inner.last);
}

/// `text` in lower case without a final dot, if it is a host name. Anything that a resolver might
/// read differently is not: other bytes, empty labels, and the numeric spellings of addresses.
inline std::optional<std::string> canonical_host_name(std::string_view text) {
    if (text.ends_with('.')) text.remove_suffix(1);
    std::string name = lowercase(text);
    const auto labels = split(name, ".");
    const auto is_label = [](std::string_view label) {
        return label.size() < 64 &&
               std::ranges::all_of(label, [](char c) { return is_identifier_char(c) || c == '-'; });
    };
    if (name.size() > 253 || std::ssize(labels) != std::ranges::count(name, '.') + 1 ||
        !std::ranges::all_of(labels, is_label) || std::ranges::all_of(labels.back(), is_digit) ||
        labels.back().starts_with("0x")) {
        return std::nullopt;
    }
    return name;
}

/// Splits `host`, `host:port`, `[v6]`, `[v6]:port` or a bare IPv6 address or block.
inline std::pair<std::string_view, std::optional<std::string_view>>
split_port(std::string_view text) {
    const auto colon = text.rfind(':');
    if (text.starts_with('[') && text.ends_with(']')) return {text.substr(1, text.size() - 2), {}};
    if (colon == std::string_view::npos) return {text, {}};
    if (text.starts_with('[') && text[colon - 1] == ']') {
        return {text.substr(1, colon - 2), text.substr(colon + 1)};
    }
    const bool has_port = text.find(':') == colon || text.find('/') < colon;
    if (!has_port) return {text, {}};
    return {text.substr(0, colon), text.substr(colon + 1)};
}

inline std::string join_port(const std::string& host, const std::string& port) {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + port;
}

struct HostPattern {
    enum class Kind { any, name, beneath, name_and_beneath, addresses };

    Kind kind = Kind::any;
    std::string name; ///< For addresses, how they were written: `localhost`, `lan` or the block.
    Networks networks;
    std::optional<PortRange> ports; ///< Unset means 80 and 443.

    /// `unstated` stands in for a missing port.
    static HostPattern parse(std::string_view text, std::optional<PortRange> unstated = {}) {
        if (const auto scheme = text.find("://"); scheme != std::string_view::npos) {
            throw Error("a host is not a URL", "drop " + ticked(text.substr(0, scheme + 3)));
        }
        const auto [host, port] = split_port(text);
        HostPattern pattern = parse_host(host);
        pattern.ports = port ? PortRange::parse(*port) : unstated;
        return pattern;
    }

    [[nodiscard]] bool matches_port(std::uint16_t port) const {
        return ports ? ports->matches(port) : port == 80 || port == 443;
    }

    [[nodiscard]] bool matches_name(std::string_view host) const {
        const bool is_beneath = host.size() > name.size() && host.ends_with(name) &&
                                host[host.size() - name.size() - 1] == '.';
        switch (kind) {
        case Kind::any: return true;
        case Kind::name: return host == name;
        case Kind::beneath: return is_beneath;
        case Kind::name_and_beneath: return is_beneath || host == name;
        case Kind::addresses: break;
        }
        return false;
    }

    [[nodiscard]] std::string text() const {
        const char* stars = kind == Kind::any                ? "*"
                            : kind == Kind::beneath          ? "*."
                            : kind == Kind::name_and_beneath ? "**."
                                                             : "";
        return ports ? join_port(stars + name, ports->text()) : stars + name;
    }

    bool operator==(const HostPattern&) const = default;

private:
    static HostPattern parse_host(std::string_view host) {
        if (host == "*") return {};
        if (const auto network = Network::parse(host)) {
            const Network block =
                network->bits == 128 ? Network{effective_address(network->first)} : *network;
            return {Kind::addresses, block.text(), {block}, {}};
        }
        const Kind kind = host.starts_with("**.")  ? Kind::name_and_beneath
                          : host.starts_with("*.") ? Kind::beneath
                                                   : Kind::name;
        const auto name =
            canonical_host_name(kind == Kind::name ? host : host.substr(host.find('.') + 1));
        if (!name) throw Error(ticked(host) + " is not a host", help_for(host));
        if (kind == Kind::name && (name == "localhost" || name == "lan")) {
            return {
                Kind::addresses, *name, name == "lan" ? networks::lan() : networks::loopback(), {}};
        }
        return {kind, *name, {}, {}};
    }

    static std::string help_for(std::string_view host) {
        const auto slash = host.find('/');
        if (slash != std::string_view::npos && canonical_host_name(host.substr(0, slash))) {
            return "rules are about whole hosts: drop " + ticked(host.substr(slash));
        }
        if (host.starts_with('.')) return "did you mean " + ticked("**" + std::string(host)) + "?";
        if (host.find('*') != std::string_view::npos) {
            return "a wildcard comes first: `*.example.com` or `**.example.com`";
        }
        if (std::ranges::any_of(host, [](char c) { return static_cast<unsigned char>(c) > 127; })) {
            return "write an international name in its `xn--` form";
        }
        return "write a name, an address such as `192.0.2.1`, or a block such as `192.0.2.0/24`";
    }
};

/// Whether every connection that matches `inner` matches `outer`.
inline bool contains(const HostPattern& outer, const HostPattern& inner) {
    using Kind = HostPattern::Kind;
    const bool has_ports = inner.ports ? (outer.ports ? contains(*outer.ports, *inner.ports)
                                                      : inner.ports->first == inner.ports->last &&
                                                            outer.matches_port(inner.ports->first))
                                       : outer.matches_port(80) && outer.matches_port(443);
    if (!has_ports || outer.kind == Kind::any) return has_ports;
    switch (inner.kind) {
    case Kind::name: return outer.matches_name(inner.name);
    case Kind::beneath: return outer.matches_name("*." + inner.name);
    case Kind::name_and_beneath: return outer.matches_name(inner.name) && outer.kind != Kind::name;
    case Kind::addresses:
        return std::ranges::all_of(inner.networks,
                                   [&](const Network& n) { return covers(outer.networks, n); });
    case Kind::any: break;
    }
    return false;
}

} // namespace cordon
