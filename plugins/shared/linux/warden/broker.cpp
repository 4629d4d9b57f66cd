#include "linux/warden/broker.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/files/exec_calls.hpp"
#include "linux/warden/files/metadata_calls.hpp"
#include "linux/warden/files/name_calls.hpp"
#include "linux/warden/process/process_calls.hpp"

#include <poll.h>

namespace cordon::sandbox {

Broker::Handlers::Handlers(Broker& broker, std::vector<Rule> rules)
    : files(broker.orders_, std::move(rules), broker.launcher_, broker.command_.pid,
            std::move(broker.shared_), broker.streams_, broker.serving_),
      sockets(files, broker.launcher_, broker.servers_) {}

Broker::Broker(const Orders& orders, const Channel& launcher, StartedCommand command,
               SharedFiles shared, const Streams& streams)
    : orders_(orders), launcher_(launcher), command_(std::move(command)),
      shared_(std::move(shared)), streams_(streams), servers_(orders.has_namespaces) {}

void Broker::run(Fd rules) {
    const int listener = command_.calls.get();
    // Caller and broker then take turns on one processor, and neither waits to be woken on another.
    ::ioctl(listener, kernel::seccomp_set_flags, kernel::seccomp_sync_wake_up);
    handlers_ = std::make_unique<Handlers>(
        *this, decode_rules(posix::read_all(std::exchange(rules, {}).get())));
    std::map<pid_t, Caller> callers;
    for (;;) {
        seccomp_notif notification{};
        if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notification) != 0) {
            pollfd state{listener, POLLIN, 0};
            if (::poll(&state, 1, -1) > 0 && (state.revents & POLLHUP) != 0) return;
            continue;
        }
        const Call call(listener, notification,
                        callers.try_emplace(notification.pid, notification.pid).first->second);
        const std::scoped_lock turn(serving_);
        try {
            handlers_->files.drafts.settle_closed();
            Reply reply = dispatch(call);
            has_drafts_ = handlers_->files.drafts.are_open();
            call.finish(std::move(reply));
        } catch (const Failure& failure) {
            call.finish(Reply::failure(failure.error));
        } catch (const std::exception&) {
            call.finish(Reply::failure(ENOMEM));
        }
        handlers_->files.claims.release();
    }
}

void Broker::finish() {
    // The broker may be waiting for another run, and that is no reason to keep this one.
    if (!has_drafts_) return;
    const std::scoped_lock turn(serving_);
    handlers_->files.drafts.settle_closed();
}

Reply Broker::dispatch(const Call& call) {
    FileContext& files = handlers_->files;
    switch (call.number()) {
#ifdef SYS_open // Newer architectures have only the *at calls.
    case SYS_open: return handlers_->opens.open(call, {AT_FDCWD, 0}, call.integer(1), call.mode(2));
    case SYS_creat:
        return handlers_->opens.open(call, {AT_FDCWD, 0}, O_WRONLY | O_CREAT | O_TRUNC,
                                     call.mode(1));
#endif
    case SYS_openat:
        return handlers_->opens.open(call, {call.integer(0), 1}, call.integer(2), call.mode(3));
    case SYS_execve:
    case SYS_execveat: return execute_watched(files, call, tracing_);
    case SYS_socket: return handlers_->sockets.socket(call);
    case SYS_socketpair: return handlers_->sockets.socket_pair(call);
    case SYS_bind: return handlers_->sockets.bind(call);
    case SYS_listen: return handlers_->sockets.listen(call);
    case SYS_accept: return handlers_->sockets.accept(call, 0);
    case SYS_accept4: return handlers_->sockets.accept(call, call.integer(3));
    case SYS_connect: return handlers_->sockets.connect(call);
    default: break;
    }
    if (auto reply = act_on_process(call, launcher_)) return std::move(*reply);
    return files.claims.run([&] {
        if (auto reply = change_names(files, call)) return std::move(*reply);
        return change_metadata(files, call).value_or(Reply::failure(ENOSYS));
    });
}

} // namespace cordon::sandbox
