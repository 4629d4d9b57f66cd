#pragma once

#include "session/messages.hpp"

namespace cordon::session {

/// The process at the other end of a session's socket.
class Peer {
public:
    explicit Peer(const Channel& channel);

    /// Zero if it is in a process namespace that this one cannot see.
    [[nodiscard]] pid_t id() const { return id_; }
    /// Whether it is this user's, in the same namespaces and under the same filters as this
    /// process. A confined command connects through its broker, which passes for neither this nor
    /// the next.
    [[nodiscard]] bool is_equally_confined() const;
    [[nodiscard]] bool runs_this_program() const;

private:
    pid_t id_ = 0;
    bool is_same_user_ = false;
};

/// From /proc/`id`/stat. All empty if there is no such process.
struct ProcessFacts {
    static ProcessFacts of(pid_t id);

    std::string name;
    pid_t parent = 0;
    std::string start_time; ///< With the id, it names one process for good.
};

/// Becomes readable when the process has ended. Empty if it has been reaped.
Fd watch_process(pid_t id);

} // namespace cordon::session
