#include "linux/warden/caller.hpp"

#include "linux/common/kernel.hpp"
#include "linux/warden/failure.hpp"
#include "linux/warden/process/table.hpp"
#include "platform/posix/folder.hpp"

#include <sys/uio.h>

namespace cordon::sandbox {
namespace {

using posix::Fd;

iovec bytes_at(std::uint64_t address, std::size_t size) {
    return {reinterpret_cast<void*>(address), size}; // NOLINT(*-int-to-ptr): it is the caller's.
}

iovec bytes_of(std::span<const char> bytes) {
    return bytes_at(reinterpret_cast<std::uint64_t>(bytes.data()), bytes.size());
}

void require_whole(ssize_t copied, std::size_t size) {
    if (copied < 0 && (errno == EPERM || errno == ESRCH)) throw Failure{errno};
    if (copied != static_cast<ssize_t>(size)) throw Failure{EFAULT};
}

} // namespace

pid_t Caller::process() const {
    return static_cast<pid_t>(status_field(thread_, "Tgid", 10).value_or(0));
}

std::string Caller::proc_path(std::string_view entry) const {
    return ("/proc/" + std::to_string(thread_) + "/").append(entry);
}

std::string Caller::link_to(int fd) const {
    return proc_path(fd == AT_FDCWD ? "cwd" : "fd/" + std::to_string(fd));
}

bool Caller::can_copy_directly() {
    static const bool can = ::process_vm_readv(::getpid(), nullptr, 0, nullptr, 0, 0) == 0;
    return can;
}

void Caller::read(std::uint64_t address, std::span<char> into) const {
    const iovec local = bytes_of(into);
    const iovec remote = bytes_at(address, into.size());
    if (can_copy_directly())
        return require_whole(::process_vm_readv(thread_, &local, 1, &remote, 1, 0), into.size());
    // Opened each time, because it stays with the old memory when the thread runs a new program.
    const Fd memory(or_fail(::open(proc_path("mem").c_str(), O_RDONLY | O_CLOEXEC)));
    require_whole(::preadv(memory.get(), &local, 1, static_cast<off_t>(address)), into.size());
}

void Caller::write(std::uint64_t address, std::span<const char> from) const {
    const iovec local = bytes_of(from);
    const iovec remote = bytes_at(address, from.size());
    if (can_copy_directly())
        return require_whole(::process_vm_writev(thread_, &local, 1, &remote, 1, 0), from.size());
    const Fd memory(or_fail(::open(proc_path("mem").c_str(), O_WRONLY | O_CLOEXEC)));
    require_whole(::pwritev(memory.get(), &local, 1, static_cast<off_t>(address)), from.size());
}

std::string Caller::name() {
    std::array<char, 32> line{};
    const auto read_line = [&] { return ::pread(name_.get(), line.data(), line.size() - 1, 0); };
    if (!name_ || read_line() < 0) {
        git_command.reset();
        name_ = Fd(::open(proc_path("comm").c_str(), O_RDONLY | O_CLOEXEC));
        if (read_line() < 0) return {};
    }
    return std::string(trim(line.data()));
}

std::vector<std::string> Caller::arguments() const {
    const std::string text = posix::read_file(proc_path("cmdline"));
    const auto words = split(text, {"\0", 1});
    return {words.begin(), words.end()};
}

mode_t Caller::umask() {
    std::array<char, 128> start{}; // It is the second line.
    const auto read_start = [&] {
        return ::pread(status_.get(), start.data(), start.size() - 1, 0);
    };
    if (!status_ || read_start() < 0) {
        status_ = Fd(or_fail(::open(proc_path("status").c_str(), O_RDONLY | O_CLOEXEC)));
        or_fail(read_start());
    }
    const auto mask = field_of_status(start.data(), "Umask", 8);
    if (!mask) throw Failure{ESRCH};
    return static_cast<mode_t>(*mask);
}

rlim_t Caller::limit(__rlimit_resource resource) const {
    rlimit limits{};
    return ::prlimit(thread_, resource, nullptr, &limits) == 0 ? limits.rlim_cur : RLIM_INFINITY;
}

bool Caller::has_room_for_descriptor() const {
    // The highest number is nearly always free.
    for (rlim_t number = limit(RLIMIT_NOFILE); number > 0; --number) {
        if (posix::type_of(link_to(static_cast<int>(number - 1))) == 0) return true;
    }
    return false;
}

bool Caller::can_borrow() {
    static const bool can = ::syscall(SYS_pidfd_getfd, -1, 0, 0) < 0 && errno == EBADF;
    return can;
}

Fd Caller::borrow(int fd) {
    if (pidfd_) {
        const long file = ::syscall(SYS_pidfd_getfd, pidfd_.get(), fd, 0);
        if (file >= 0 || errno != ESRCH) return Fd(or_fail(file));
    }
    pidfd_ = Fd(::syscall(SYS_pidfd_open, thread_, kernel::pidfd_of_thread));
    if (!pidfd_) pidfd_ = Fd(::syscall(SYS_pidfd_open, thread_, 0));
    if (pidfd_) return Fd(or_fail(::syscall(SYS_pidfd_getfd, pidfd_.get(), fd, 0)));
    // Older kernels take only a process's first thread. That may outlive this one, so it is not
    // kept.
    const Fd first(or_fail(::syscall(SYS_pidfd_open, process(), 0)));
    return Fd(or_fail(::syscall(SYS_pidfd_getfd, first.get(), fd, 0)));
}

} // namespace cordon::sandbox
