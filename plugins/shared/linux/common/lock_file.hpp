#pragma once

#include "platform/posix/fd.hpp"

#include <cstdint>

namespace cordon::sandbox {

/// A range of bytes in the lock file. `end` is the first that is not in it.
struct Span {
    std::uint64_t start = 0;
    std::uint64_t end = std::uint64_t{1} << 62U;

    [[nodiscard]] bool overlaps(const Span& other) const {
        return start < other.end && other.start < end;
    }
    [[nodiscard]] bool holds(const Span& other) const {
        return start <= other.start && other.end <= end;
    }
};

/// The empty file through which one user's runs keep out of each other's way: see claims.hpp. Its
/// locks belong to the run and not to a thread, and end when the run does.
class LockFile {
public:
    explicit LockFile(posix::Fd file) : file_(std::move(file)) {}

    [[nodiscard]] const posix::Fd& fd() const { return file_; }

    [[nodiscard]] bool try_lock(Span span) const { return set(F_OFD_SETLK, F_WRLCK, span); }
    [[nodiscard]] bool wait_and_lock(Span span) const { return set(F_OFD_SETLKW, F_WRLCK, span); }
    void unlock(Span span) const { static_cast<void>(set(F_OFD_SETLK, F_UNLCK, span)); }

private:
    [[nodiscard]] bool set(int command, short type, Span span) const {
        struct flock range{};
        range.l_type = type;
        range.l_start = static_cast<off_t>(span.start);
        range.l_len = static_cast<off_t>(span.end - span.start);
        return ::fcntl(file_.get(), command, &range) == 0;
    }

    posix::Fd file_;
};

} // namespace cordon::sandbox
