#pragma once

#include "linux/warden/command_start.hpp"
#include "linux/warden/files/open_calls.hpp"
#include "linux/warden/net/socket_calls.hpp"

#include <atomic>

namespace cordon::sandbox {

/// Takes the system calls that the filter holds back, judges them, and performs them for the
/// command.
class Broker {
public:
    Broker(const Orders& orders, const Channel& launcher, StartedCommand command,
           SharedFiles shared, const Streams& streams);

    /// Serves one call at a time, until no process is left to make one.
    void run(Fd rules);

    /// Call once the command's processes have ended, for what they closed by ending.
    void finish();

    Servers& servers() { return servers_; }
    /// Held while the broker traces an exec, when no other thread may wait for children.
    std::mutex& tracing() { return tracing_; }

private:
    /// Built on the broker's own thread, while the command loads.
    struct Handlers {
        FileContext files;
        OpenCalls opens{files};
        SocketCalls sockets;

        Handlers(Broker& broker, std::vector<Rule> rules);
    };

    Reply dispatch(const Call& call);

    const Orders& orders_;
    const Channel& launcher_;
    StartedCommand command_;
    SharedFiles shared_;
    Streams streams_;
    Servers servers_;
    std::mutex tracing_;
    std::mutex serving_; ///< Held by whichever thread uses the handlers.
    std::atomic<bool> has_drafts_ = false;
    std::unique_ptr<Handlers> handlers_;
};

} // namespace cordon::sandbox
