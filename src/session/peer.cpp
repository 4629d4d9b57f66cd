#include "session/peer.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace cordon::session {
namespace {

std::string confinement_of(const std::string& process) {
    std::string marks;
    for (const char* name : {"user", "mnt", "net", "pid"})
        marks += posix::read_link(process + "/ns/" + name).value_or("unknown");
    const std::string status = posix::read_file(process + "/status");
    for (const std::string_view line : split(status, "\n")) {
        if (line.starts_with("Seccomp") || line.starts_with("NoNewPrivs")) marks += line;
    }
    return marks;
}

} // namespace

Peer::Peer(const Channel& channel) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(channel.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
    id_ = peer.pid;
    is_same_user_ = peer.uid == ::geteuid();
}

bool Peer::is_equally_confined() const {
    static const std::string own = confinement_of("/proc/self");
    return is_same_user_ && id_ != 0 && confinement_of("/proc/" + std::to_string(id_)) == own;
}

bool Peer::runs_this_program() const {
    struct stat theirs{};
    struct stat own{};
    return ::stat(("/proc/" + std::to_string(id_) + "/exe").c_str(), &theirs) == 0 &&
           ::stat("/proc/self/exe", &own) == 0 && theirs.st_dev == own.st_dev &&
           theirs.st_ino == own.st_ino;
}

ProcessFacts ProcessFacts::of(pid_t id) {
    const std::string line = posix::read_file("/proc/" + std::to_string(id) + "/stat");
    const std::size_t name_start = line.find('(') + 1;
    const std::size_t name_end = line.rfind(')');
    if (name_end == std::string::npos) return {};
    const auto fields = split(std::string_view(line).substr(name_end + 1), " ");
    return {line.substr(name_start, name_end - name_start),
            parse_number<pid_t>(fields.at(1)).value_or(0), std::string(fields.at(19))};
}

Fd watch_process(pid_t id) { return Fd(::syscall(SYS_pidfd_open, id, 0)); }

} // namespace cordon::session
