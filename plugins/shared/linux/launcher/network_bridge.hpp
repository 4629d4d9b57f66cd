#pragma once

#include "cordon/plugin/backend.hpp"
#include "linux/common/sockets.hpp"

#include <poll.h>

#include <mutex>

namespace cordon::sandbox {

/// Joins the sockets of a sandbox to the host's gateway. The warden sends each connect() that
/// leaves the sandbox here; if the gateway agrees, the command's socket is connected to the
/// landing, a server on the sandbox's loopback, and the gateway gets the other end.
class NetworkBridge {
public:
    NetworkBridge(plugin::Host host, const Channel& warden, std::string session_dir,
                  bool has_namespaces);
    NetworkBridge(const NetworkBridge&) = delete;
    NetworkBridge& operator=(const NetworkBridge&) = delete;
    ~NetworkBridge();

    void open(message::OpenNetwork& question);
    void publish(message::Publish& question);
    static void open_socket(message::OpenSocket& question);
    void serve_dns(message::ServeDns& socket) const;
    void relay(message::Relay& streams) const;

    /// Adds the published servers, for accept() to be called when one is ready.
    void watch(std::vector<pollfd>& watched) const;
    void accept(int server);

    struct Landing;

private:
    struct Published {
        Fd server;
        std::uint16_t port;
    };

    static int take_connect(void* bridge) noexcept;
    void connect(message::Connect& message);
    int start_serving(std::uint16_t port, bool on_host);
    [[nodiscard]] std::string session_path(std::uint16_t port) const;
    [[nodiscard]] Fd dial_session(std::uint16_t port) const;

    plugin::Host host_;
    const Channel& warden_;
    std::string session_dir_;
    bool has_namespaces_;
    std::shared_ptr<Landing> landing_;
    std::optional<Channel> connects_;
    mutable std::mutex ports_mutex_; ///< The gateway's thread reads the ports that this one adds.
    std::vector<Published> published_;
    std::set<std::uint16_t> host_ports_;
    std::set<std::uint16_t> session_ports_;
};

} // namespace cordon::sandbox
