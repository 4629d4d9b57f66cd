#include "linux/warden/process/supervisor.hpp"

#include "linux/warden/process/table.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <span>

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

Supervisor::Supervisor(const Orders& orders, const Channel& launcher, Broker& broker, pid_t command,
                       Fd spawner)
    : orders_(orders), launcher_(launcher), broker_(broker), command_(command) {
    if (orders.is_live)
        commands_.emplace(launcher, std::move(spawner), broker.roster(), broker.streams(),
                          broker.steps(), [&broker] { broker.note_command_end(); });
}

std::optional<int> Supervisor::run() {
    // What came before the command existed did not reach it, so it must not count as delivered.
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGCHLD);
    while (take_pending(all)) {
    }
    const sigset_t child_changes = only(SIGCHLD);
    const Fd children(checked(::signalfd(-1, &child_changes, SFD_CLOEXEC), "watch the command"));
    if (orders_.process_limit > 0 || orders_.memory_limit > 0)
        next_sample_ = Clock::now() + sample_interval;
    while (!wait_status_) {
        std::vector watched{pollfd{launcher_.fd(), POLLIN, 0}, pollfd{children.get(), POLLIN, 0},
                            pollfd{broker_.doorbell().fd(), POLLIN, 0}};
        const std::size_t first_minder = watched.size();
        if (commands_) commands_->watch(watched);
        ::poll(watched.data(), watched.size(), time_until_due());
        // These come first, since what follows can close a channel and reuse its number.
        for (const pollfd& minder : std::span(watched).subspan(first_minder)) {
            if (minder.revents != 0) commands_->hear(minder.fd);
        }
        if (watched[0].revents != 0) {
            auto next = launcher_.receive<message::ToSupervisor>();
            if (!next) return std::nullopt;
            std::visit([this](auto& order) { obey(order); }, *next);
        }
        if ((watched[1].revents != 0 && take_pending(child_changes)) || has_more_to_collect_) {
            collect();
            tick_soon();
        }
        if (watched[2].revents != 0) {
            broker_.doorbell().silence();
            broker_.tracer().serve_requests();
            tick_soon();
        }
        do_what_is_due();
    }
    return wait_status_;
}

void Supervisor::tick_soon() {
    next_tick_ = std::min(next_tick_, Clock::now() + Workers::quick_tick);
}

int Supervisor::time_until_due() const {
    const Clock::time_point due = std::min(
        {next_sample_, next_tick_, next_tending_, commands_ ? commands_->next_deadline() : never});
    if (has_more_to_collect_) return 0;
    if (due == never) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
    return std::max(0, static_cast<int>(left.count()));
}

void Supervisor::do_what_is_due() {
    const Clock::time_point now = Clock::now();
    if (commands_) commands_->end_overdue();
    if (!wait_status_) next_tending_ = broker_.steps().tend();
    if (now >= next_tick_) {
        broker_.tracer().end_holds();
        broker_.waits().interrupt_signalled();
        const auto interval = broker_.workers().tick();
        next_tick_ = interval ? now + *interval : never;
    }
    if (now >= next_sample_ || (wait_status_ && next_sample_ != never)) {
        check_limits();
        next_sample_ = Clock::now() + sample_interval;
    }
}

void Supervisor::obey(message::Signal& signal) {
    signal.command != 0 ? commands_.value().signal(signal) : forward(signal.number);
}

void Supervisor::obey(message::StartCommand& order) {
    reported_processes_ = false;
    commands_.value().start(std::move(order));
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
        collect(); // A traced process stops only once its signal has been passed on.
        bool is_still = true;
        for (const ProcessInfo& process : descendants()) {
            const bool is_known = std::ranges::contains(paused_, process.pid);
            // One that sleeps without interruption stops as soon as it wakes.
            if (process.state == 'T' ||
                (process.state == 't' && !broker_.tracer().lets_run(process.pid)) ||
                process.state == 'Z' || (is_known && process.state == 'D'))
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

void Supervisor::collect() {
    // A storm of signals must not keep the launcher's messages waiting.
    for (int turns_left = 64; turns_left > 0 && !wait_status_; --turns_left) {
        siginfo_t event{};
        ::waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL);
        const pid_t pid = event.si_pid;
        has_more_to_collect_ = pid != 0;
        if (pid == 0) return;
        const bool is_traced_stop = event.si_code == CLD_TRAPPED;
        if (!is_traced_stop) broker_.waits().end_abandoned();
        int status = 0;
        if (::waitpid(pid, &status, WNOHANG | WUNTRACED | __WALL) <= 0) continue;
        if (!WIFSTOPPED(status)) {
            note_end(pid, status);
            continue;
        }
        const bool is_job_stop = !is_traced_stop || broker_.tracer().on_stop(pid, status);
        if (!is_job_stop || !paused_.empty()) continue;
        // The warden's children there are the spawner and the minders, which no command may hold
        // up.
        if (commands_ && !is_traced_stop) {
            ::kill(pid, SIGCONT);
        } else if (pid == command_) {
            launcher_.send(message::Stopped{WSTOPSIG(status)});
        }
    }
}

void Supervisor::note_end(pid_t child, int wait_status) {
    broker_.tracer().forget(child);
    if (child == command_) wait_status_ = wait_status;
    if (commands_ && !commands_->note_end(child, wait_status)) wait_status_ = SIGKILL;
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
    const std::uint64_t threads = total([](const ProcessInfo& p) { return p.threads; });
    const std::uint64_t tasks = threads - std::min(threads, orders_.helpers());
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
