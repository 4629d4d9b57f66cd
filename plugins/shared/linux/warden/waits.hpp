#pragma once

#include "linux/warden/call.hpp"
#include "linux/warden/process/tracer.hpp"
#include "linux/warden/workers.hpp"

#include <pthread.h>

#include <list>

namespace cordon::sandbox {

/// The calls that wait for another process, such as `accept`. A worker waits in the caller's place,
/// and must stop when the caller gets a signal or dies.
class Waits {
public:
    /// A wait that is `lasting` is given a stand-in worker at once, and ends before the parent of a
    /// caller that was killed can start another.
    enum class Expected { brief, lasting };
    using Attempt = std::function<Reply(const Fd& held)>;

    Waits(Workers& workers, Tracer& tracer);

    /// Runs `attempt`, which may block. `held` is closed before the wait counts as over.
    Reply run(const Call& call, Expected expected, Fd held, const Attempt& attempt);

    /// For the supervisor: interrupts the waits whose callers have a signal or have gone.
    void interrupt_signalled();
    /// Returns once no worker waits for a caller that has gone.
    void end_abandoned();

private:
    struct Wait {
        const Call& call;
        pthread_t worker;
        bool is_interrupted = false;
    };

    Workers& workers_;
    Tracer& tracer_;
    Locked<std::list<Wait>> waits_;
};

} // namespace cordon::sandbox
