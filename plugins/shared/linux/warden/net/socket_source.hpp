#pragma once

#include "linux/warden/call.hpp"

#include <map>
#include <mutex>

namespace cordon::sandbox {

/// Gets hold of the command's sockets, so that the broker can act on the very one that it judged.
///
/// Docker's default profile forbids pidfd_getfd. There, the broker makes each socket itself and
/// keeps a copy until it is connected or listens.
class SocketSource {
public:
    /// Answers a socket() call whose arguments have been judged.
    Reply create(const Call& call, int family, int type, int protocol);
    /// Answers one with a socket of the broker's making.
    Reply give(const Call& call, Fd socket, int type);
    /// Empty for a socket whose copy has been let go.
    Fd take(const Call& call, int fd);
    void let_go(const Fd& socket);
    /// Lets go of the sockets that the command has closed.
    void sweep();

private:
    std::recursive_mutex mutex_;
    std::map<FileId, Fd> kept_;
    std::size_t next_sweep_ = 64;
};

} // namespace cordon::sandbox
