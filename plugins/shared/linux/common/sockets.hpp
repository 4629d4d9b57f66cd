#pragma once

#include "linux/common/channel.hpp"

#include <sys/socket.h>

namespace cordon::sandbox {

struct Endpoint {
    Address address;
    std::uint16_t port = 0;

    bool operator==(const Endpoint&) const = default;
};

inline constexpr Address loopback_v4 = Address::v4(127, 0, 0, 1);
inline constexpr Address loopback_v6{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};

struct SocketAddress {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;

    SocketAddress() = default;
    /// With no `family`, that of the address.
    explicit SocketAddress(const Endpoint& endpoint, int family = AF_UNSPEC);
    /// Throws Error if `path` is too long.
    static SocketAddress unix_path(std::string_view path);
    static SocketAddress local_to(int socket);

    [[nodiscard]] const sockaddr* get() const {
        return reinterpret_cast<const sockaddr*>(&storage);
    }
    [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
    [[nodiscard]] int family() const { return storage.ss_family; }
    /// Unset unless this is a whole IPv4 or IPv6 address.
    [[nodiscard]] std::optional<Endpoint> endpoint() const;
    /// The path of a Unix address, or its abstract name with the zero byte in front.
    [[nodiscard]] std::string unix_name() const;
    [[nodiscard]] bool is_abstract() const {
        return family() == AF_UNIX && unix_name().starts_with('\0');
    }
};

/// -1 on failure.
int socket_option(int socket, int level, int name);
bool set_socket_option(int socket, int level, int name, int value);
bool is_blocking(int fd);

/// A non-blocking stream server. On failure it is empty, and errno says why.
Fd listen_on(const SocketAddress& address);

struct Listener {
    Endpoint local;
    std::uint64_t inode;
};

/// The TCP servers on `port` in this network namespace. Unset if the kernel does not say.
std::optional<std::vector<Listener>> listeners_on(std::uint16_t port);

} // namespace cordon::sandbox
