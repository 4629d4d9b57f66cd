#pragma once

#include "cordon/evaluator.hpp"
#include "cordon/plugin/abi.h"
#include "host/upstream.hpp"

#include <memory>

namespace cordon {

class Secrets;

/// What the gateway tells the run, from any thread.
class GatewayListener {
public:
    virtual ~GatewayListener() = default;
    virtual void refused(const Access& access, const Decision& decision) = 0;
    /// The policy allows the connection, and something else went wrong.
    virtual void failed(const std::string& target, const std::string& why) = 0;
    /// The command has ended, and a server has stopped reading what it sent.
    virtual void gave_up_delivering() = 0;
    /// Returns a function that blocks until a person has answered. It may outlive the listener.
    virtual std::function<bool()> question_about(const Access& access) = 0;
    /// The policy as it is now, if a person has changed it since the launch. It lasts as long as
    /// the listener.
    virtual const Evaluator* newer_rules() = 0;
};

/// The only way out of a sandbox. It runs on a thread of its own; any thread may call it.
class Gateway {
public:
    /// `secrets` may be null.
    Gateway(const Evaluator& evaluator, Upstream upstream, GatewayListener& listener,
            Secrets* secrets);
    Gateway(const Gateway&) = delete;
    Gateway& operator=(const Gateway&) = delete;
    /// Delivers what the command sent before it ended, then stops.
    ~Gateway();

    // These four are cordon_host's functions of the same names.
    void connect(const Address& address, std::uint16_t port, std::chrono::milliseconds patience,
                 std::function<cordon_socket(int)> done);
    void relay(cordon_socket inside, cordon_socket outside);
    void serve_dns(cordon_socket socket);
    void watch(cordon_socket socket, std::function<bool()> ready);

    struct Proxy {
        std::uint16_t port = 0;
        std::vector<std::string> variables;
    };

    Proxy open_proxy();

    /// Whether the command has asked for any connection.
    [[nodiscard]] bool has_dialled() const;

private:
    struct Running;
    std::unique_ptr<Running> running_;
};

} // namespace cordon
