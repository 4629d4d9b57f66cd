#pragma once

#include "policy/effective_policy.hpp"

#include <mutex>

/// What commands changed, and taking it back. Only the Linux backends record it.
namespace cordon::undo {

using StepId = std::uint64_t;

/// Makes the steps of one command, as its backend asks for them. Any thread may use this.
class CommandSteps {
public:
    explicit CommandSteps(const Project& project) : project_(project) {}

    /// Before the launch.
    void prepare();
    /// Returns a descriptor for the step's folder, or -1. One that `stands_alone` is not shown as
    /// continuing those before it.
    int begin(const std::string& command_line, bool stands_alone);
    /// Keeps the record within its limits. Returns what to say of the steps that have ended since
    /// it was last called, which is seldom anything.
    std::string conclude() noexcept;

private:
    std::string conclude_locked() noexcept;

    const Project& project_;
    std::mutex mutex_;
    bool has_begun_any_ = false;
    bool has_concluded_ = false;
    std::vector<StepId> unconcluded_;
    std::string failure_;
    std::string unsaid_; ///< About the steps of an agent's tools, while it has the screen.
};

/// Records what an unconfined program, such as an agent's file tool, does to the files that it has
/// named. The two calls may come from two processes, and `folder` keeps what passes between them.
void keep_before_edit(const Project& project, const AbsolutePath& folder,
                      const AbsolutePaths& files);
/// Makes a step of those that have changed since, and removes `folder`. Returns what to say of it.
std::string record_edit(const Project& project, const AbsolutePath& folder,
                        const std::string& name);

/// A command as it would be typed.
inline std::string line_of(const std::vector<std::string>& argv) {
    const bool is_shell_line = argv.size() == 3 && argv[1] == "-c" && argv[0].ends_with("sh");
    return is_shell_line ? argv[2] : join(argv, " ");
}

/// A step may have left the policy unreadable, so it is read only where it is needed.
using LoadPolicy = std::function<EffectivePolicy()>;

struct ReviewOptions {
    std::optional<StepId> step;
    bool wants_diff = false;
    bool wants_json = false;
};
/// What `cordon changes` prints.
std::string review(const Project& project, const LoadPolicy& load_policy,
                   const ReviewOptions& options);

struct UndoOptions {
    std::optional<StepId> step;
    std::optional<StepId> back_to;
    AbsolutePaths only;
    bool is_dry_run = false;
    bool is_forced = false;
};
/// Thrown when nothing was changed.
class NotUndone : public Error {
public:
    using Error::Error;
};
/// Returns what to print.
std::string take_back(const Project& project, const LoadPolicy& load_policy,
                      const UndoOptions& options);

} // namespace cordon::undo
