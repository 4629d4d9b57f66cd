#include "linux/launcher/network_bridge.hpp"

#include "linux/common/kernel.hpp"
#include "linux/launcher/namespace_dns.hpp"

#include <netinet/in.h>
#include <sys/stat.h>

namespace cordon::sandbox {

/// Shared with calls that the gateway has yet to finish.
struct NetworkBridge::Landing {
    Fd calls; ///< The seccomp listener.
    Fd server;
    Endpoint endpoint;
    std::mutex mutex;

    /// Connects `client` and ends its call. Returns the other end.
    Fd land(const Fd& client, std::uint64_t call) {
        const std::scoped_lock lock(mutex);
        const int family = socket_option(client.get(), SOL_SOCKET, SO_DOMAIN);
        if (family == AF_INET6) set_socket_option(client.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
        // Taken first, so that running out of descriptors fails the call and not the connection.
        Fd spare = server.copy();
        if (!spare) return fail(call, ENOBUFS);
        const SocketAddress address(endpoint, family);
        const int error = ::connect(client.get(), address.get(), address.size) == 0 ? 0 : errno;
        if (error != 0 && error != EINPROGRESS) return fail(call, error);
        const auto expected = SocketAddress::local_to(client.get()).endpoint();
        kernel::answer_call(calls.get(), call, -error);
        spare = Fd();

        // Without a namespace, other programs can reach the landing too. They are dropped.
        for (pollfd ready{server.get(), POLLIN, 0};;) {
            SocketAddress peer;
            Fd accepted(
                ::accept4(server.get(), peer.get(), &peer.size, SOCK_CLOEXEC | SOCK_NONBLOCK));
            if (accepted && peer.endpoint() == expected) return accepted;
            if (!accepted && (errno != EAGAIN || ::poll(&ready, 1, 1000) <= 0)) break;
        }
        ::shutdown(client.get(), SHUT_RDWR);
        return {};
    }

    [[nodiscard]] Fd fail(std::uint64_t call, int error) const {
        kernel::answer_call(calls.get(), call, -error);
        return {};
    }
};

namespace {

Fd open_socket_file(const std::string& path) {
    Fd file = kernel::open_without_links(path, O_PATH);
    struct stat status{};
    return ::fstat(file.get(), &status) == 0 && S_ISSOCK(status.st_mode) ? std::move(file) : Fd();
}

struct PendingConnect {
    std::shared_ptr<NetworkBridge::Landing> landing;
    Fd client;
    std::uint64_t call;
    bool is_local;
};

cordon_socket finish_connect(void* user, int result) {
    const std::unique_ptr<PendingConnect> pending(static_cast<PendingConnect*>(user));
    if (result == CORDON_CONNECTED)
        return pending->landing->land(pending->client, pending->call).release();
    if (result == CORDON_UNREACHABLE && !pending->client.copy())
        return pending->landing->fail(pending->call, ENOBUFS).release();
    // A program that waits for its own server to come up expects ECONNREFUSED meanwhile.
    const int error = result == CORDON_UNREACHABLE                              ? EHOSTUNREACH
                      : result == CORDON_REFUSED_BY_SERVER || pending->is_local ? ECONNREFUSED
                                                                                : EACCES;
    return pending->landing->fail(pending->call, error).release();
}

} // namespace

NetworkBridge::NetworkBridge(plugin::Host host, const Channel& warden,
                             const CommandReports& commands, bool has_namespaces)
    : host_(host), warden_(warden), commands_(commands), has_namespaces_(has_namespaces) {}

void NetworkBridge::publish(message::Publish& question) {
    Channel::answer(question, {is_published(question.port) ? 0 : start_serving(question.port)});
}

void NetworkBridge::open_socket(message::OpenSocket& question) {
    Channel::answer(question, {message::Descriptor(open_socket_file(question.path))});
}

void NetworkBridge::serve_dns(message::ServeDns& socket) const {
    if (socket.queries) host_.raw.serve_dns(host_.raw.context, socket.queries.take().release());
}

void NetworkBridge::relay(message::Relay& streams) const {
    if (!streams.inside || !streams.outside) return;
    host_.raw.relay(host_.raw.context, streams.inside.take().release(),
                    streams.outside.take().release());
}

void NetworkBridge::open(message::OpenNetwork& question) {
    // It comes last, so the other descriptors have arrived if it has.
    if (!question.reply_to || connects_) return;
    landing_ = std::make_shared<Landing>();
    landing_->calls = question.seccomp_listener.take();
    landing_->server = question.landing.take();
    landing_->endpoint = {loopback_v4, question.landing_port};
    if (has_namespaces_) {
        for (Fd& socket : open_namespace_dns(question.network_namespace.take()))
            host_.raw.serve_dns(host_.raw.context, socket.release());
    }
    auto [ours, wardens] = Channel::make_pair();
    ::fcntl(ours.get(), F_SETFL, O_NONBLOCK);
    Fd watched = ours.copy();
    connects_.emplace(std::move(ours));
    if (watched && host_.raw.watch(host_.raw.context, watched.release(), take_connect, this) == 0)
        return Channel::answer(question, {message::lend(wardens)});
    connects_.reset(); // The command's next socket() tries again.
}

int NetworkBridge::take_connect(void* bridge) noexcept {
    auto& self = *static_cast<NetworkBridge*>(bridge);
    std::optional<message::Connect> message;
    try {
        errno = 0;
        message = self.connects_->receive_only<message::Connect>();
        if (!message) return errno == EAGAIN ? 1 : 0;
        self.connect(*message);
    } catch (const std::exception&) {
        if (message) kernel::answer_call(self.landing_->calls.get(), message->call, -ENOBUFS);
    }
    return 1;
}

void NetworkBridge::connect(message::Connect& message) {
    const auto fail = [&](int error) {
        kernel::answer_call(landing_->calls.get(), message.call, -error);
    };
    if (!message.socket) return fail(ENOBUFS);
    Fd client = message.socket.take();
    const bool is_local = is_loopback(effective_address(message.address));
    if (is_local) {
        // Where nothing listens, nothing was refused. Looking again without a namespace could find
        // a server that the command has started since.
        const auto servers = has_namespaces_ ? listeners_on(message.port) : std::nullopt;
        // What listens on a published port is only the way back in.
        if (message.saw_no_server || (servers && (servers->empty() || is_published(message.port))))
            return fail(ECONNREFUSED);
    }
    // Waiting gives the server's true answer, but it stalls an event loop and defers signals.
    const std::uint32_t patience_ms = is_local || is_blocking(client.get()) ? 250 : 3;
    auto pending = std::make_unique<PendingConnect>(
        PendingConnect{landing_, std::move(client), message.call, is_local});
    const bool is_taken = commands_.of(message.command)->with_host([&](plugin::Host host) {
        host.raw.connect(host.raw.context, message.address.bytes.data(), message.port, patience_ms,
                         finish_connect, pending.release());
    });
    if (!is_taken) fail(ENETUNREACH);
}

bool NetworkBridge::is_published(std::uint16_t port) const {
    const std::scoped_lock lock(ports_mutex_);
    return host_ports_.contains(port) || (beneath_ != nullptr && beneath_->is_published(port));
}

int NetworkBridge::start_serving(std::uint16_t port) {
    const std::scoped_lock lock(ports_mutex_);
    Fd server = listen_on(SocketAddress({loopback_v4, port}));
    if (!server) return errno;
    published_.push_back({std::move(server), port});
    if (Fd second = listen_on(SocketAddress({loopback_v6, port})))
        published_.push_back({std::move(second), port});
    host_ports_.insert(port);
    return 0;
}

void NetworkBridge::watch(std::vector<pollfd>& watched) const {
    for (const Published& published : published_)
        watched.push_back({published.server.get(), POLLIN, 0});
}

void NetworkBridge::accept(int server) {
    const auto published =
        std::ranges::find(published_, server, [](const Published& p) { return p.server.get(); });
    const Fd client(::accept4(server, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (client) {
        warden_.send(message::DialInside{published->port, message::lend(client)});
    } else if (errno == EMFILE || errno == ENFILE) {
        ::usleep(10'000); // The client waits in the backlog until a descriptor is free.
    }
}

} // namespace cordon::sandbox
