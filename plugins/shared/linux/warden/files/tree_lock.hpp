#pragma once

#include "linux/common/link_ledger.hpp"
#include "linux/warden/files/resolver.hpp"

#include <sys/file.h>

namespace cordon::sandbox {

/// Keeps one user's brokers, in all their runs, from moving a folder while another judges or fills
/// it.
class TreeLock {
public:
    enum Mode { changing = LOCK_SH, moving = LOCK_EX };

    /// The ledger cannot change while the lock is held, so this is when it is read.
    TreeLock(const Fd& lock_file, LinkLedger& ledger, Mode mode)
        : fd_(lock_file.get()), ledger_(ledger) {
        take(mode);
    }
    TreeLock(const TreeLock&) = delete;
    TreeLock& operator=(const TreeLock&) = delete;
    ~TreeLock() { ::flock(fd_, LOCK_UN); }

    /// Goes on to hold the lock alone. Another broker may have had it in between, so `place` is
    /// looked at afresh, and whatever was judged about it must be judged again.
    void hold_alone(Place& place) const {
        take(moving);
        if (place.folder) settle(place);
    }

private:
    void take(Mode mode) const {
        or_fail(::flock(fd_, mode));
        try {
            ledger_.refresh();
        } catch (...) {
            ::flock(fd_, LOCK_UN);
            throw;
        }
    }

    int fd_;
    LinkLedger& ledger_;
};

} // namespace cordon::sandbox
