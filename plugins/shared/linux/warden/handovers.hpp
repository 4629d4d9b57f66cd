#pragma once

#include "linux/common/locked.hpp"
#include "linux/warden/call.hpp"

#include <condition_variable>
#include <set>

namespace cordon::sandbox {

/// Gives callers the descriptors that the broker has opened for them. The quickest way lets the
/// caller run on while the broker still has its own copy. That must not show, as it would if a
/// lock outlived the caller's `close`.
class Handovers {
public:
    /// Returns what is left to answer. That is the descriptor again if the caller has been
    /// interrupted, and opening it again would not give the same.
    Reply give(const Call& call, Reply reply);

    /// For a call that locks the caller's first argument: lets it proceed once the broker has no
    /// copy.
    Reply let_lock(const Call& call, bool may_wait);

private:
    Locked<std::multiset<FileId>> being_given_;
    std::condition_variable closed_;
};

} // namespace cordon::sandbox
