#include "linux/common/sockets.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include <cstring>

namespace cordon::sandbox {
namespace {

Address address_from(int family, const void* bytes) {
    Address address = Address::v4(0, 0, 0, 0);
    const std::size_t size = family == AF_INET ? 4 : 16;
    std::memcpy(address.bytes.data() + 16 - size, bytes, size);
    return address;
}

bool collect_listeners(int netlink, std::uint8_t family, std::uint16_t port,
                       std::vector<Listener>& found) {
    struct {
        nlmsghdr header;
        inet_diag_req_v2 filter;
    } request{};
    request.header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0};
    request.filter.sdiag_family = family;
    request.filter.sdiag_protocol = IPPROTO_TCP;
    request.filter.idiag_states = 1U << TCP_LISTEN;
    request.filter.id.idiag_sport = htons(port);
    if (::send(netlink, &request, sizeof request, 0) < 0) return false;

    alignas(nlmsghdr) std::array<char, 8192> buffer; // NOLINT(*-member-init): recv fills it.
    for (;;) {
        ssize_t size = ::recv(netlink, buffer.data(), buffer.size(), 0);
        if (size <= 0) return false;
        for (auto* header = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(header, size);
             header = NLMSG_NEXT(header, size)) {
            if (header->nlmsg_type == NLMSG_ERROR) return false;
            if (header->nlmsg_type == NLMSG_DONE)
                return *static_cast<const int*>(NLMSG_DATA(header)) == 0;
            const auto* row = static_cast<const inet_diag_msg*>(NLMSG_DATA(header));
            if (ntohs(row->id.idiag_sport) == port)
                found.push_back(
                    {{address_from(family, row->id.idiag_src), port}, row->idiag_inode});
        }
    }
}

/// The slow way. Its rows are `N: ADDRESS:PORT PEER STATE`, with the inode in the tenth column.
bool read_listeners(const char* table, int family, std::uint16_t port,
                    std::vector<Listener>& found) {
    const std::string text = posix::read_file(std::string("/proc/thread-self/net/") + table);
    for (const std::string_view row : split(text, "\n")) {
        const auto fields = split(row, " :");
        if (fields.size() < 14 || parse_number<int>(fields[5], 16) != TCP_LISTEN ||
            parse_number<std::uint16_t>(fields[2], 16) != port)
            continue;
        // The address is printed as the words that hold it in memory.
        constexpr std::size_t digits = 8;
        std::array<std::uint32_t, 4> words{};
        for (std::size_t i = 0; i < std::min(words.size(), fields[1].size() / digits); ++i)
            words.at(i) =
                parse_number<std::uint32_t>(fields[1].substr(i * digits, digits), 16).value_or(0);
        found.push_back({{address_from(family, words.data()), port},
                         parse_number<std::uint64_t>(fields[13]).value_or(0)});
    }
    return !text.empty();
}

} // namespace

SocketAddress::SocketAddress(const Endpoint& endpoint, int family) {
    if (family == AF_INET || (family == AF_UNSPEC && endpoint.address.is_v4())) {
        auto& v4 = reinterpret_cast<sockaddr_in&>(storage);
        v4.sin_family = AF_INET;
        v4.sin_port = htons(endpoint.port);
        std::memcpy(&v4.sin_addr, &endpoint.address.bytes[12], 4);
        size = sizeof v4;
    } else {
        auto& v6 = reinterpret_cast<sockaddr_in6&>(storage);
        v6.sin6_family = AF_INET6;
        v6.sin6_port = htons(endpoint.port);
        std::memcpy(&v6.sin6_addr, endpoint.address.bytes.data(), 16);
        size = sizeof v6;
    }
}

SocketAddress SocketAddress::unix_path(std::string_view path) {
    SocketAddress address;
    auto& local = reinterpret_cast<sockaddr_un&>(address.storage);
    if (path.size() > sizeof local.sun_path)
        throw Error(ticked(path) + " is too long for a socket");
    local.sun_family = AF_UNIX;
    path.copy(local.sun_path, path.size());
    address.size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size());
    return address;
}

SocketAddress SocketAddress::local_to(int socket) {
    SocketAddress address;
    ::getsockname(socket, address.get(), &address.size);
    return address;
}

std::optional<Endpoint> SocketAddress::endpoint() const {
    const auto& v4 = reinterpret_cast<const sockaddr_in&>(storage);
    const auto& v6 = reinterpret_cast<const sockaddr_in6&>(storage);
    if (family() == AF_INET && size >= sizeof v4)
        return Endpoint{address_from(AF_INET, &v4.sin_addr), ntohs(v4.sin_port)};
    if (family() == AF_INET6 && size >= offsetof(sockaddr_in6, sin6_scope_id)) {
        return Endpoint{address_from(AF_INET6, &v6.sin6_addr), ntohs(v6.sin6_port)};
    }
    return std::nullopt;
}

std::string SocketAddress::unix_name() const {
    constexpr std::size_t start = offsetof(sockaddr_un, sun_path);
    std::string name(reinterpret_cast<const char*>(&storage) + start,
                     std::max<std::size_t>(size, start) - start);
    if (!name.starts_with('\0')) name.resize(std::min(name.find('\0'), name.size()));
    return name;
}

int socket_option(int socket, int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    return ::getsockopt(socket, level, name, &value, &size) == 0 ? value : -1;
}

bool set_socket_option(int socket, int level, int name, int value) {
    return ::setsockopt(socket, level, name, &value, sizeof value) == 0;
}

bool is_blocking(int fd) { return (::fcntl(fd, F_GETFL) & O_NONBLOCK) == 0; }

Fd listen_on(const SocketAddress& address) {
    Fd server(::socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!server) return {};
    set_socket_option(server.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (::bind(server.get(), address.get(), address.size) != 0 ||
        ::listen(server.get(), SOMAXCONN) != 0)
        return {};
    return server;
}

std::optional<std::vector<Listener>> listeners_on(std::uint16_t port) {
    const Fd netlink(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
    std::vector<Listener> found;
    if (collect_listeners(netlink.get(), AF_INET, port, found) &&
        collect_listeners(netlink.get(), AF_INET6, port, found))
        return found;
    // That needs the tcp_diag module, which a sandbox cannot load.
    found.clear();
    if (!read_listeners("tcp", AF_INET, port, found)) return std::nullopt;
    if (!read_listeners("tcp6", AF_INET6, port, found) && errno != ENOENT) return std::nullopt;
    return found;
}

} // namespace cordon::sandbox
