#pragma once

#include "linux/common/locked.hpp"
#include "linux/warden/call.hpp"
#include "linux/warden/doorbell.hpp"
#include "linux/warden/filter.hpp"
#include "linux/warden/process/signal_hold.hpp"
#include "linux/warden/restarts.hpp"

#include <condition_variable>
#include <csignal>
#include <future>
#include <map>

/// Before Linux 7.4, a signal can break into a call that is waiting for the broker to take it up.
/// If the handler lacks SA_RESTART, `mkdir` then fails with EINTR, which it never does unconfined.
/// So the warden traces the processes that have such a handler, and has the kernel make the call
/// again. It also traces a thread to see it die, or to see which program it loads.
///
/// A thread can have one tracer, so the warden gives way to a debugger. It lets go at each exec.
namespace cordon::sandbox {

class Tracer {
public:
    /// `on_exec` is called while a process that has loaded a program has yet to run it.
    Tracer(Filter filter, pid_t command, const Doorbell& doorbell, Restarts& restarts,
           std::function<void(pid_t)> on_exec)
        : filter_(filter), command_(command), doorbell_(doorbell), restarts_(restarts),
          on_exec_(std::move(on_exec)) {}

    // ---- For the workers ----

    /// Whether a handler with these flags could spoil a brokered call.
    [[nodiscard]] bool minds_handler(unsigned long flags) const {
        return (flags & SA_RESTART) == 0 || !filter_.finishes_calls;
    }
    /// Returns false if it cannot be traced.
    bool watch(pid_t thread);
    /// Watches all the threads of its process, and those that they start.
    void watch_process_of(pid_t thread);
    /// Before `signal` is sent to a process of the run, or may be later.
    void expect_signal(pid_t thread, int signal);
    [[nodiscard]] bool watches_process_of(pid_t thread);

    /// Lets go of a thread when it next stops, and makes it stop. Returns whether it was traced.
    bool begin_release(pid_t thread);
    void await_release(pid_t thread);

    /// Says whether a signal may interrupt the caller's call from now on, as it would unconfined.
    void set_interruptible(const Call& call, bool is_interruptible);

    // ---- For the supervisor, since only the thread that began to trace may go on ----

    void serve_requests();
    /// Deals with a traced thread's stop. Returns true if job control has stopped it.
    bool on_stop(pid_t thread, int wait_status);
    /// Ends the holds on signals of threads that make no system call. Call it soon after each stop.
    void end_holds();
    void forget(pid_t thread);
    /// Whether the thread is traced, and will run on although /proc may show it as stopped.
    [[nodiscard]] bool lets_run(pid_t thread);

private:
    using Clock = std::chrono::steady_clock;

    struct Traced {
        bool with_whole_process = false;
        bool is_stopped = false;
        bool is_to_be_released = false;
        std::optional<seccomp_data> interruptible = {};
        SignalHold hold = {};
    };

    /// Has the supervisor run `request`, which is about `thread`, and waits.
    bool ask(pid_t thread, std::function<bool()> request);
    void collect_ended_threads_beside(pid_t thread);
    bool seize(pid_t thread);
    [[nodiscard]] bool is_entering_brokered_call(pid_t thread) const;
    void mend_interrupted_call(pid_t thread, int signal, const Traced& traced) const;

    Filter filter_;
    pid_t command_;
    const Doorbell& doorbell_;
    Restarts& restarts_;
    std::function<void(pid_t)> on_exec_;
    Locked<std::vector<std::packaged_task<bool()>>> requests_;
    Locked<std::map<pid_t, Traced>> traced_;
    std::condition_variable released_;
    /// Threads that a debugger is about to take, and must find free.
    std::map<pid_t, Clock::time_point> left_alone_until_;
};

} // namespace cordon::sandbox
