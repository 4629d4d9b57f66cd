#pragma once

#include "linux/common/sockets.hpp"
#include "linux/warden/call.hpp"

#include <mutex>
#include <set>

namespace cordon::sandbox {

/// Binds `socket` to a free port if it has none, as listen and connect would. Returns its port.
std::uint16_t ensure_port(const Fd& socket);
/// Keeps `socket` off the network. Without a capability it cannot be untied, but for a UDP socket
/// by disconnecting it, which the broker never does.
void tie_to_loopback(const Fd& socket);

/// The servers that the command has started, which it may reach without a rule.
class Servers {
public:
    explicit Servers(bool has_namespaces) : has_namespaces_(has_namespaces) {}

    /// Before listen(). Without a namespace, this keeps the server off the network, and unless it
    /// is published, away from the host's other programs.
    void confine_listener(const Fd& server, bool is_published);
    enum class Owner { this_run, nobody, other };
    /// Whose TCP server a connection to `endpoint` would reach. `other` if that is not certain.
    [[nodiscard]] Owner owner_of(const Endpoint& endpoint) const;
    /// Before `client` connects to one of them.
    void mark(const Fd& client);
    /// Whether a connection that `server` has accepted may be given to the command. Ask once.
    bool lets_in(const Fd& server, const Fd& accepted, const SocketAddress& client);
    /// Connects to the run's server on `port`, for a client from outside. Any thread may call this.
    [[nodiscard]] Fd dial(std::uint16_t port);

    /// After a Unix socket has been bound to `file`, or with no file, to an abstract name.
    void note_unix(const Fd& server, const Fd& file);
    [[nodiscard]] bool serves_file(const Fd& file) const;
    [[nodiscard]] bool serves_abstract(std::string name) const;

private:
    [[nodiscard]] bool is_ours(std::uint64_t inode) const;

    bool has_namespaces_;
    mutable std::mutex mutex_;
    std::set<std::uint64_t> sockets_;
    std::set<std::uint64_t> unpublished_;
    std::multiset<std::uint16_t>
        client_ports_; ///< Of connections made inside and not yet accepted.
    std::set<std::string> files_;
};

} // namespace cordon::sandbox
