#pragma once

#include "cordon/error.hpp"
#include "cordon/text.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <string_view>
#include <system_error>

namespace cordon::posix {

class Fd {
public:
    Fd() = default;
    explicit Fd(long fd) : fd_(static_cast<int>(fd)) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd() {
        if (fd_ < 0) return;
        const int saved = errno;
        ::close(fd_);
        errno = saved;
    }

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    int release() { return std::exchange(fd_, -1); }
    [[nodiscard]] Fd copy() const { return Fd(::fcntl(fd_, F_DUPFD_CLOEXEC, 3)); }

private:
    int fd_ = -1;
};

inline std::string error_text(int code = errno) { return std::generic_category().message(code); }

/// "cannot `doing` `path`: why", from errno.
inline Error failure(std::string_view doing, std::string_view path) {
    const std::string why = error_text();
    return Error("cannot " + std::string(doing) + " " + ticked(path) + ": " + why);
}

/// Passes on the result of a system call, or throws "cannot `doing`: why".
template <class Result>
Result checked(Result result, std::string_view doing) {
    if (result < 0) throw Error("cannot " + std::string(doing) + ": " + error_text());
    return result;
}

/// The end for reading, then the end for writing.
inline std::pair<Fd, Fd> make_pipe() {
    std::array<int, 2> ends{};
#ifdef __APPLE__
    checked(::pipe(ends.data()), "make a pipe");
    for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
#else
    checked(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
#endif
    return {Fd(ends[0]), Fd(ends[1])};
}

/// Reads to the end, or until more than `limit` bytes have come.
inline std::string read_all(int fd, std::size_t limit = std::string::npos) {
    std::string text;
    std::array<char, 8192> chunk; // NOLINT(*-member-init): read fills it.
    while (text.size() <= limit) {
        const ssize_t count = ::read(fd, chunk.data(), chunk.size());
        if (count <= 0) break;
        text.append(chunk.data(), static_cast<std::size_t>(count));
    }
    return text;
}

/// Empty if the file cannot be read.
inline std::string read_file(const std::string& path) {
    return read_all(Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

inline bool write_all(int fd, std::string_view text) {
    while (!text.empty()) {
        const ssize_t count = ::write(fd, text.data(), text.size());
        if (count < 0) return false;
        text.remove_prefix(static_cast<std::size_t>(count));
    }
    return true;
}

inline std::optional<std::string> read_link(const std::string& path, int folder = AT_FDCWD) {
    std::array<char, 4096> target; // NOLINT(*-member-init): readlinkat fills it.
    const ssize_t length = ::readlinkat(folder, path.c_str(), target.data(), target.size());
    if (length < 0) return std::nullopt;
    return std::string(target.data(), static_cast<std::size_t>(length));
}

} // namespace cordon::posix
