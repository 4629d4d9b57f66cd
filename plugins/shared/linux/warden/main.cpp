// The warden is the first process of a sandbox. It confines and starts the command, acts for it as
// the broker, and ends every process of the run when the command or Cordon does.
#include "linux/warden/command_start.hpp"
#include "linux/warden/landlock.hpp"
#include "linux/warden/process/keeper.hpp"
#include "linux/warden/process/supervisor.hpp"
#include "linux/warden/process/table.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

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

[[noreturn]] void leave(const Channel& launcher, const Heading& last_word,
                        std::string_view text = {}) {
    end_descendants();
    launcher.send(last_word, text);
    // Other threads may be anywhere, so nothing is unwound.
    ::_exit(0);
}

[[noreturn]] void serve(const Channel& launcher, Message start) {
    auto& descriptors = start.descriptors;
    const auto take_next = [&] {
        Fd next = std::move(descriptors.at(0));
        descriptors.erase(descriptors.begin());
        return next;
    };
    const Orders orders = decode_orders(posix::read_all(take_next().get()));
    Fd lock_file = take_next();
    Fd rules = take_next();
    for (const int stream : {0, 1, 2})
        checked(::dup2(take_next().get(), stream), "take over the streams");
    if (orders.has_namespaces && ::getpid() != 1)
        throw Error("`bwrap` did not make the namespaces");
    confine_warden(orders);

    const Streams streams;
    StartedCommand command = start_command(orders, descriptors, launcher);
    const pid_t pid = command.pid;
    descriptors.clear();
    let_go_of_streams();
    raise_descriptor_limit();

    Broker broker(orders, launcher, std::move(command), std::move(lock_file), streams);
    // If it throws, the warden dies and so does the run.
    std::thread([&] { broker.run(std::move(rules)); }).detach();
    const auto status = Supervisor(orders, launcher, broker, pid).run();
    if (end_descendants() && orders.in_session && status) launcher.send({Topic::ended_leftovers});
    leave(launcher, {Topic::finished, status.value_or(SIGKILL)});
}

} // namespace
} // namespace cordon::sandbox

int main(int argc, char** argv) {
    using namespace cordon::sandbox;
    sigset_t all;
    sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    if (::fcntl(channel_descriptor, F_SETFD, FD_CLOEXEC) != 0) {
        cordon::posix::write_all(2, "cordon-warden is started by `cordon run`\n");
        return 2;
    }
    const Channel launcher{Fd(channel_descriptor)};
    try {
        if (argc > 1 && argv[1] == keeper_flag) fork_keeper();
        ::closefrom(warden_descriptor);
        give_up_privileges();
        if (auto start = launcher.receive()) serve(launcher, std::move(*start));
    } catch (const std::exception& error) {
        leave(launcher, {Topic::failed}, error.what());
    }
    return 0;
}
