#include "linux/warden/waits.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/process/table.hpp"

#include <csignal>

namespace cordon::sandbox {
namespace {

constexpr int wake_signal = SIGURG;

/// Lets the wake signal interrupt this thread's system calls.
class Wakeable {
public:
    Wakeable() { change_mask(SIG_UNBLOCK); }
    Wakeable(const Wakeable&) = delete;
    Wakeable& operator=(const Wakeable&) = delete;
    ~Wakeable() { change_mask(SIG_BLOCK); }

private:
    static void change_mask(int how) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, wake_signal);
        ::pthread_sigmask(how, &set, nullptr);
    }
};

/// A caller sleeps lightly at first. A signal wakes it, and it then sleeps so that only a kill can.
/// Nothing else tells which of a process's threads the kernel has chosen for a signal.
bool has_signal(const Call& call) {
    const auto caller = process_info(call.thread());
    return caller && caller->state == 'D';
}

Reply reply_of(const Waits::Attempt& attempt, const Fd& held) {
    try {
        const Wakeable wakeable;
        return attempt(held);
    } catch (const Failure& failure) {
        return Reply::failure(failure.error);
    } catch (const std::exception&) {
        return Reply::failure(ENOMEM);
    }
}

} // namespace

Waits::Waits(Workers& workers, Tracer& tracer) : workers_(workers), tracer_(tracer) {
    struct sigaction wake{};
    wake.sa_handler = [](int) {};
    ::sigaction(wake_signal, &wake, nullptr);
}

Reply Waits::run(const Call& call, Expected expected, Fd held, const Attempt& attempt) {
    if (expected == Expected::lasting) {
        workers_.keep_one_ready();
        // A parent hears of a traced thread's death only once its tracer has.
        tracer_.watch(call.thread());
    }
    tracer_.set_interruptible(call, true); // An old kernel does not wait for the broker's word.
    const auto wait = [&] {
        const auto waits = waits_.lock();
        return waits->insert(waits->end(), Wait{call, ::pthread_self()});
    }();
    const auto is_interrupted = [&] {
        const auto waits = waits_.lock();
        return wait->is_interrupted;
    };
    Reply reply = reply_of(attempt, held);
    while (reply.is_failure(EINTR) && !is_interrupted()) reply = reply_of(attempt, held);
    held = Fd();
    waits_.lock()->erase(wait);
    if (reply.is_failure(EINTR)) return Reply::failure(kernel::restart_if_handler_asks);
    tracer_.set_interruptible(call, false);
    return reply;
}

void Waits::interrupt_signalled() {
    const auto waits = waits_.lock();
    for (Wait& wait : *waits) {
        wait.is_interrupted =
            wait.is_interrupted || !wait.call.is_waiting() || has_signal(wait.call);
        // Sent until the wait is over, since the worker may not have been asleep for the first.
        if (wait.is_interrupted) ::pthread_kill(wait.worker, wake_signal);
    }
}

void Waits::end_abandoned() {
    for (int tries_left = 1000; tries_left > 0; --tries_left) {
        bool has_any = false;
        for (const auto waits = waits_.lock(); Wait& wait : *waits) {
            if (wait.call.is_waiting()) continue;
            has_any = wait.is_interrupted = true;
            ::pthread_kill(wait.worker, wake_signal);
        }
        if (!has_any) return;
        ::usleep(100);
    }
}

} // namespace cordon::sandbox
