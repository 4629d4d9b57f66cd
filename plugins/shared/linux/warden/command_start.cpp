// The code between fork and exec. The warden has one thread at the fork, so the child may allocate.
#include "linux/warden/command_start.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/filter_options.hpp"
#include "linux/warden/landlock.hpp"
#include "linux/warden/self_checks.hpp"
#include "platform/posix/child_process.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

void confine(const Orders& orders, const Fd& ruleset, const std::vector<Fd>& cgroups,
             const Channel& warden) {
    for (const Fd& cgroup : cgroups) checked(::write(cgroup.get(), "0", 1), "join the cgroup");
    if (orders.limits_by_rlimit) {
        constexpr rlim_t warden_threads = 2;
        rlimit most{};
        ::getrlimit(RLIMIT_NPROC, &most);
        most.rlim_cur = most.rlim_max =
            std::min<rlim_t>(most.rlim_max, orders.process_limit + warden_threads);
        checked(::setrlimit(RLIMIT_NPROC, &most), "limit processes");
    }
    checked(::chdir(orders.working_dir.c_str()), "enter " + ticked(orders.working_dir));
    checked(::prctl(PR_SET_DUMPABLE, 1), "let the broker see the command");
    if (ruleset) checked(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply Landlock");
    if (ruleset) require_readable_workspace(orders);
    Filter::install(orders, warden);
}

bool is_on_path(const std::string& program) {
    const char* path = std::getenv("PATH");
    return std::ranges::any_of(split(path != nullptr ? path : "", ":"),
                               [&](std::string_view folder) {
                                   return ::access(join_path(folder, program).c_str(), F_OK) == 0;
                               });
}

[[noreturn]] void execute(const Orders& orders) {
    for (const unsigned stream : {0U, 1U, 2U}) {
        if (((orders.open_streams >> stream) & 1U) == 0) ::close(static_cast<int>(stream));
    }
    std::vector<char*> environment = posix::c_array(orders.environment);
    environ = environment.data();
    ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &orders.blocked_signals, nullptr,
              sizeof orders.blocked_signals);
    const std::string& program = orders.argv.at(0);
    ::execvp(program.c_str(), posix::c_array(orders.argv).data());

    const int error = errno;
    // Searching PATH meets folders that are closed, which says nothing about the program.
    const bool is_missing =
        error == ENOENT ||
        (error == EACCES && program.find('/') == std::string::npos && !is_on_path(program));
    posix::write_all(2, "cordon: " + printable(program) + ": " +
                            (is_missing ? "command not found" : posix::error_text(error)) + "\n");
    ::_exit(is_missing ? 127 : 126);
}

} // namespace

StartedCommand start_command(const Orders& orders, const std::vector<Fd>& cgroups,
                             const Channel& launcher) {
    const Fd ruleset = command_ruleset(orders);
    auto [ours, theirs] = Channel::make_pair();
    const pid_t pid = checked(::fork(), "start the command");
    if (pid == 0) {
        ours = Fd();
        const Channel warden(std::move(theirs));
        try {
            confine(orders, ruleset, cgroups, warden);
            if (!warden.receive_only<message::Done>() || orders.argv.empty()) ::_exit(125);
            launcher.send(message::Started{}, filter::unbrokered_send);
            Filter::seal(orders);
            execute(orders);
        } catch (const std::exception& error) {
            warden.send(message::Failed::from(error), filter::unbrokered_send);
        }
        ::_exit(125);
    }
    theirs = Fd();
    const Channel child(std::move(ours));
    auto report = child.receive<std::variant<message::Confined, message::Failed>>();
    if (!report) throw Error("the command died before it could start");
    if (const auto* failure = std::get_if<message::Failed>(&*report)) failure->raise();
    auto& confined = std::get<message::Confined>(*report);
    Fd listener = confined.seccomp_listener.take();
    if (!listener) throw Error("the warden has run out of descriptors");
    require_readable_calls(pid);
    child.send(message::Done{});
    return {pid, std::move(listener), {confined.filter_options, confined.finishes_calls}};
}

} // namespace cordon::sandbox
