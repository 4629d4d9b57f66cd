#pragma once

#include "linux/warden/files/resolver.hpp"

#include <sys/file.h>

namespace cordon::sandbox {

/// Keeps one user's brokers, in all their runs, from moving a folder while another judges or fills
/// it.
class TreeLock {
public:
    enum Mode { changing = LOCK_SH, moving = LOCK_EX };

    TreeLock(const Fd& lock_file, Mode mode) : fd_(lock_file.get()) { or_fail(::flock(fd_, mode)); }
    TreeLock(const TreeLock&) = delete;
    TreeLock& operator=(const TreeLock&) = delete;
    ~TreeLock() { ::flock(fd_, LOCK_UN); }

    /// Goes on to hold the lock alone. Another broker may have had it in between, so `place` is
    /// looked at afresh, and whatever was judged about it must be judged again.
    void hold_alone(Place& place) const {
        or_fail(::flock(fd_, moving));
        if (place.folder) settle(place);
    }

private:
    int fd_;
};

} // namespace cordon::sandbox
