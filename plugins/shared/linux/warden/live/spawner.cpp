// Code between fork and exec. Each of these processes has one thread, so it may allocate.
#include "linux/warden/live/spawner.hpp"

#include "linux/warden/filter_options.hpp"
#include "linux/warden/live/minder.hpp"

#include <sched.h>
#include <sys/syscall.h>

#include <csignal>

namespace cordon::sandbox {

void become_spawner(const Orders& orders, const Channel& warden) {
    // Only the channel is kept. Standard streams come with each command.
    const Channel requests{Fd(checked(::fcntl(warden.fd(), F_DUPFD_CLOEXEC, 3), "keep a channel"))};
    ::close_range(3, static_cast<unsigned>(requests.fd()) - 1, 0);
    ::closefrom(requests.fd() + 1);
    while (auto request = requests.receive_only<message::MakeMinder>()) {
        const Channel channel(request->channel.take());
        // The warden becomes its parent, and so hears at once if it is stopped or killed.
        const long minder = ::syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
        if (minder < 0)
            channel.send(message::NotStarted{posix::error_text()}, filter::unbrokered_send);
        if (minder != 0) continue;
        ::close(requests.fd());
        become_minder(orders, channel);
    }
    ::_exit(0);
}

} // namespace cordon::sandbox
