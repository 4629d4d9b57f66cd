#pragma once

#include "cordon/access.hpp"

#include <boost/beast/core/detail/base64.hpp>
#include <fmt/format.h>

namespace cordon {

inline std::string to_base64(std::string_view bytes) {
    namespace base64 = boost::beast::detail::base64;
    std::string text(base64::encoded_size(bytes.size()), '\0');
    text.resize(base64::encode(text.data(), bytes.data(), bytes.size()));
    return text;
}

inline std::string from_base64(std::string_view text) {
    namespace base64 = boost::beast::detail::base64;
    std::string bytes(text.size(), '\0');
    bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
    return bytes;
}

inline std::string percent_decoded(std::string_view text) {
    std::string bytes;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto value = text[i] == '%' && i + 2 < text.size()
                               ? parse_number<unsigned char>(text.substr(i + 1, 2), 16)
                               : std::nullopt;
        bytes += value ? static_cast<char>(*value) : text[i];
        i += value ? 2U : 0U;
    }
    return bytes;
}

inline std::string percent_encoded(std::string_view path) {
    std::string uri;
    for (const char c : path) {
        const bool is_plain = is_identifier_char(c) || c == '/' || c == '.' || c == '-';
        uri += is_plain ? std::string{c} : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
    return uri;
}

/// Not Boost.URL, which refuses what people type into proxy and registry settings: no scheme, or a
/// bare `@` in a password.
struct Url {
    std::string scheme;
    std::string user; ///< This and the password are decoded.
    std::string password;
    std::string host; ///< Without brackets.
    std::uint16_t port = 0;
    std::string authority; ///< The host and port as written.
    std::string target;

    /// A missing scheme is taken as `http`.
    static std::optional<Url> parse(std::string_view text) {
        Url url;
        const auto scheme_end = text.find("://");
        url.scheme =
            scheme_end == std::string_view::npos ? "http" : lowercase(text.substr(0, scheme_end));
        if (scheme_end != std::string_view::npos) text.remove_prefix(scheme_end + 3);
        std::string_view authority = text.substr(0, text.find_first_of("/?#"));
        url.target = text.substr(authority.size());
        if (!url.target.starts_with('/')) url.target.insert(0, "/");
        if (const auto at = authority.rfind('@'); at != std::string_view::npos) {
            const auto colon = std::min(authority.find(':'), at);
            url.user = percent_decoded(authority.substr(0, colon));
            if (colon < at)
                url.password = percent_decoded(authority.substr(colon + 1, at - colon - 1));
            authority.remove_prefix(at + 1);
        }
        const auto [host, port] = split_port(authority);
        const auto number =
            parse_number<std::uint16_t>(port.value_or(url.scheme == "https" ? "443"
                                                      : url.scheme == "ssh" ? "22"
                                                                            : "80"));
        if (!number || !(Address::parse(host) || canonical_host_name(host))) return std::nullopt;
        url.host = host;
        url.port = *number;
        url.authority = authority;
        return url;
    }

    /// Takes `user@host:path` too. Unset for a remote on this machine.
    static std::optional<Url> parse_git_remote(const std::string& text) {
        const auto colon = text.find(':');
        if (colon == std::string::npos || text.find('/') < colon || text.starts_with("file:"))
            return std::nullopt;
        return parse(text.contains("://") ? text : "ssh://" + text.substr(0, colon));
    }

    [[nodiscard]] Access connection() const {
        return Access::connection(host, port).value_or(Access{Action::connect, host, port});
    }

    /// As `allow connect` takes it.
    [[nodiscard]] std::string rule_target() const {
        return port == 443 ? host : join_port(host, std::to_string(port));
    }
};

} // namespace cordon
