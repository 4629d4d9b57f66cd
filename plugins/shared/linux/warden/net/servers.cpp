#include "linux/warden/net/servers.hpp"

#include <netinet/in.h>

namespace cordon::sandbox {
namespace {

/// Inode numbers are reused, so the time of birth is part of a socket file's identity.
std::string identity_of(const Fd& file) {
    struct statx status{};
    ::statx(file.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME | STATX_MTIME, &status);
    const statx_timestamp born =
        (status.stx_mask & STATX_BTIME) != 0 ? status.stx_btime : status.stx_mtime;
    std::string identity;
    for (const std::uint64_t part : std::initializer_list<std::uint64_t>{
             status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
             static_cast<std::uint64_t>(born.tv_sec), born.tv_nsec}) {
        identity += std::to_string(part) + " ";
    }
    return identity;
}

bool is_wildcard(const Address& address) {
    return address == Address{} || address == Address::v4(0, 0, 0, 0);
}

} // namespace

std::uint16_t ensure_port(const Fd& socket) {
    const SocketAddress local = SocketAddress::local_to(socket.get());
    if (local.endpoint().value_or(Endpoint{}).port == 0)
        or_fail(::bind(socket.get(), local.get(), local.size));
    return SocketAddress::local_to(socket.get()).endpoint().value_or(Endpoint{}).port;
}

void tie_to_loopback(const Fd& socket) {
    constexpr int loopback_interface = 1;
    set_socket_option(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX, loopback_interface);
    if (socket_option(socket.get(), SOL_SOCKET, SO_BINDTOIFINDEX) != loopback_interface)
        throw Failure{EACCES};
}

void Servers::confine_listener(const Fd& server, bool is_published) {
    if (has_namespaces_) return;
    const std::uint64_t inode = FileId::of(server.get()).inode;
    if (is_ours(inode)) return;
    tie_to_loopback(server);
    const std::scoped_lock lock(mutex_);
    if (!is_published) unpublished_.insert(inode);
    sockets_.insert(inode);
}

bool Servers::is_ours(std::uint64_t inode) const {
    const std::scoped_lock lock(mutex_);
    return has_namespaces_ || sockets_.contains(inode);
}

Servers::Owner Servers::owner_of(const Endpoint& endpoint) const {
    const Address address = effective_address(endpoint.address);
    if (!is_loopback(address) || (address != endpoint.address && !is_wildcard(endpoint.address)))
        return Owner::other;
    auto listeners = listeners_on(endpoint.port);
    if (!listeners) return Owner::other;
    std::erase_if(*listeners, [&](const Listener& listener) {
        const Address& bound = listener.local.address;
        return bound != address && !(is_wildcard(bound) && (address.is_v4() || !bound.is_v4()));
    });
    if (listeners->empty()) return has_namespaces_ ? Owner::other : Owner::nobody;
    return std::ranges::all_of(*listeners, [&](const Listener& l) { return is_ours(l.inode); })
               ? Owner::this_run
               : Owner::other;
}

void Servers::mark(const Fd& client) {
    if (has_namespaces_) return;
    const std::uint16_t port = ensure_port(client);
    const std::scoped_lock lock(mutex_);
    client_ports_.insert(port);
}

bool Servers::lets_in(const Fd& server, const Fd& accepted, const SocketAddress& client) {
    if (const SocketAddress own = SocketAddress::local_to(server.get()); own.family() == AF_UNIX) {
        // An abstract name could be one that the host's programs expect a service of theirs at.
        ucred peer{};
        socklen_t size = sizeof peer;
        ::getsockopt(accepted.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
        return !own.is_abstract() || peer.pid == ::getpid();
    }
    const std::scoped_lock lock(mutex_);
    const auto marked = client_ports_.find(client.endpoint().value_or(Endpoint{}).port);
    if (marked == client_ports_.end())
        return !unpublished_.contains(FileId::of(server.get()).inode);
    client_ports_.erase(marked);
    return true;
}

Fd Servers::dial(std::uint16_t port) try {
    for (const Endpoint endpoint : {Endpoint{loopback_v4, port}, Endpoint{loopback_v6, port}}) {
        if (owner_of(endpoint) != Owner::this_run) continue;
        const SocketAddress address(endpoint);
        Fd client(::socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        mark(client);
        if (::connect(client.get(), address.get(), address.size) == 0 || errno == EINPROGRESS)
            return client;
    }
    return {};
} catch (const Failure&) {
    return {};
}

void Servers::note_unix(const Fd& server, const Fd& file) {
    const std::scoped_lock lock(mutex_);
    if (file) {
        files_.insert(identity_of(file));
    } else {
        sockets_.insert(FileId::of(server.get()).inode);
    }
}

bool Servers::serves_file(const Fd& file) const {
    const std::scoped_lock lock(mutex_);
    return files_.contains(identity_of(file));
}

bool Servers::serves_abstract(std::string name) const {
    if (has_namespaces_) return true;
    if (name.contains('\n')) return false;
    std::ranges::replace(name, '\0', '@');
    const std::string table = posix::read_file("/proc/net/unix");
    bool is_found = false;
    for (const std::string_view row : split(table, "\n")) {
        // Num RefCount Protocol Flags Type St Inode Path. Accepted streams repeat their server's
        // name.
        const auto fields =
            row.ends_with(" " + name) ? split(row, " ") : std::vector<std::string_view>{};
        if (fields.size() < 8 || (fields[4] != "0002" && fields[3] != "00010000")) continue;
        if (!is_ours(parse_number<std::uint64_t>(fields[6]).value_or(0))) return false;
        is_found = true;
    }
    return is_found;
}

} // namespace cordon::sandbox
