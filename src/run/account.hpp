#pragma once

#include "backends/backend.hpp"
#include "gateway/gateway.hpp"
#include "run/newer_policy.hpp"
#include "run/questions.hpp"
#include "run/refusals.hpp"
#include "run/temp_folder.hpp"
#include "secrets/secrets.hpp"
#include "undo/undo.hpp"
#include "workspace/storage.hpp"

#include <atomic>

namespace cordon {

namespace exit_status {
inline constexpr int time_limit = 124;
inline constexpr int refused = 125;
} // namespace exit_status

struct RunResult {
    int status = 0;
    int signal = 0;   ///< What killed the command, if that is how Cordon should end too.
    std::string note; ///< A line about a limit that was hit, or the like.
};

/// What is known of who asked for a command.
struct Caller {
    bool is_agent = false; ///< A model reads what Cordon says, and cannot change the policy.
    std::string line;      ///< The command as it was written, where a wrapper has obscured that.
};

/// All that Cordon does on the host for one command, other than start it: it gives it its
/// variables, secrets and gateway, records what was refused, and explains how it ended.
class Account final : public RunServices, GatewayListener {
public:
    struct Options {
        std::vector<std::string> argv;
        ReportWriter report = {};
        /// Is handed each socket on which a Cordon inside the sandbox speaks.
        std::function<void(cordon_socket)> serve_inner_cordon = {};
        /// Is told of each allowed connection or lookup that failed.
        std::function<void(const std::string& target, const std::string& why)> on_failure = {};
        Caller caller = {};
        std::vector<SuppliedSecret> secrets = {};
        std::vector<Glob> expected_refusals = {};
    };

    /// `outermost` is `policy` itself, unless that is for a Cordon inside Cordon. It is then the
    /// widest that a process may have, and says which of the host's files and programs are safe.
    Account(const EffectivePolicy& policy, const EffectivePolicy& outermost, Options options,
            AuditLog& audit);
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account() override;

    /// Makes the folders that a backend expects.
    void prepare_folders();
    /// Does that too. Reads the secrets, and adds them and the user's mirrors to `variables`.
    CommandSpec prepare(os::Environment variables);
    void prepare_temp() override;
    /// A plugin is told only that there is no temporary folder. This puts the cause in its place.
    Error cause_of(const Error& reported);

    Questions& questions() { return *questions_; }
    [[nodiscard]] const RefusalLog& refusals() const { return refusals_; }
    void failed(const std::string& target, const std::string& why) override;
    /// Names the steps that begin from now on. Empty for the command's own name.
    void name_steps(const std::string& name);
    void note_backend(std::string name) { backend_ = std::move(name); }
    void record_time_limit() { hit_time_limit_ = true; }
    [[nodiscard]] bool hit_time_limit() const { return hit_time_limit_; }

    /// Delivers what the command sent. Its processes must have ended, and been released.
    void close();

    /// `note` is the backend's.
    RunResult result_of(const cordon_outcome& outcome, std::string note);
    /// The refusals that are worth hearing of, and after a failure, what the command may have
    /// missed.
    [[nodiscard]] std::vector<Refusal> likely_causes(bool succeeded) const;
    /// For standard error. Empty if there is nothing to say.
    [[nodiscard]] std::string summary(const RunResult& result);

private:
    void explain_missing_program();
    [[nodiscard]] std::string command_line() const;

    void record_refusal(const Access& access) override;
    void record_own_refusal(const Access& access, const std::string& because, bool yields) override;
    void record_process_limit() override { hit_process_limit_ = true; }
    void serve_inner_cordon(cordon_socket socket) override;
    int begin_step() override;
    Gateway& gateway() override;

    void refused(const Access& access, const Decision& decision) override;
    void gave_up_delivering() override { has_undelivered_bytes_ = true; }
    std::function<bool()> question_about(const Access& access) override;
    const Evaluator* newer_rules() override;

    const EffectivePolicy& policy_;
    const EffectivePolicy& outermost_;
    Options options_;
    AuditLog& audit_;
    NewerPolicy newer_policy_;
    RefusalLog refusals_;
    std::shared_ptr<Questions> questions_;
    undo::CommandSteps steps_;
    std::mutex step_name_mutex_;
    std::string step_name_;
    std::string backend_;
    std::once_flag finding_copies_;
    std::optional<EffectivePolicy> with_copies_;
    std::deque<StorageInUse> storage_;
    std::optional<TempFolder> temp_;
    std::optional<Error> temp_failure_;
    GivenFiles given_files_;
    std::unique_ptr<Secrets> secrets_;
    std::mutex gateway_mutex_;
    std::unique_ptr<Gateway> gateway_;
    bool has_dialled_ = false;
    std::atomic<bool> has_undelivered_bytes_ = false;
    std::atomic<bool> hit_time_limit_ = false;
    std::atomic<bool> hit_process_limit_ = false;
};

} // namespace cordon
