#include "linux/warden/net/socket_source.hpp"

#include "cordon/path.hpp"
#include "linux/warden/process/table.hpp"
#include "platform/posix/folder.hpp"

#include <sys/socket.h>

#include <set>

namespace cordon::sandbox {

Reply SocketSource::create(const Call& call, int family, int type, int protocol) {
    if (Caller::can_borrow()) return Reply::proceed();
    return give(call, Fd(or_fail(::socket(family, type | SOCK_CLOEXEC, protocol))), type);
}

Reply SocketSource::give(const Call& call, Fd socket, int type) {
    if (Caller::can_borrow()) return Reply::opened(std::move(socket), type);
    // Locked until the command has it, or a sweep would take it for closed.
    const std::scoped_lock lock(mutex_);
    if (kept_.size() >= next_sweep_) sweep();
    const long number = or_fail(call.give(socket, type));
    const FileId id = FileId::of(socket.get());
    kept_[id] = std::move(socket);
    return Reply::of(number);
}

void SocketSource::let_go(const Fd& socket) {
    const std::scoped_lock lock(mutex_);
    if (!kept_.empty()) kept_.erase(FileId::of(socket.get()));
}

Fd SocketSource::take(const Call& call, int fd) {
    if (Caller::can_borrow()) return call.caller().borrow(fd);
    struct stat status{};
    if (::stat(call.caller().link_to(fd).c_str(), &status) != 0) throw Failure{EBADF};
    if (!S_ISSOCK(status.st_mode)) throw Failure{ENOTSOCK};
    const std::scoped_lock lock(mutex_);
    const auto found = kept_.find(FileId::of(status));
    return found == kept_.end() ? Fd() : found->second.copy();
}

void SocketSource::sweep() {
    const std::scoped_lock lock(mutex_);
    if (kept_.empty()) return;
    std::set<FileId> unseen;
    for (const auto& kept : kept_) unseen.insert(kept.first);
    for (const ProcessInfo& process : descendants()) {
        const std::string folder = "/proc/" + std::to_string(process.pid) + "/fd";
        for (const auto& entry :
             unseen.empty() ? std::vector<posix::FolderEntry>{} : posix::entries_of(folder)) {
            struct stat status{};
            if (!unseen.empty() && ::stat(join_path(folder, entry.name).c_str(), &status) == 0)
                unseen.erase(FileId::of(status));
        }
    }
    for (const FileId closed : unseen) kept_.erase(closed);
    next_sweep_ = kept_.size() * 2 + 64;
}

} // namespace cordon::sandbox
