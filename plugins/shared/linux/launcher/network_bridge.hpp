#pragma once

#include "linux/common/sockets.hpp"
#include "linux/launcher/command_report.hpp"

#include <poll.h>

#include <mutex>

namespace cordon::sandbox {

/// Joins the sockets of a sandbox to the host's gateway. The warden sends each connect() that
/// leaves the sandbox here; if the gateway agrees, the command's socket is connected to the
/// landing, a server on the sandbox's loopback, and the gateway gets the other end.
class NetworkBridge {
public:
    NetworkBridge(plugin::Host host, const Channel& warden, const CommandReports& commands,
                  bool has_namespaces);
    NetworkBridge(const NetworkBridge&) = delete;
    NetworkBridge& operator=(const NetworkBridge&) = delete;

    /// What a sandbox beneath has published leads into the network that both share.
    void share_ports_with(const NetworkBridge* beneath) { beneath_ = beneath; }

    void open(message::OpenNetwork& question);
    void publish(message::Publish& question);
    static void open_socket(message::OpenSocket& question);
    void serve_dns(message::ServeDns& socket) const;
    void relay(message::Relay& streams) const;

    /// Adds the published servers, for accept() to be called when one is ready.
    void watch(std::vector<pollfd>& watched) const;
    void accept(int server);
    void stop_publishing() { published_.clear(); }

    struct Landing;

private:
    struct Published {
        Fd server;
        std::uint16_t port;
    };

    static int take_connect(void* bridge) noexcept;
    void connect(message::Connect& message);
    [[nodiscard]] bool is_published(std::uint16_t port) const;
    int start_serving(std::uint16_t port);

    plugin::Host host_;
    const Channel& warden_;
    const CommandReports& commands_;
    bool has_namespaces_;
    const NetworkBridge* beneath_ = nullptr;
    std::shared_ptr<Landing> landing_;
    std::optional<Channel> connects_;
    std::vector<Published> published_;
    mutable std::mutex ports_mutex_; ///< A sandbox above reads the ports that this one adds.
    std::set<std::uint16_t> host_ports_;
};

} // namespace cordon::sandbox
