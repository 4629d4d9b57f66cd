// The part of SocketCalls that is about Unix sockets, whose addresses are paths for the rules to
// judge.
#include "linux/common/kernel.hpp"
#include "linux/warden/files/name_calls.hpp"
#include "linux/warden/net/outgoing_message.hpp"
#include "linux/warden/net/socket_calls.hpp"

#include <sys/syscall.h>

namespace cordon::sandbox {

Reply SocketCalls::bind_path(const Call& call, const Fd& socket, const SocketAddress& address) {
    const std::string name = address.unix_name();
    const Place place = files_.resolver.resolve(call, AT_FDCWD, name, Resolver::Follow::no);
    if (place.status) return Reply::failure(EADDRINUSE);
    require_new_name(files_, place);
    const std::string& path = place.path;
    // Programs read the name back, so it is kept wherever it needs no link to reach the judged
    // place.
    const bool keeps_name = name == place.path || path.ends_with("/" + name);
    const std::string base = keeps_name && name != place.path
                                 ? path.substr(0, path.size() - name.size())
                                 : std::string(parent_of(place.path));
    const bool fits = path.size() < 108;
    const SocketAddress bound =
        keeps_name ? address : SocketAddress::unix_path(fits ? path : place.name);
    const Fd outer = kernel::open_without_links(base, O_PATH | O_DIRECTORY);
    const ActingAs caller(call, base == place.path.parent().text() ? place.folder : outer);
    or_fail(files_.recording.create(place,
                                    [&] { return ::bind(socket.get(), bound.get(), bound.size); }));
    servers_.note_unix(socket, Fd(::openat(place.folder.get(), place.name.c_str(),
                                           O_PATH | O_NOFOLLOW | O_CLOEXEC)));
    return {};
}

Reply SocketCalls::send(const Call& call, Tracer& tracer) {
    DatagramSockets& datagrams = shared_.datagrams;
    if (call.number() == SYS_sendmmsg && call.integer(2) == 0) return Reply::proceed();
    const bool may_wait = (OutgoingMessage::flags_of(call) & MSG_DONTWAIT) == 0;
    Fd socket = source_.take(call, call.integer(0));
    const bool is_stand_in = Caller::can_borrow() && socket && datagrams.is_stand_in(socket);
    tracer.set_interruptible(call, may_wait && (!socket || is_blocking(socket.get())));
    if (!is_stand_in && !is_hosts_udp(socket)) {
        socket = Fd(); // The caller may close it as soon as it runs on.
        if (datagrams.let_kernel_send(call)) return Reply::elsewhere();
        socket = call.caller().borrow(call.integer(0));
    }
    tracer.set_interruptible(call, false);

    if (is_hosts_udp(socket)) return send_udp(call, socket);

    const bool is_unix = family_of(socket) == AF_UNIX;
    OutgoingMessage message(call);
    Fd file;
    if (is_unix && message.destination &&
        (is_stand_in || socket_option(socket.get(), SOL_SOCKET, SO_TYPE) == SOCK_DGRAM)) {
        if (message.destination->family() != AF_UNIX) return Reply::failure(EINVAL);
        Destination judged = judge_unix(call, *message.destination);
        message.destination = judged.address;
        file = std::move(judged.file);
    }
    const Fd real = is_stand_in && message.destination ? DatagramSockets::make_real(socket) : Fd();
    if (real) socket = real.copy();
    message.read_content();
    // Another sandbox's broker would not know that it must now do all the sending.
    if (std::ranges::any_of(message.passed(),
                            [&](const Fd& fd) { return shared_.udp.is_live(fd); }))
        return Reply::failure(EPERM);
    const auto attempt = [&](const Fd& held) { return message.send(held); };
    Reply reply =
        may_wait ? wait_on(call, std::move(socket), Waits::Expected::brief, SO_SNDTIMEO, attempt)
                 : attempt(socket);
    if (real && reply.value >= 0) datagrams.install(call, real);
    return reply;
}

Fd SocketCalls::made_real(const Call& call, Fd socket) {
    if (!shared_.datagrams.is_stand_in(socket)) return socket;
    if (Caller::can_borrow()) {
        Fd real = DatagramSockets::make_real(socket);
        shared_.datagrams.install(call, real);
        return real;
    }
    launcher_.send(
        message::ClosedFeature{message::ClosedFeature::Feature::named_datagrams, call.command()});
    throw Failure{EACCES};
}

SocketCalls::Destination SocketCalls::judge_unix(const Call& call, const SocketAddress& address) {
    const std::string name = address.unix_name();
    if (name.empty()) throw Failure{EINVAL};
    if (name.starts_with('\0')) {
        if (!servers_.serves_abstract(name)) throw Failure{ECONNREFUSED};
        return {address};
    }
    const Place place = files_.resolver.resolve(call, AT_FDCWD, name, Resolver::Follow::yes);
    Judge& judge = files_.judge;
    Fd file;
    // A mount shows the socket of launch time, and its daemon may have restarted since.
    if (files_.orders.has_namespaces && !place.handle && !judge.rules().is_private(place.path) &&
        judge.decide(Action::socket, place.path).allowed()) {
        judge.require_spellings(Action::socket, place);
        file = launcher_.descriptor_from(message::OpenSocket{place.path});
    }
    if (!file) {
        judge.require_reachable(Action::socket, place, true);
        if (place.handle || !place.is(S_IFSOCK)) throw Failure{ECONNREFUSED};
        file = Fd(or_fail(
            ::openat(place.folder.get(), place.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)));
        if (!judge.rules().is_private(place.path) && !servers_.serves_file(file) &&
            !shared_.beneath.serve_socket(file))
            judge.require(Action::socket, place);
    }
    const SocketAddress through_file = SocketAddress::unix_path(path_through(file));
    return {through_file, std::move(file)};
}

} // namespace cordon::sandbox
