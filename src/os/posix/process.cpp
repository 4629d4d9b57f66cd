#include "os/process.hpp"

#include "os/deadline.hpp"
#include "os/posix/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace cordon::os {
namespace {

sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

/// Takes `signal`'s default action now, on this thread.
void take_default_action(int signal) {
    const sigset_t set = only(signal);
    const auto previous = std::signal(signal, SIG_DFL);
    // Raised while blocked, so that it and one already pending make one stop, not two.
    ::raise(signal);
    ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
    ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
    std::signal(signal, previous);
}

std::pair<Descriptor, Descriptor> make_pipe() {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) throw failure("make", "a pipe");
    for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    std::ranges::transform(strings, pointers.begin(),
                           [](std::string& text) { return text.data(); });
    return pointers;
}

} // namespace

Captured capture(const std::vector<std::string>& argv, const Environment& environment,
                 const std::string& folder, std::string_view input, bool quiet,
                 const std::function<bool()>& is_moot) {
    auto [child_input, our_input] = make_pipe();
    auto [our_output, child_output] = make_pipe();
    // It is short, so it fits in the pipe.
    ::fcntl(our_input, F_SETFL, O_NONBLOCK);
    if (::write(our_input, input.data(), input.size()) != std::ssize(input))
        throw Error("the question is too long for " + ticked(argv.at(0)));
    our_input = Descriptor();

    std::vector<std::string> arguments{"/bin/sh", "-c", R"(cd "$0" && exec "$@")", folder};
    arguments.insert(arguments.end(), argv.begin(), argv.end());
    std::vector<std::string> variables;
    for (const auto& [name, value] : environment) variables.push_back((name + "=").append(value));

    posix_spawn_file_actions_t actions{};
    posix_spawnattr_t attributes{};
    sigset_t none;
    sigemptyset(&none);
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, child_input, 0);
    ::posix_spawn_file_actions_adddup2(&actions, child_output, 1);
    if (quiet) ::posix_spawn_file_actions_addopen(&actions, 2, "/dev/null", O_WRONLY, 0);
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigmask(&attributes, &none);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    errno = ::posix_spawn(&child, "/bin/sh", &actions, &attributes, pointers_to(arguments).data(),
                          pointers_to(variables).data());
    ::posix_spawn_file_actions_destroy(&actions);
    ::posix_spawnattr_destroy(&attributes);
    if (child == 0) throw failure("start", argv[0]);
    child_output = Descriptor();

    Captured result;
    std::array<char, 4096> chunk{};
    for (pollfd output{our_output, POLLIN, 0};;) {
        if ((is_moot && is_moot()) || result.output.size() > (1U << 20U)) {
            ::kill(child, SIGKILL);
            break;
        }
        if (::poll(&output, 1, 50) <= 0) continue;
        const ssize_t count = ::read(our_output, chunk.data(), chunk.size());
        if (count <= 0) break;
        result.output.append(chunk.data(), static_cast<std::size_t>(count));
    }
    ::waitpid(child, &result.status, 0);
    result.status =
        WIFEXITED(result.status) ? WEXITSTATUS(result.status) : 128 + WTERMSIG(result.status);
    return result;
}

std::vector<std::string> shell_command(const std::string& line) { return {"/bin/sh", "-c", line}; }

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
    state.relay = std::thread([&state, forward = std::move(forward)] {
        for (int signal = 0; ::sigwait(&state.held, &signal) == 0 && !state.is_stopping;) {
            if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
                state.relayed_stop = true;
            if (signal != SIGCHLD && signal != SIGPIPE) forward(signal);
        }
    });
    if (time_limit) state.deadline.emplace(*time_limit, std::move(expire));
}

void SignalRelay::stop() {
    State& state = *state_;
    if (!state.relay.joinable()) return;
    state.is_stopping = true;
    ::pthread_kill(state.relay.native_handle(), SIGPIPE);
    state.relay.join();
    state.deadline.reset();
}

void SignalRelay::mirror_stop(int signal) {
    if (!state_->relayed_stop.exchange(false) &&
        Descriptor(::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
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

void release_streams() {
    const Descriptor nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int stream : {0, 1}) ::dup2(nothing, stream);
}

} // namespace cordon::os
