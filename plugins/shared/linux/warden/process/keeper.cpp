#include "linux/warden/process/keeper.hpp"

#include "linux/common/channel.hpp"
#include "linux/common/orders.hpp"
#include "linux/warden/process/table.hpp"
#include "platform/posix/fd.hpp"
#include "platform/posix/remove_tree.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

namespace cordon::sandbox {

namespace {

pid_t fork_warden() {
    posix::checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the command's orphans");
    return posix::checked(::fork(), "start the warden");
}

} // namespace

void fork_keeper_in_session() {
    const pid_t warden = fork_warden();
    if (warden == 0) return;
    ::closefrom(0);
    ::waitpid(warden, nullptr, 0);
    end_descendants();
    ::_exit(0);
}

void fork_keeper() {
    const pid_t warden = fork_warden();
    if (warden == 0) return;
    ::setpgid(0, 0);
    Channel(Fd(channel_descriptor)).send(message::KeeperReady{});
    const std::string argument = posix::read_all(late_arguments_descriptor);
    ::waitpid(warden, nullptr, 0);
    end_descendants();
    if (argument.ends_with('\0')) posix::remove_tree(argument.substr(0, argument.size() - 1));
    ::_exit(0);
}

} // namespace cordon::sandbox
