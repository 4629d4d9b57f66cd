#include "linux/warden/process/tracer.hpp"

#include "linux/warden/filter_options.hpp"
#include "linux/warden/process/stopped_call.hpp"
#include "linux/warden/process/table.hpp"
#include "platform/posix/folder.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

namespace cordon::sandbox {
namespace {

using namespace std::chrono_literals;

/// What a stop at a system call gives as its signal.
constexpr int call_stop = SIGTRAP | 0x80;

bool is_first_thread(pid_t thread) { return ::tgkill(thread, thread, 0) == 0; }

std::vector<pid_t> threads_beside(pid_t thread) {
    std::vector<pid_t> threads;
    for (const auto& entry : posix::entries_of("/proc/" + std::to_string(thread) + "/task")) {
        if (const auto id = parse_number<pid_t>(entry.name)) threads.push_back(*id);
    }
    return threads;
}

bool has_handler(pid_t thread, int signal) {
    return ((status_field(thread, "SigCgt", 16).value_or(0) >> (signal - 1)) & 1U) != 0;
}

/// The calls that fail at any signal. One with a time-out is left to, since a restart would prolong
/// it.
bool waits_for_ever(const seccomp_data& call) {
    switch (call.nr) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait: return static_cast<int>(call.args[3]) < 0;
    case SYS_epoll_pwait2:
    case SYS_semtimedop: return call.args[3] == 0;
    case SYS_rt_sigtimedwait: return call.args[2] == 0;
    case SYS_semop: return true;
    default: return false;
    }
}

bool stops_jobs(int signal) {
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

} // namespace

bool Tracer::ask(pid_t thread, std::function<bool()> request) {
    // Asked first, since the thread itself may be among those that end.
    const auto process = static_cast<pid_t>(status_field(thread, "Tgid", 10).value_or(0));
    std::future<bool> answer = requests_.lock()->emplace_back(std::move(request)).get_future();
    doorbell_.ring();
    while (answer.wait_for(50ms) == std::future_status::timeout)
        collect_ended_threads_beside(process);
    return answer.get();
}

/// Seizing a thread waits for its process's exec, which waits until the tracer has collected the
/// other threads. Any thread of the warden may do that.
void Tracer::collect_ended_threads_beside(pid_t thread) {
    for (const pid_t sibling : threads_beside(thread)) {
        siginfo_t event{};
        ::waitid(P_PID, static_cast<id_t>(sibling), &event, WEXITED | WNOHANG | WNOWAIT | __WALL);
        const bool has_ended = event.si_code == CLD_EXITED || event.si_code == CLD_KILLED;
        if (has_ended && sibling != command_ && ::waitpid(sibling, nullptr, WNOHANG | __WALL) > 0)
            forget(sibling);
    }
}

void Tracer::serve_requests() {
    auto requests = std::exchange(*requests_.lock(), {});
    for (auto& request : requests) request();
}

bool Tracer::seize(pid_t thread) {
    std::erase_if(left_alone_until_, [](const auto& entry) { return entry.second < Clock::now(); });
    if (traced_.lock()->contains(thread)) return true;
    // The child of a vfork is left out. It keeps its signals blocked until it has run a program.
    long options =
        PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    // If the warden dies, a program that it had yet to check must not run.
    if ((filter_.options & filter::brokers_reads) != 0) options |= PTRACE_O_EXITKILL;
    if (left_alone_until_.contains(thread) || ::ptrace(PTRACE_SEIZE, thread, 0, options) != 0)
        return false;
    traced_.lock()->try_emplace(thread);
    return true;
}

bool Tracer::watch(pid_t thread) {
    if (traced_.lock()->contains(thread)) return true;
    return ask(thread, [&] { return seize(thread); });
}

bool Tracer::watches_process_of(pid_t thread) {
    const auto traced = traced_.lock();
    const auto found = traced->find(thread);
    return found != traced->end() && found->second.with_whole_process;
}

void Tracer::watch_process_of(pid_t thread) {
    ask(thread, [&] {
        if (!seize(thread)) return false;
        // A thread that is not traced yet may start another meanwhile.
        std::set<pid_t> seen{thread};
        for (std::size_t count = 0; count != seen.size();) {
            count = seen.size();
            for (const pid_t sibling : threads_beside(thread)) {
                if (seen.insert(sibling).second) seize(sibling);
            }
        }
        return (*traced_.lock())[thread].with_whole_process = true;
    });
}

void Tracer::expect_signal(pid_t thread, int signal) {
    if ((filter_.options & filter::sees_handlers) != 0 && signal > filter::last_watched_signal &&
        !watches_process_of(thread) && is_descendant(thread))
        watch_process_of(thread);
}

bool Tracer::begin_release(pid_t thread) {
    return ask(thread, [&] {
        left_alone_until_[thread] = Clock::now() + 1s;
        // Only the kernel knows of a new child whose first stop has not been seen.
        if (::ptrace(PTRACE_INTERRUPT, thread, 0, 0) != 0) return false;
        return (*traced_.lock())[thread].is_to_be_released = true;
    });
}

void Tracer::await_release(pid_t thread) {
    auto traced = traced_.lock();
    released_.wait_for(traced.lock, 5s, [&] { return !traced->contains(thread); });
}

void Tracer::set_interruptible(const Call& call, bool is_interruptible) {
    const auto traced = traced_.lock();
    if (const auto found = traced->find(call.thread()); found != traced->end())
        found->second.interruptible = is_interruptible ? std::optional(call.data()) : std::nullopt;
}

void Tracer::forget(pid_t thread) {
    traced_.lock()->erase(thread);
    released_.notify_all();
}

bool Tracer::lets_run(pid_t thread) {
    const auto traced = traced_.lock();
    const auto found = traced->find(thread);
    return found != traced->end() && !found->second.is_stopped;
}

void Tracer::mend_interrupted_call(pid_t thread, int signal, const Traced& traced) const {
    auto stopped = StoppedCall::of(thread);
    if (!stopped) return;
    const seccomp_data& call = stopped->call();
    if (!stopped->may_restart()) {
        // A traced thread is woken even by a signal that it ignores.
        if (waits_for_ever(call) && !stops_jobs(signal) && !has_handler(thread, signal))
            stopped->restart();
        return;
    }
    if (!filter_.finishes_calls) restarts_.note_interrupted(thread, call);
    // A terminal sends SIGTTOU in answer to a call, and would do so again.
    const bool is_interruptible =
        signal == SIGTTOU || (traced.interruptible && is_same_call(*traced.interruptible, call));
    if (!is_interruptible && filter_.brokers(call)) stopped->restart();
}

bool Tracer::on_stop(pid_t thread, int wait_status) {
    const int event = wait_status >> 16;
    const int signal = WSTOPSIG(wait_status);
    const bool is_stopped = event == PTRACE_EVENT_STOP && stops_jobs(signal);
    if (event == PTRACE_EVENT_EXEC) {
        // A thread takes its process's id when it runs a program.
        unsigned long former_id = 0;
        ::ptrace(PTRACE_GETEVENTMSG, thread, 0, &former_id);
        forget(static_cast<pid_t>(former_id));
        on_exec_(thread);
    }

    // Locked until the thread runs on, so that what a worker finds here is true by then.
    const auto all = traced_.lock();
    const auto [entry, is_new_child] = all->try_emplace(thread);
    Traced& traced = entry->second;
    if (is_new_child) traced.with_whole_process = is_first_thread(thread);
    traced.is_stopped = is_stopped;
    const bool is_at_call = signal == call_stop;
    const long delivered = event == 0 && !is_at_call ? signal : 0;
    const bool leaves = event == PTRACE_EVENT_EXEC || traced.is_to_be_released;

    const bool holds =
        !leaves && (delivered != 0 ? traced.hold.begin_in_storm(thread, signal)
                                   : is_at_call && is_entering_brokered_call(thread));
    if (!holds) traced.hold.end(thread);
    // The tracer's own interruptions end a call too, on an old kernel.
    if (delivered != 0 || (event == PTRACE_EVENT_STOP && !filter_.finishes_calls))
        mend_interrupted_call(thread, signal, traced);
    const auto how = leaves       ? PTRACE_DETACH
                     : holds      ? PTRACE_SYSCALL
                     : is_stopped ? PTRACE_LISTEN
                                  : PTRACE_CONT;
    ::ptrace(how, thread, 0, delivered);
    if (leaves) {
        all->erase(entry);
        released_.notify_all();
    }
    return is_stopped;
}

void Tracer::end_holds() {
    for (const auto all = traced_.lock(); const auto& [thread, traced] : *all) {
        if (traced.hold.is_on()) ::ptrace(PTRACE_INTERRUPT, thread, 0, 0);
    }
}

/// Such a call is not over until it has been served, and looks at no signal mask unless it is an
/// exec.
bool Tracer::is_entering_brokered_call(pid_t thread) const {
    __ptrace_syscall_info info{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info);
    seccomp_data call{static_cast<int>(info.entry.nr), info.arch, info.instruction_pointer, {}};
    std::ranges::copy(info.entry.args, call.args);
    return info.op == PTRACE_SYSCALL_INFO_ENTRY && call.nr != SYS_execve &&
           call.nr != SYS_execveat && filter_.brokers(call);
}

} // namespace cordon::sandbox
