#pragma once

#include "linux/warden/files/resolver.hpp"
#include "linux/warden/git/repository_guards.hpp"
#include "linux/warden/live/roster.hpp"
#include "linux/warden/waits.hpp"

namespace cordon::sandbox {

/// A refusal that a person can lift. Whoever catches it asks, and starts the call again.
struct NeedsAnswer : Failure {
    AbsolutePath path; ///< As the policy calls it.
};

struct WriteRefused : Failure {
    AbsolutePath path;
};

/// Decides the accesses that the broker is asked to make, and reports those that it refuses.
class Judge {
public:
    using Counts = message::Refused::Counts;

    Judge(const Orders& orders, const Evaluator& evaluator, LinkLedger& ledger,
          const Channel& launcher, Roster& roster);

    /// Refusals are put down to the command of this thread from now on.
    void serve(pid_t thread) { caller_ = thread; }
    /// Until it is unset again, they are put down to this one instead.
    void serve_instead(std::optional<message::CommandNumber> command) { instead_ = command; }
    [[nodiscard]] message::CommandNumber command() const {
        return instead_ ? *instead_ : roster_.command_of(caller_);
    }

    [[nodiscard]] const Paths& git_dirs() const { return orders_.git_dirs; }
    [[nodiscard]] const RuleBook& rules() const { return rules_; }
    [[nodiscard]] const RepositoryGuards& repositories() const { return repositories_; }
    [[nodiscard]] const Evaluator& evaluator() const { return rules_.evaluator(); }

    /// With a `move`, `path` is where something is about to arrive.
    [[nodiscard]] Decision decide(Action action, const AbsolutePath& path,
                                  const posix::Move* move = nullptr) const;

    /// Whether only a guard of Cordon's own keeps `path` from being written.
    [[nodiscard]] bool is_guarded_by_default(const AbsolutePath& path) const;
    /// Asks the launcher, which has the rules on hosts. Reports it if they say no.
    [[nodiscard]] bool may_connect(const std::string& host_and_port);

    /// Waits for a person. The reply has no error if the call is to be tried again.
    Reply ask(const Call& call, const NeedsAnswer& question, Waits& waits);

    /// Each of these reports a refusal and throws EACCES. The first may throw NeedsAnswer instead.
    [[noreturn]] void refuse(Action action, const AbsolutePath& path,
                             const posix::Move* move = nullptr);
    [[noreturn]] void refuse_git_key(const std::string& key);
    /// For a write that the rules allow. If it `yields`, a grant that names `path` lets it pass.
    [[noreturn]] void refuse_because(const AbsolutePath& path, const std::string& because,
                                     bool yields);
    void report(Action action, const std::string& target, Counts counts = Counts::always);
    /// Reports a write to `path`, unless it is allowed.
    void report_closed(const AbsolutePath& path);
    void tell(message::Remark::Kind remark, std::uint16_t port = 0);

    /// Refuses unless the access is allowed, by the real path and by every link on the way.
    void require(Action action, const Place& place);
    void require_spellings(Action action, const Place& place);
    /// Refuses to put or take away a link that would stand between a rule and what it is about.
    void require_link_allowed(const AbsolutePath& path);
    /// Refuses to leave a folder with a `mode` that would keep later launches from looking into it.
    void require_folder_open(const AbsolutePath& path, mode_t mode);
    /// The errno for a place that cannot be reached, or zero. Where that only means that the path
    /// is not mounted, it is a refusal. Searches miss often, so this does not throw for them.
    int unreachable(Action action, const Place& place, bool must_exist);
    void require_reachable(Action action, const Place& place, bool must_exist) {
        if (const int error = unreachable(action, place, must_exist)) throw Failure{error};
    }
    /// Whether `place` is a folder that exists only to lead to the sandbox's mounts.
    [[nodiscard]] bool is_scaffolding(const Place& place) const;

private:
    [[nodiscard]] bool is_mounted(const AbsolutePath& path) const;

    const Orders& orders_;
    const Channel& launcher_;
    RuleBook rules_;
    RepositoryGuards repositories_;
    Roster& roster_;
    pid_t caller_ = 0;
    std::optional<message::CommandNumber> instead_;
};

} // namespace cordon::sandbox
