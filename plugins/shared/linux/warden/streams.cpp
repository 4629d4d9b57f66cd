#include "linux/warden/streams.hpp"

#include "linux/common/sockets.hpp"

namespace cordon::sandbox {
namespace {

/// Any socket but a connected Unix stream could be aimed anew, in the host's network.
bool can_be_aimed(int socket) {
    SocketAddress peer;
    return ::getpeername(socket, peer.get(), &peer.size) != 0 || peer.family() != AF_UNIX ||
           socket_option(socket, SOL_SOCKET, SO_TYPE) == SOCK_DGRAM;
}

} // namespace

bool Streams::Stream::permits(int wanted) const {
    const bool truncates_only = (wanted & O_TRUNC) != 0 && (wanted & O_ACCMODE) == O_RDONLY;
    const int held = flags & (O_ACCMODE | O_PATH);
    return held == O_RDWR || (!truncates_only && held == (wanted & O_ACCMODE));
}

void Streams::add(message::CommandNumber command, int stream) {
    struct stat file{};
    if (::fstat(stream, &file) != 0) return;
    Stream added{command, ::fcntl(stream, F_GETFL), {}};
    if (command != 0 && S_ISREG(file.st_mode)) added.kept = Fd(::fcntl(stream, F_DUPFD_CLOEXEC, 3));
    // The command may pass it to a process that outlasts it, so it is never forgotten.
    if (S_ISSOCK(file.st_mode) && can_be_aimed(stream)) added.command = 0;
    streams_.lock()->emplace(FileId::of(file), std::move(added));
}

void Streams::forget(message::CommandNumber command) {
    std::erase_if(*streams_.lock(),
                  [&](const auto& stream) { return stream.second.command == command; });
}

bool Streams::include(FileId file) const { return streams_.lock()->contains(file); }

bool Streams::permit(FileId file, int wanted) const {
    const auto streams = streams_.lock();
    const auto [first, last] = streams->equal_range(file);
    return std::any_of(first, last,
                       [&](const auto& found) { return found.second.permits(wanted); });
}

Fd Streams::copy(FileId file, int wanted) const {
    const auto streams = streams_.lock();
    for (auto [found, last] = streams->equal_range(file); found != last; ++found) {
        if (found->second.kept && found->second.permits(wanted)) return found->second.kept.copy();
    }
    return {};
}

} // namespace cordon::sandbox
