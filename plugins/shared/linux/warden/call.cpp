#include "linux/warden/call.hpp"

#include "cordon/path.hpp"
#include "linux/common/kernel.hpp"

#include <climits>
#include <cstring>

namespace cordon::sandbox {
namespace {

void remove_if_same(const std::string& path, const Fd& file) {
    const Fd folder = kernel::open_without_links(std::string(parent_of(path)), O_PATH);
    const std::string name(last_name_of(path));
    const Fd named(::openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (FileId::of(named.get()) == FileId::of(file.get()))
        ::unlinkat(folder.get(), name.c_str(), 0);
}

} // namespace

bool Call::is_waiting() const {
    std::uint64_t number = id();
    return ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &number) == 0 || errno != ENOENT;
}

void Call::require_waiting() const {
    if (!is_waiting()) throw Failure{EINTR};
}

std::string Call::text(std::size_t index) const {
    constexpr std::size_t page = 4096;
    std::array<char, page> chunk; // NOLINT(*-member-init): the read fills it.
    std::string text;
    while (text.size() < PATH_MAX) {
        // The next page may not be mapped, and most paths are short.
        const std::uint64_t address = argument(index) + text.size();
        const std::size_t size = std::min(page - address % page, text.empty() ? 256 : page);
        caller_.read(address, {chunk.data(), size});
        const std::size_t length = ::strnlen(chunk.data(), size);
        text.append(chunk.data(), length);
        if (length == size || text.size() >= PATH_MAX) continue;
        require_waiting();
        return text;
    }
    throw Failure{ENAMETOOLONG};
}

void Call::read(std::size_t index, void* buffer, std::size_t size) const {
    caller_.read(argument(index), {static_cast<char*>(buffer), size});
    require_waiting();
}

void Call::write(std::size_t index, const void* buffer, std::size_t size) const {
    require_waiting();
    caller_.write(argument(index), {static_cast<const char*>(buffer), size});
}

int Call::give(const Fd& fd, long flags, unsigned how) const {
    seccomp_notif_addfd request{id(), how, static_cast<unsigned>(fd.get()), 0,
                                static_cast<unsigned>(flags & O_CLOEXEC)};
    return ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
}

void Call::hand_over(Reply reply) const {
    // Giving and answering in one step is faster, but the command could then try to run the file
    // while the broker still has it open for writing. Linux before 5.14 lacks that step.
    if (!reply.is_executable && !reply.truncates &&
        give(reply.fd, reply.value, kernel::seccomp_addfd_send) >= 0)
        return;
    Reply given = Reply::of(give(reply.fd, reply.value));
    if (given.value >= 0 && reply.truncates && ::ftruncate(reply.fd.get(), 0) != 0)
        given = Reply::failure(errno);
    if (given.value < 0 && !reply.made_path.empty()) remove_if_same(reply.made_path, reply.fd);
    reply.fd = Fd();
    finish(std::move(given));
}

void Call::finish(Reply reply) const {
    if (reply.kind == Reply::Kind::elsewhere) return;
    if (reply.kind == Reply::Kind::descriptor) return hand_over(std::move(reply));
    kernel::answer_call(listener_, id(), reply.value,
                        reply.kind == Reply::Kind::proceed ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0);
}

} // namespace cordon::sandbox
