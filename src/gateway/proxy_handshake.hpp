#pragma once

#include "cordon/access.hpp"

namespace cordon::net {

/// The opening of a connection to the gateway's proxy: HTTP, CONNECT or SOCKS5 (RFC 1928 and 1929),
/// each with the run's password. It does no input or output itself.
class ProxyHandshake {
public:
    static constexpr std::string_view user = "cordon";

    enum class State { more, done, failed };

    explicit ProxyHandshake(std::string password) : password_(std::move(password)) {}

    /// Appends what the client must be sent to `reply`.
    State feed(std::string_view bytes, std::string& reply);
    /// What to tell the client once the dial has ended. `result` is one of the ABI's.
    [[nodiscard]] std::string conclusion(int result, const std::string& problem) const;

    Access destination;
    std::string unread;            ///< The client's bytes that are for the server.
    std::string proxied_authority; ///< Set for plain HTTP, whose request is still in `unread`.

private:
    enum class Stage { opening, socks_login, socks_request };

    State read_http(std::string& reply);
    State read_socks(std::string& reply);
    [[nodiscard]] bool is_password(std::string_view given) const;

    std::string password_;
    Stage stage_ = Stage::opening;
};

} // namespace cordon::net
