#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>

namespace cordon::sandbox {

/// A signal reaches a traced thread more slowly than a loop can send it, so in a storm the thread
/// would do nothing but run its handler. Then every other signal is held back until the thread has
/// come to its next system call. The thread cannot tell, since no call sees its mask meanwhile.
class SignalHold {
public:
    /// Call at each stop for a signal. If it returns true, pass the signal on as usual, and the
    /// kernel queues it again.
    bool begin_in_storm(pid_t thread, int signal);
    /// Call while the thread is stopped.
    void end(pid_t thread);
    [[nodiscard]] bool is_on() const { return held_ != 0; }

private:
    std::uint64_t held_ = 0;
    std::uint64_t last_place_ = 0;
    unsigned signals_in_a_row_ = 0;
    bool was_last_held_ = false;
    std::chrono::steady_clock::time_point last_stop_;
};

} // namespace cordon::sandbox
