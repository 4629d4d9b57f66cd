#pragma once

#include "session/room.hpp"

namespace cordon::session {

/// Decides which live sandbox each command of a session runs in. Any thread may use this.
///
/// The kernel cannot change what a running process may read, so each policy needs a sandbox of its
/// own: a **room**. A session is a stack of rooms, each at least as wide as those beneath it, that
/// share a network, a process table and $TMP. A command runs in the top room, once every room that
/// is wider than its policy has been ended. So it can use all that runs, and gain nothing by that.
class Session {
public:
    Session() = default;
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() { end("the session was ended"); }

    /// Which backends a new room may have, best first. It is asked only when one is needed.
    using Backends = std::function<std::vector<Manifest>()>;

    struct Admission {
        std::unique_ptr<Room::Visit> visit;
        std::string notice; ///< For standard error: what was ended to make way.
    };
    /// `backend` is the one that the command named, if any.
    Admission admit(const SharedPolicy& policy, const std::string& backend,
                    const Backends& backends, Account& account);

    /// Sets the one room apart, for a whole agent. All later rooms stand on it, and it is neither
    /// compared with their policies nor used for their commands.
    void keep_as_ground();

    /// Each process's command line, by its id.
    [[nodiscard]] std::map<std::int64_t, std::string> processes() const;
    /// Empty if there is no room.
    [[nodiscard]] std::string backend() const;

    /// Returns once every process has ended. No command is admitted afterwards.
    void end(const std::string& why);

private:
    /// A policy, with what is quick to compare of it.
    struct Terms {
        SharedPolicy policy;
        std::string rules;   ///< Equal where the policies mean the same.
        std::string options; ///< What the command line added.
        std::string setup;   ///< The settings that a sandbox takes in when it starts.
    };
    struct Floor {
        std::shared_ptr<Room> room;
        Terms terms;
        [[nodiscard]] bool is_empty() const { return room->is_empty(); }
    };

    static Terms terms_of(const SharedPolicy& policy, const std::string& backend);
    [[nodiscard]] bool top_fits(const Terms& terms) const;
    /// Brings the rooms up to date where that can be done, and ends those that remain too wide.
    std::string narrow_to(const Terms& terms);
    std::string end_from(std::size_t floor, const std::string& why);
    void add_room(const Terms& terms, std::vector<Manifest> backends);

    mutable std::mutex mutex_;
    std::shared_ptr<Room> ground_;
    std::vector<Floor> floors_;
    bool has_ended_ = false;
};

} // namespace cordon::session
