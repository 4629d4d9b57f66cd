#include "linux/warden/process/process_calls.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/process/table.hpp"

#include <linux/major.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

Reply if_in_run(const Call& call, pid_t target) {
    if (target == 0 || target == call.thread() || is_descendant(target)) return Reply::proceed();
    return Reply::failure(target > 0 && process_info(target) ? EPERM : ESRCH);
}

Reply signal_one(const Call& call, pid_t target, int signal, Tracer& tracer) {
    tracer.expect_signal(target, signal);
    return if_in_run(call, target);
}

Reply make_timer(const Call& call, Tracer& tracer) {
    const auto event = call.object<sigevent>(1);
    if (event.sigev_notify != SIGEV_NONE) tracer.expect_signal(call.thread(), event.sigev_signo);
    return Reply::proceed();
}

/// A group can hold processes from outside, even with a process namespace: Cordon's own does.
Reply signal_many(const Call& call, pid_t selector, int signal, Tracer& tracer,
                  const SandboxesBeneath& beneath) {
    const pid_t caller = call.process();
    const pid_t group = selector == 0 ? ::getpgid(caller) : -selector;
    std::vector<ProcessInfo> targets = descendants();
    std::erase_if(targets, [&](const ProcessInfo& p) {
        return selector == -1 ? p.pid == caller : p.group != group;
    });
    if (signal < 0 || signal > SIGRTMAX) return Reply::failure(EINVAL);
    if (targets.empty() && selector < -1 && beneath.signal(selector, signal)) return {};
    for (const ProcessInfo& target : targets) tracer.expect_signal(target.pid, signal);
    // Answered first, or the caller's own signal would restart the call and be sent again.
    call.finish(Reply::failure(targets.empty() ? ESRCH : 0));
    for (const ProcessInfo& target : targets) ::kill(target.pid, signal);
    return Reply::elsewhere();
}

/// The namespace knows no other id, and the kernel would call one invalid instead of forbidden.
Reply set_ids(const Call& call, std::size_t count, unsigned own, const Channel& launcher) {
    for (std::size_t index = 0; index < count; ++index) {
        const int id = call.integer(index);
        if (id == -1 || static_cast<unsigned>(id) == own) continue;
        launcher.send(
            message::ClosedFeature{message::ClosedFeature::Feature::other_ids, call.command()});
        return Reply::failure(EPERM);
    }
    return Reply::proceed();
}

/// Cordon's process group has no number in the namespace, so a shell that hands the terminal back
/// asks for group zero.
Reply set_foreground(const Call& call, const Channel& launcher) {
    struct stat file{};
    const bool may_be_terminal =
        ::stat(call.caller().link_to(call.integer(0)).c_str(), &file) == 0 &&
        S_ISCHR(file.st_mode) && major(file.st_rdev) != MEM_MAJOR;
    if (!may_be_terminal || call.object<pid_t>(2) != 0) return Reply::proceed();
    return Reply::failure(launcher.error_from(message::ReclaimTerminal{}));
}

Reply set_handler(const Call& call, Tracer& tracer) {
    if (tracer.watches_process_of(call.thread())) return Reply::proceed();
    struct {
        sighandler_t handler;
        unsigned long flags;
    } action{};
    try {
        call.read(1, &action, sizeof action);
    } catch (const Failure&) {
        return Reply::proceed(); // The kernel finds the same fault.
    }
    if (action.handler != SIG_DFL && action.handler != SIG_IGN &&
        tracer.minds_handler(action.flags))
        tracer.watch_process_of(call.thread());
    return Reply::proceed();
}

Reply give_way_to_debugger(const Call& call, Tracer& tracer) {
    const int request = call.integer(0);
    // The caller can be let go only once it has left this call.
    if (request == PTRACE_TRACEME && tracer.begin_release(call.thread()))
        return Reply::failure(kernel::restart_always);
    const pid_t target = call.integer(1);
    const bool attaches = request == PTRACE_ATTACH || request == PTRACE_SEIZE;
    if (attaches && target != call.thread() && tracer.begin_release(target))
        tracer.await_release(target);
    return Reply::proceed();
}

} // namespace

std::optional<Reply> act_on_process(const Call& call, const Channel& launcher, Tracer& tracer,
                                    const SandboxesBeneath& beneath) {
    constexpr int ioprio_of_process = 1;
    const pid_t first = call.integer(0);
    switch (call.number()) {
    case SYS_kill:
        if (first <= 0) return signal_many(call, first, call.integer(1), tracer, beneath);
        if (beneath.signal(first, call.integer(1))) return Reply{};
        [[fallthrough]];
    case SYS_tkill:
    case SYS_rt_sigqueueinfo: return signal_one(call, first, call.integer(1), tracer);
    case SYS_tgkill:
    case SYS_rt_tgsigqueueinfo: return signal_one(call, first, call.integer(2), tracer);
    case SYS_timer_create: return make_timer(call, tracer);
    case SYS_prlimit64: return call.argument(2) == 0 ? Reply::proceed() : if_in_run(call, first);
    case SYS_sched_setaffinity:
    case SYS_sched_setscheduler:
    case SYS_sched_setparam:
    case SYS_sched_setattr: return if_in_run(call, first);
    case SYS_setpriority:
        return first == PRIO_PROCESS ? if_in_run(call, call.integer(1)) : Reply::failure(EPERM);
    case SYS_ioprio_set:
        return first == ioprio_of_process ? if_in_run(call, call.integer(1))
                                          : Reply::failure(EPERM);
    case SYS_rt_sigaction: return set_handler(call, tracer);
    case SYS_ptrace: return give_way_to_debugger(call, tracer);
    case SYS_process_vm_readv: return Reply::proceed();
    case SYS_fcntl:
        if (call.integer(1) == F_SETOWN) return if_in_run(call, call.integer(2));
        if (call.integer(1) != F_SETSIG) return std::nullopt;
        return signal_one(call, call.thread(), call.integer(2), tracer);
    case SYS_ioctl: return set_foreground(call, launcher);
    case SYS_setuid: return set_ids(call, 1, ::getuid(), launcher);
    case SYS_setreuid: return set_ids(call, 2, ::getuid(), launcher);
    case SYS_setresuid: return set_ids(call, 3, ::getuid(), launcher);
    case SYS_setgid: return set_ids(call, 1, ::getgid(), launcher);
    case SYS_setregid: return set_ids(call, 2, ::getgid(), launcher);
    case SYS_setresgid: return set_ids(call, 3, ::getgid(), launcher);
    default: return std::nullopt;
    }
}

} // namespace cordon::sandbox
