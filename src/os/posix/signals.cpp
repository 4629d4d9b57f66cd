#include "os/signals.hpp"

#include "os/deadline.hpp"
#include "platform/posix/fd.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <thread>

namespace cordon::os {
namespace {

constexpr std::array faults{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

std::atomic<pthread_t> relay_thread;
std::atomic<const std::string*> crash_message;
int crash_status = 0;

sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

/// A fault that is blocked gets no handler.
void mask_faults(int how) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : faults) sigaddset(&set, signal);
    ::pthread_sigmask(how, &set, nullptr);
}

void on_fault(int signal, siginfo_t* info, void* /*state*/) {
    // One that another process sent is meant for the command.
    const bool was_sent = info->si_code == SI_USER && info->si_pid != ::getpid();
    if (const pthread_t relay = relay_thread; was_sent && relay != pthread_t{}) {
        ::pthread_kill(relay, signal);
        return;
    }
    const std::string& message = *crash_message;
    [[maybe_unused]] const auto written = ::write(2, message.data(), message.size());
    ::_exit(crash_status);
}

} // namespace

void take_default_action(int signal) {
    const sigset_t set = only(signal);
    const auto previous = std::signal(signal, SIG_DFL);
    // Raised while blocked, so that it and one already pending make one stop, not two.
    ::raise(signal);
    ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    std::signal(signal, previous);
}

void report_crashes(std::string message, int status) {
    static auto& messages = *new std::list<std::string>; // A handler may be reading any of them.
    crash_status = status;
    if (crash_message.exchange(&messages.emplace_back(std::move(message))) != nullptr) return;
    static std::array<char, 1 << 16> spare_stack; // For when the main thread's has overflowed.
    stack_t stack{};
    stack.ss_sp = spare_stack.data();
    stack.ss_size = spare_stack.size();
    ::sigaltstack(&stack, nullptr);
    struct sigaction handled{};
    handled.sa_sigaction = on_fault;
    handled.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    for (const int signal : faults) {
        // The command inherits one that the caller ignores.
        struct sigaction before{};
        if (::sigaction(signal, &handled, &before) == 0 && before.sa_handler != SIG_DFL)
            ::sigaction(signal, &before, nullptr);
    }
}

struct SignalRelay::State {
    sigset_t inherited{};
    sigset_t held{};
    std::thread relay;
    std::optional<Deadline> deadline;
    std::atomic<bool> is_stopping = false;
    std::atomic<bool> relayed_stop = false;
};

SignalRelay::SignalRelay() : state_(std::make_unique<State>()) {
    sigfillset(&state_->held);
    ::pthread_sigmask(SIG_BLOCK, &state_->held, &state_->inherited);
    mask_faults(SIG_UNBLOCK);
}

SignalRelay::~SignalRelay() {
    stop();
    // The gateway writes to sockets whose peers may have gone.
    sigaddset(&state_->inherited, SIGPIPE);
    ::pthread_sigmask(SIG_SETMASK, &state_->inherited, nullptr);
}

std::uint64_t SignalRelay::inherited_mask() const {
    static const sigset_t at_start = state_->inherited;
    std::uint64_t mask = 0;
    for (int signal = 1; signal < NSIG && signal <= 64; ++signal) {
        if (sigismember(&at_start, signal) == 1) mask |= std::uint64_t{1} << (signal - 1);
    }
    return mask;
}

void SignalRelay::start(std::function<void(int)> forward,
                        std::optional<std::chrono::milliseconds> time_limit,
                        std::function<void(int)> expire) {
    State& state = *state_;
    state.is_stopping = false;
    mask_faults(SIG_BLOCK);
    state.relay = std::thread([&state, forward = std::move(forward)] {
        for (int signal = 0; ::sigwait(&state.held, &signal) == 0 && !state.is_stopping;) {
            if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
                state.relayed_stop = true;
            if (signal != SIGCHLD && signal != SIGPIPE) forward(signal);
        }
    });
    relay_thread = state.relay.native_handle();
    mask_faults(SIG_UNBLOCK);
    if (time_limit) state.deadline.emplace(*time_limit, std::move(expire));
}

void SignalRelay::stop() {
    State& state = *state_;
    if (!state.relay.joinable()) return;
    state.is_stopping = true;
    relay_thread = pthread_t{};
    ::pthread_kill(state.relay.native_handle(), SIGPIPE);
    state.relay.join();
    state.deadline.reset();
}

void SignalRelay::mirror_stop(int signal) {
    if (!state_->relayed_stop.exchange(false) &&
        !posix::Fd(::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK)))
        return;
    if (!state_->deadline) return take_default_action(signal);
#ifdef __linux__
    // Stopping must not be a way past the time limit, so a timer wakes Cordon for it.
    sigevent wake{};
    wake.sigev_notify = SIGEV_SIGNAL;
    wake.sigev_signo = SIGCONT;
    timer_t timer{};
    if (::timer_create(CLOCK_MONOTONIC, &wake, &timer) != 0) return;
    const auto left = std::chrono::ceil<std::chrono::seconds>(state_->deadline->when -
                                                              std::chrono::steady_clock::now());
    const itimerspec when{{1, 0}, {std::max<time_t>(left.count(), 1), 0}};
    ::timer_settime(timer, 0, &when, nullptr);
    take_default_action(signal);
    ::timer_delete(timer);
#endif
}

void die_of(int signal) {
    const rlimit no_core{0, 0};
    ::setrlimit(RLIMIT_CORE, &no_core);
    take_default_action(signal);
    ::_exit(128 + signal);
}

} // namespace cordon::os
