#pragma once

#include "linux/warden/call.hpp"

#include <mutex>
#include <shared_mutex>

namespace cordon::sandbox {

/// While this exists, what its thread creates gets the umask of the thread that made `call`.
class ActingAs {
public:
    explicit ActingAs(const Call& call);
    /// Also makes `folder` the working folder.
    ActingAs(const Call& call, const Fd& folder);

private:
    // Docker's default profile lets no thread have a umask of its own, so there they take turns.
    std::shared_lock<std::shared_mutex> with_others_;
    std::unique_lock<std::shared_mutex> alone_;
};

} // namespace cordon::sandbox
