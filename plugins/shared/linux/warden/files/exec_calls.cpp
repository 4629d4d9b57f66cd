#include "linux/warden/files/exec_calls.hpp"

#include "platform/posix/folder.hpp"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

/// A new image maps only the program and its loader.
bool has_only_readable_images(FileContext& context, pid_t pid) {
    const std::string folder = "/proc/" + std::to_string(pid) + "/map_files";
    const auto mappings = posix::entries_of(folder);
    return !mappings.empty() &&
           std::ranges::all_of(mappings, [&](const posix::FolderEntry& mapping) {
               const std::string image =
                   posix::read_link(join_path(folder, mapping.name)).value_or("");
               if (image.starts_with("/memfd:")) return true;
               const AbsolutePath path = former_path(image);
               const bool is_readable =
                   image.starts_with('/') && context.judge.decide(Action::read, path).allowed();
               if (!is_readable) context.judge.report(Action::read, path);
               return is_readable;
           });
}

/// A script that serves as an interpreter is never mapped, and gives away its first line.
void require_readable_interpreters(FileContext& context, const Call& call, const Place& program,
                                   int depth = 0) {
    constexpr int deepest = 5; // The kernel gives up sooner.
    if (!program.is(S_IFREG) || depth == deepest) return;
    const Fd file(program.handle
                      ? ::open(path_through(program.handle).c_str(), O_RDONLY | O_CLOEXEC)
                      : ::openat(program.folder.get(), program.name.c_str(),
                                 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    std::array<char, 257> start{};
    if (::read(file.get(), start.data(), start.size() - 1) < 3 || start[0] != '#' ||
        start[1] != '!')
        return;
    const auto words = split(start.data() + 2, " \t\n");
    if (words.empty()) return;
    const Place next = context.resolver.resolve(call, AT_FDCWD, words[0], Resolver::Follow::yes);
    if (next.status && !next.handle) context.judge.require(Action::read, next);
    require_readable_interpreters(context, call, next, depth + 1);
}

/// Waits until the traced thread has loaded a program, failed to, or died.
void release_after_exec(FileContext& context) {
    constexpr int only_tracees = __WALL | __WNOTHREAD;
    siginfo_t event{};
    if (::waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOWAIT | only_tracees) != 0) return;
    const pid_t pid = event.si_pid; // A thread takes its process's id when it execs.
    if (event.si_code == CLD_TRAPPED) {
        const int kind = event.si_status >> 8;
        const long undelivered_signal = kind == 0 ? event.si_status : 0;
        if (kind == PTRACE_EVENT_EXEC && !has_only_readable_images(context, pid))
            ::kill(pid, SIGKILL);
        if (::ptrace(PTRACE_DETACH, pid, 0, undelivered_signal) != 0) release_after_exec(context);
    } else if (pid != context.command) {
        ::waitpid(pid, nullptr, only_tracees); // Hands it back to its parent.
    }
}

} // namespace

Reply execute_watched(FileContext& context, const Call& call, std::mutex& tracing) {
    const bool is_at = call.number() == SYS_execveat;
    const int flags = is_at ? call.integer(4) : 0;
    const Place place =
        locate_at(context, call, {is_at ? call.integer(0) : AT_FDCWD, is_at ? 1U : 0U}, flags,
                  (flags & AT_SYMLINK_NOFOLLOW) == 0);
    if (const int error = context.judge.unreachable(Action::read, place, true))
        return Reply::failure(error);
    if (!place.handle) context.judge.require(Action::read, place);
    require_readable_interpreters(context, call, place);

    const std::scoped_lock lock(tracing);
    if (::ptrace(PTRACE_SEIZE, call.thread(), 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) != 0)
        return Reply::failure(EPERM);
    call.finish(Reply::proceed());
    ::ptrace(PTRACE_INTERRUPT, call.thread(), 0, 0); // So that a failed exec stops too.
    release_after_exec(context);
    return Reply::elsewhere();
}

} // namespace cordon::sandbox
