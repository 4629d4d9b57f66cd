#include "linux/warden/net/datagram_sockets.hpp"

#include "linux/common/sockets.hpp"
#include "linux/warden/process/table.hpp"

namespace cordon::sandbox {

void copy_socket_settings(const Fd& from, const Fd& to) {
    or_fail(::fcntl(to.get(), F_SETFL, ::fcntl(from.get(), F_GETFL)));
    for (const int option : {SO_PASSCRED, SO_PASSSEC, SO_TIMESTAMP, SO_RCVTIMEO, SO_SNDTIMEO}) {
        timeval value{};
        socklen_t size = sizeof value;
        if (::getsockopt(from.get(), SOL_SOCKET, option, &value, &size) == 0)
            ::setsockopt(to.get(), SOL_SOCKET, option, &value, size);
    }
    // The kernel doubles what it is given.
    for (const int option : {SO_RCVBUF, SO_SNDBUF})
        set_socket_option(to.get(), SOL_SOCKET, option,
                          socket_option(from.get(), SOL_SOCKET, option) / 2);
}

void replace_first_argument(const Call& call, const Fd& socket) {
    const int number = call.integer(0);
    const std::string details =
        posix::read_file(call.caller().proc_path("fdinfo/" + std::to_string(number)));
    or_fail(call.give(socket, static_cast<long>(field_of_status(details, "flags", 8).value_or(0)),
                      SECCOMP_ADDFD_FLAG_SETFD, number));
}

bool DatagramSockets::is_stand_in(const Fd& socket) {
    return has_stand_ins() && stand_ins_.lock()->contains(FileId::of(socket.get()));
}

bool DatagramSockets::let_kernel_send(const Call& call) {
    const std::shared_lock lock(sending_);
    if (has_real_sockets_) return false;
    senders_.lock()->insert(call.thread());
    call.finish(Reply::proceed());
    return true;
}

/// A thread that was let proceed looks up its descriptor before it sleeps again, or runs for long.
void DatagramSockets::await_use_of_descriptor(pid_t thread) {
    constexpr std::uint64_t long_in_ticks = 3;
    const auto first = thread_info(thread);
    for (auto now = first; now && (now->state == 'R' || now->state == 'D');
         now = thread_info(thread)) {
        if (now->busy_ticks >= first->busy_ticks + long_in_ticks ||
            !senders_.lock()->contains(thread))
            return;
        ::usleep(200);
    }
}

void DatagramSockets::take_over_sending() {
    const std::scoped_lock lock(sending_);
    if (std::exchange(has_real_sockets_, true)) return;
    const std::set<pid_t> senders = *senders_.lock();
    for (const pid_t thread : senders) await_use_of_descriptor(thread);
}

Fd DatagramSockets::make_real(const Fd& stand_in) {
    Fd real(or_fail(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
    copy_socket_settings(stand_in, real);
    return real;
}

void DatagramSockets::install(const Call& call, const Fd& real) {
    take_over_sending();
    replace_first_argument(call, real);
}

} // namespace cordon::sandbox
