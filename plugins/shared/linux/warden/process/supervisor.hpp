#pragma once

#include "linux/warden/broker.hpp"

#include <chrono>

namespace cordon::sandbox {

/// The warden's main thread: passes signals on, reaps, and samples the limits that no cgroup holds.
class Supervisor {
public:
    Supervisor(const Orders& orders, const Channel& launcher, Broker& broker, pid_t command);

    /// Returns the command's wait status, or nothing if the launcher has gone.
    std::optional<int> run();

private:
    void obey(const message::Signal& signal) const { forward(signal.number); }
    void obey(message::Pause& question);
    void obey(message::DialInside& request);
    std::optional<int> reap();
    void forward(int signal) const;
    void check_limits();
    bool pause();
    void resume();

    const Orders& orders_;
    const Channel& launcher_;
    Broker& broker_;
    pid_t command_;
    std::vector<pid_t> paused_; ///< Parents before their children.
    bool reported_processes_ = false;
};

} // namespace cordon::sandbox
