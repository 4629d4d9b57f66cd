#include "session/folder.hpp"

#include "os/files.hpp"
#include "session/peer.hpp"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

namespace cordon::session {
namespace {

constexpr std::string_view socket_name = "control";

/// `operation` is bind or connect. Empty if it fails.
Fd socket_at(const std::string& path, int (*operation)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    if (path.size() >= sizeof address.sun_path)
        throw Error(ticked(path) + " is too long for a socket");
    std::ranges::copy(path, address.sun_path);
    Fd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    if (operation(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        return {};
    return socket;
}

} // namespace

Fd SessionFolder::try_lock() const {
    const AbsolutePath name = path_ / "lock";
    Fd lock(::open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0200));
    if (!lock && errno != ENOENT) throw posix::failure("open", name);
    struct stat held{};
    struct stat named{};
    // Whoever held it last may have removed the folder.
    const bool is_taken = ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 &&
                          ::fstat(lock.get(), &held) == 0 && ::stat(name.c_str(), &named) == 0 &&
                          held.st_ino == named.st_ino;
    return is_taken ? std::move(lock) : Fd();
}

Fd SessionFolder::listen() const {
    remove_socket();
    Fd socket = socket_at(path_ / socket_name, ::bind);
    if (!socket || ::listen(socket.get(), SOMAXCONN) != 0)
        throw posix::failure("listen at", path_ / socket_name);
    return socket;
}

bool SessionFolder::has_socket() const {
    return ::access((path_ / socket_name).c_str(), F_OK) == 0;
}
void SessionFolder::remove_socket() const { ::unlink((path_ / socket_name).c_str()); }

void SessionFolder::remove() const {
    // All at once, so that a new session of the same name finds none of it.
    const AbsolutePath away = path_.parent() / ("run-" + os::random_text(10));
    if (::rename(path_.c_str(), away.c_str()) == 0) os::remove_tree(away);
}

std::optional<Channel> SessionFolder::connect() const {
    Fd socket = socket_at(path_ / socket_name, ::connect);
    return socket ? std::optional<Channel>(std::in_place, std::move(socket)) : std::nullopt;
}

void SessionFolder::record_name(const Project& project) const {
    // All at once, or a kill could leave a session that `cordon session end` cannot name.
    if (!name().is_null()) return;
    os::replace_file(path_ / "name",
                     project.options.session + '\0' + project.places.workspace.text());
}

Json SessionFolder::name() const {
    const std::string record = posix::read_file(path_ / "name");
    const std::size_t end = record.find('\0');
    if (end == std::string::npos) return {};
    return {{"id", record.substr(0, end)}, {"workspace", record.substr(end + 1)}};
}

void SessionFolder::record_owner(pid_t owner) const {
    const std::string record = std::to_string(owner) + " " + ProcessFacts::of(owner).start_time;
    if (os::read_or_empty(path_ / "owner") == record) return;
    os::make_private_folder(path_);
    os::replace_file(path_ / "owner", record);
}

Fd SessionFolder::watch_owner() const {
    const std::string record = posix::read_file(path_ / "owner");
    const auto fields = split(record, " ");
    const auto owner = fields.size() == 2 ? parse_number<pid_t>(fields[0]) : std::nullopt;
    if (!owner) return {};
    Fd watched = watch_process(*owner);
    return ProcessFacts::of(*owner).start_time == fields[1] ? std::move(watched) : Fd();
}

} // namespace cordon::session
