#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>
#include <sys/user.h>

#include <optional>

namespace cordon::sandbox {

/// The system call that a signal has just broken into, in a thread that the tracer has stopped
/// before the handler runs. All that depends on the processor's registers is here.
class StoppedCall {
public:
    /// Unset if the thread was not in a call.
    static std::optional<StoppedCall> of(pid_t thread);

    [[nodiscard]] const seccomp_data& call() const { return call_; }
    /// Whether the call will be made again, if the handler asks for that. Otherwise it has failed.
    [[nodiscard]] bool may_restart() const { return may_restart_; }
    /// Has it made again, whatever the handler asks.
    void restart();

private:
    pid_t thread_ = 0;
    user_regs_struct registers_{};
    seccomp_data call_{};
    bool may_restart_ = true;
};

} // namespace cordon::sandbox
