// The warden is the first process of a sandbox. It confines and starts the command, acts for it as
// the broker, and ends every process of the run when the command or Cordon does.
#include "linux/warden/command_start.hpp"
#include "linux/warden/landlock.hpp"
#include "linux/warden/namespaces/entry.hpp"
#include "linux/warden/namespaces/new_root.hpp"
#include "linux/warden/process/keeper.hpp"
#include "linux/warden/process/supervisor.hpp"
#include "linux/warden/process/table.hpp"
#include "linux/warden/trial_launch.hpp"

#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

/// The broker acts with the command's own powers and no more, even for root.
void give_up_privileges() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> none{};
    checked(::syscall(SYS_capset, &header, none.data()), "drop capabilities");
    checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
    checked(::prctl(PR_SET_DUMPABLE, 0), "hide the warden's memory");
    checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the command's orphans");
}

/// A reader sees the end of a stream when the command closes it, as it would without the warden.
void let_go_of_streams() {
    for (const int stream : {0, 1, 2}) ::dup2(channel_descriptor, stream);
}

void raise_descriptor_limit() {
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
}

/// `posix_spawn` has the C library's own two signals ignored, and the command would inherit that.
void restore_library_signals() {
    const std::array<std::uint64_t, 4> default_action{};
    for (const int signal : {32, 33})
        ::syscall(SYS_rt_sigaction, signal, default_action.data(), nullptr, sizeof(std::uint64_t));
}

template <class Message>
[[noreturn]] void leave(const Channel& launcher, const Message& last_word) {
    end_descendants();
    launcher.send(last_word);
    // Other threads may be anywhere, so nothing is unwound.
    ::_exit(0);
}

[[noreturn]] void serve(const Channel& launcher, message::Start start,
                        std::unique_ptr<RootBuilder> root, Fd commands_users) {
    const Orders orders = decode_orders(posix::read_attachment(std::exchange(start.orders, {})));
    if (root) {
        auto [notices, overlays] = std::move(*root).finish(orders.mounts);
        for (std::string& line : notices) launcher.send(message::Notice{std::move(line)});
        for (const Fd& overlay : overlays)
            launcher.send(message::MountedCopy{message::lend(overlay)});
    }
    root.reset();
    if (commands_users)
        checked(::setns(std::exchange(commands_users, {}).get(), CLONE_NEWUSER),
                "join the session's users");
    const bool shares_namespaces = orders.has_namespaces && orders.is_above_another;
    if (shares_namespaces) {
        give_up_privileges();
        fork_keeper_in_session();
    }
    give_up_privileges();
    SharedFiles shared{start.lock_file.take(), start.link_ledger.take()};
    Fd rules = start.rules.take();
    for (int stream = 0; message::Descriptor& given : start.streams)
        checked(::dup2(given.take().get(), stream++), "take over the streams");
    std::vector<Fd> cgroups;
    for (message::Descriptor& cgroup : start.cgroups) cgroups.push_back(cgroup.take());
    if (orders.has_namespaces && !shares_namespaces && ::getpid() != 1)
        throw Error("`bwrap` did not make the namespaces");
    confine_warden(orders, start.undo_records.take());
    restore_library_signals();

    Streams streams;
    for (int stream = 0; stream < std::ssize(start.streams); ++stream) streams.add(0, stream);
    StartedCommand command = start_command(orders, cgroups, launcher);
    const pid_t pid = command.pid;
    Fd spawner = std::move(command.spawner);
    cgroups.clear();
    let_go_of_streams();
    raise_descriptor_limit();

    Broker broker(orders, launcher, std::move(command), std::move(shared), streams,
                  std::move(rules), SandboxesBeneath(std::move(start.wardens_beneath)));
    // Caught here, since the broker's threads use what unwinding would destroy.
    try {
        const auto status = Supervisor(orders, launcher, broker, pid, std::move(spawner)).run();
        end_descendants();
        broker.finish();
        leave(launcher, message::Finished{status.value_or(SIGKILL)});
    } catch (const std::exception& error) {
        leave(launcher, message::Failed::from(error));
    }
}

} // namespace
} // namespace cordon::sandbox

int main(int argc, char** argv) try {
    using namespace cordon::sandbox;
    sigset_t all;
    sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    if (argc > 1 && argv[1] == probe_flag) {
        give_up_privileges();
        return try_launch({argv + 2, argv + argc});
    }
    if (argc > 1 && argv[1] == probe_namespaces_flag) return try_namespaces();
    if (::fcntl(channel_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
        cordon::posix::write_all(2, "cordon-warden is started by `cordon run`\n");
        return 2;
    }
    const Channel launcher{Fd(channel_descriptor)};
    // The launcher looks for an obstacle to namespaces behind a failure that is merely printed.
    if (argc > 1 && argv[1] == namespaces_flag) enter_new_namespaces();
    try {
        if (argc > 1 && argv[1] == keeper_flag) fork_keeper();
        ::close_range(warden_descriptor, late_arguments_descriptor, 0);
        JoinedSession joined;
        if (argc > 1 && argv[1] == join_flag) {
            joined = join_namespaces();
        } else {
            ::closefrom(first_file_descriptor);
        }
        const bool builds_mounts = argc > 1 && (argv[1] == namespaces_flag || argv[1] == join_flag);
        auto root = builds_mounts ? std::make_unique<RootBuilder>(std::move(joined.mounts_beneath))
                                  : nullptr;
        if (auto start = launcher.receive_only<message::Start>())
            serve(launcher, std::move(*start), std::move(root), std::move(joined.commands_users));
    } catch (const std::exception& error) {
        leave(launcher, message::Failed::from(error));
    }
    return 0;
} catch (const std::exception& error) {
    cordon::posix::write_all(2, error.what());
    return 1;
}
