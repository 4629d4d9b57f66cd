#include "linux/warden/call.hpp"

#include "linux/common/kernel.hpp"

#include <climits>
#include <cstring>

namespace cordon::sandbox {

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
        fingerprint_.at(index) = std::hash<std::string>()(text) | 1U;
        return text;
    }
    throw Failure{ENAMETOOLONG};
}

std::optional<bool> Call::has_texts(const Fingerprint& texts) const try {
    for (std::size_t index = 0; index < texts.size(); ++index) {
        if (texts.at(index) != 0) static_cast<void>(text(index));
    }
    return fingerprint_ == texts;
} catch (const Failure&) {
    return is_waiting() ? std::optional(false) : std::nullopt;
}

void Call::read(std::size_t index, void* buffer, std::size_t size) const {
    caller_.read(argument(index), {static_cast<char*>(buffer), size});
    require_waiting();
}

void Call::write(std::size_t index, const void* buffer, std::size_t size) const {
    require_waiting();
    caller_.write(argument(index), {static_cast<const char*>(buffer), size});
}

int Call::give(const Fd& fd, long flags, unsigned how, int number) const {
    seccomp_notif_addfd request{id(), how, static_cast<unsigned>(fd.get()),
                                static_cast<unsigned>(number),
                                static_cast<unsigned>(flags & O_CLOEXEC)};
    return ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
}

bool Call::finish(const Reply& reply) const {
    if (reply.kind == Reply::Kind::elsewhere) return true;
    return reply.kind != Reply::Kind::descriptor &&
           kernel::answer_call(listener_, id(), reply.value,
                               reply.kind == Reply::Kind::proceed ? SECCOMP_USER_NOTIF_FLAG_CONTINUE
                                                                  : 0);
}

} // namespace cordon::sandbox
