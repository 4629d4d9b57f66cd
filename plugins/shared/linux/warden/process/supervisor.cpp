#include "linux/warden/process/supervisor.hpp"

#include "linux/warden/process/table.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

constexpr std::chrono::milliseconds sample_interval{50};

sigset_t only(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

bool take_pending(const sigset_t& set) {
    const timespec now{};
    return ::sigtimedwait(&set, nullptr, &now) > 0;
}

bool is_pending(int signal) {
    sigset_t pending;
    return ::sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

/// Shared pages are divided among their users, which costs more to find out than the resident size.
std::uint64_t proportional_bytes(pid_t pid) {
    const std::string usage = posix::read_file("/proc/" + std::to_string(pid) + "/smaps_rollup");
    const auto fields = split(usage, " \n");
    const auto label = std::ranges::find(fields, "Pss:");
    return fields.end() - label < 2 ? 0 : parse_number<std::uint64_t>(label[1]).value_or(0) * 1024;
}

} // namespace

Supervisor::Supervisor(const Orders& orders, const Channel& launcher, Broker& broker, pid_t command)
    : orders_(orders), launcher_(launcher), broker_(broker), command_(command) {}

std::optional<int> Supervisor::run() {
    // What came before the command existed did not reach it, so it must not count as delivered.
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGCHLD);
    while (take_pending(all)) {
    }
    const sigset_t child_changes = only(SIGCHLD);
    const Fd children(checked(::signalfd(-1, &child_changes, SFD_CLOEXEC), "watch the command"));
    const bool samples = orders_.process_limit > 0 || orders_.memory_limit > 0;
    auto next_sample = std::chrono::steady_clock::now() + sample_interval;
    for (;;) {
        std::array watched{pollfd{launcher_.fd(), POLLIN, 0}, pollfd{children.get(), POLLIN, 0}};
        ::poll(watched.data(), watched.size(),
               samples ? static_cast<int>(sample_interval.count()) : -1);
        if (watched[0].revents != 0) {
            auto next = launcher_.receive<message::ToSupervisor>();
            if (!next) return std::nullopt;
            std::visit([this](auto& order) { obey(order); }, *next);
        }
        const auto status =
            watched[1].revents != 0 && take_pending(child_changes) ? reap() : std::nullopt;
        if (samples && (status || std::chrono::steady_clock::now() >= next_sample)) {
            check_limits();
            next_sample = std::chrono::steady_clock::now() + sample_interval;
        }
        if (status) return status;
    }
}

void Supervisor::obey(message::Pause& question) {
    const bool is_paused = question.holds_still && pause();
    if (!is_paused) resume();
    Channel::answer(question, {is_paused == question.holds_still ? 0 : EAGAIN});
}

void Supervisor::obey(message::DialInside& request) {
    if (!request.client) return;
    if (const Fd inside = broker_.servers().dial(request.port))
        launcher_.send(message::Relay{message::lend(inside), std::move(request.client)});
}

bool Supervisor::pause() {
    for (int round = 0; round < 100; ++round) {
        bool is_still = true;
        for (const ProcessInfo& process : descendants()) {
            const bool is_known = std::ranges::count(paused_, process.pid) > 0;
            // One that sleeps without interruption stops as soon as it wakes.
            if (process.state == 'T' || process.state == 't' || process.state == 'Z' ||
                (is_known && process.state == 'D'))
                continue;
            is_still = false;
            ::kill(process.pid, SIGSTOP);
            if (!is_known) paused_.push_back(process.pid);
        }
        if (is_still) return true;
        ::usleep(2000);
    }
    return false;
}

void Supervisor::resume() {
    // Children first, so that no shell sees a job of its own stopped.
    for (; !paused_.empty(); paused_.pop_back()) ::kill(paused_.back(), SIGCONT);
}

std::optional<int> Supervisor::reap() {
    const std::scoped_lock not_tracing(broker_.tracing());
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
        if (pid != command_) continue;
        if (!WIFSTOPPED(status)) return status;
        if (paused_.empty()) launcher_.send(message::Stopped{WSTOPSIG(status)});
    }
    return std::nullopt;
}

void Supervisor::forward(int signal) const {
    // The warden shares Cordon's process group and blocks every signal. If it got this one too, the
    // signal went to the whole group, as Ctrl-C does, and the command already has it.
    const bool went_to_group = signal != SIGKILL && take_pending(only(signal));
    // A SIGCONT wipes a pending Ctrl-Z. Passed on late, it would stop the command a second time.
    if (signal == SIGTSTP && !went_to_group && is_pending(SIGCONT)) return;
    if (!went_to_group || ::getpgid(command_) != ::getpgrp()) ::kill(command_, signal);
}

void Supervisor::check_limits() {
    const auto processes = descendants();
    const auto total = [&](auto measure) {
        return std::transform_reduce(processes.begin(), processes.end(), std::uint64_t{0},
                                     std::plus(), measure);
    };
    const std::uint64_t tasks = total([](const ProcessInfo& p) { return p.threads; });
    if (orders_.process_limit > 0 &&
        tasks + (orders_.limits_by_rlimit ? 2 : 0) > orders_.process_limit) {
        // A command that has just given up on a refused fork is itself no longer counted.
        const bool has_ended = ::kill(command_, 0) != 0;
        const bool is_hit =
            !orders_.limits_by_rlimit || has_ended || tasks >= orders_.process_limit;
        if (is_hit && !std::exchange(reported_processes_, true))
            launcher_.send(message::HitLimit{Resource::processes});
        if (!orders_.limits_by_rlimit && !has_ended) ::kill(command_, SIGKILL);
    }
    if (orders_.memory_limit > 0 &&
        total([](const ProcessInfo& p) { return p.resident_bytes; }) > orders_.memory_limit &&
        total([](const ProcessInfo& p) { return proportional_bytes(p.pid); }) >
            orders_.memory_limit) {
        launcher_.send(message::HitLimit{Resource::memory});
        if (is_descendant(command_)) ::kill(command_, SIGKILL);
    }
}

} // namespace cordon::sandbox
