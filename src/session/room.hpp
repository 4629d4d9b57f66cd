#pragma once

#include "run/account.hpp"
#include "run/run.hpp"

#include <thread>

namespace cordon::session {

using SharedPolicy = std::shared_ptr<const EffectivePolicy>;

/// Thrown where the chosen backend cannot keep a sandbox alive.
struct NoLiveSessions : std::exception {};

/// A live sandbox, and a thread that serves it. Any thread may use this.
class Room {
public:
    /// `beneath` may be null.
    Room(SharedPolicy policy, const std::vector<Manifest>& backends, std::shared_ptr<Room> beneath);
    Room(const Room&) = delete;
    Room& operator=(const Room&) = delete;
    ~Room();

    [[nodiscard]] const Manifest& backend() const { return backend_->manifest(); }
    [[nodiscard]] const BackendProcess& sandbox() const { return *sandbox_; }

    /// Puts `policy` in force for all of its processes, if the backend can.
    bool update(const EffectivePolicy& policy);

    /// Returns once every process in it has ended.
    void end(const std::string& why);
    /// Unset while it lives.
    [[nodiscard]] std::optional<std::string> why_ended() const;

    /// Stands for a command, from before it starts until all of its processes have ended.
    class Visit {
    public:
        Visit(std::shared_ptr<Room> room, Account& account);
        Visit(const Visit&) = delete;
        Visit& operator=(const Visit&) = delete;
        ~Visit();

        /// They end with the room, since they may have all that its policy grants.
        void keep(std::unique_ptr<InnerRuns> inner_runs);
        /// After keep().
        [[nodiscard]] InnerRuns& inner_runs() const { return *inner_runs_; }

        const std::shared_ptr<Room> room;

    private:
        friend class Room;
        Account& account_;
        std::unique_ptr<InnerRuns> inner_runs_;
    };
    [[nodiscard]] bool is_empty() const;

private:
    void serve();
    /// No query says which command made it, so each hears of a failed lookup.
    void tell_commands(const std::string& target, const std::string& why) const;

    mutable std::mutex mutex_; ///< For the next two.
    std::set<Visit*> visitors_;
    std::optional<std::string> why_ended_;

    std::shared_ptr<Room> beneath_;
    SharedPolicy first_policy_;
    AuditLog audit_;
    Account account_; ///< For what the sandbox does that is no command's.
    BackendRequest request_;
    std::unique_ptr<Backend> backend_;
    std::unique_ptr<BackendProcess> sandbox_;
    std::once_flag ending_;
    std::thread server_;
};

} // namespace cordon::session
