#pragma once

#include "linux/common/locked.hpp"
#include "linux/warden/call.hpp"

#include <map>
#include <set>

namespace cordon::sandbox {

/// System V memory, semaphores and queues, where there is no namespace to keep the host's out of
/// reach. The broker makes each object with no key, and keeps the run's keys to itself. The other
/// calls name an object by a number, which must be one of those. Any thread may use this.
class SystemV {
public:
    /// Unset if `call` is not one of theirs.
    std::optional<Reply> serve(const Call& call);
    /// The kernel would keep them for ever.
    void remove_all();

private:
    enum class Kind { memory, semaphores, queue };
    struct Objects {
        std::map<key_t, int> by_key;
        std::set<int> all;
    };

    Reply get(Kind kind, const Call& call);
    Reply control(Kind kind, int id, int command);
    Reply use(Kind kind, int id);
    static int remove(Kind kind, int id);

    Locked<std::map<Kind, Objects>> objects_;
};

} // namespace cordon::sandbox
