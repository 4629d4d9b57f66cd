#pragma once

#include "backends/backend.hpp"
#include "gateway/gateway.hpp"
#include "os/signals.hpp"
#include "run/questions.hpp"
#include "run/refusals.hpp"
#include "run/temp_folder.hpp"
#include "secrets/secrets.hpp"

#include <atomic>

namespace cordon {

namespace exit_status {
inline constexpr int time_limit = 124;
inline constexpr int refused = 125;
} // namespace exit_status

struct RunOptions {
    std::vector<std::string> argv;
    std::string backend;
    std::string report;
    bool wants_all_refusals = false;
    bool keeps_streams = false; ///< Cordon has more to read or print once the command has started.
};

struct RunResult {
    int status = 0;
    int signal = 0;   ///< What killed the command, if that is how Cordon should end too.
    std::string note; ///< A line about a limit that was hit, or the like.
    std::string backend;
};

/// One command, from choosing a backend to its end.
class Run final : RunServices, GatewayListener {
public:
    /// `backends` spares a search that has been started already.
    Run(const EffectivePolicy& policy, RunOptions options, AuditLog& audit,
        BackendSearch backends = {});
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() override;

    /// The policy must have been trusted by now. Throws if the command does not start, or the
    /// sandbox fails under it.
    RunResult execute();

    /// For standard error. Empty if there is nothing to say.
    [[nodiscard]] std::string summary(const RunResult& result);
    [[nodiscard]] const RefusalLog& refusals() const { return refusals_; }
    /// Of the backend that ran the command.
    [[nodiscard]] const std::vector<RuleVerdict>& verdicts() const { return backend_->verdicts(); }
    /// Statements that a person chose to keep, for the caller to add to the policy.
    [[nodiscard]] std::vector<std::string> lasting_grants() const {
        return questions_->lasting_grants();
    }

private:
    void launch(const BackendRequest& request, std::uint64_t blocked_signals);
    cordon_outcome supervise(os::SignalRelay& signals);
    RunResult result_of(const cordon_outcome& outcome);
    void explain_missing_program();

    void record_refusal(const Access& access) override;
    void record_own_refusal(const Access& access, const std::string& because, bool yields) override;
    void record_process_limit() override { hit_process_limit_ = true; }
    void prepare_temp() override;
    Gateway& gateway() override;
    void refused(const Access& access, const Decision& decision) override;
    void failed(const std::string& target, const std::string& why) override {
        refusals_.add_failure(target, why);
    }
    void gave_up_delivering() override { has_undelivered_bytes_ = true; }
    std::function<bool()> question_about(const Access& access) override;

    const EffectivePolicy& policy_;
    RunOptions options_;
    AuditLog& audit_;
    RefusalLog refusals_;
    BackendSearch manifests_;
    std::shared_ptr<Questions> questions_;
    std::optional<TempFolder> temp_;
    std::optional<Error> temp_failure_;
    GivenFiles given_files_;
    std::unique_ptr<Secrets> secrets_;
    std::mutex gateway_mutex_;
    std::unique_ptr<Gateway> gateway_;
    std::unique_ptr<BackendRequest> request_;
    std::unique_ptr<Backend> backend_;
    bool has_dialled_ = false;
    std::atomic<bool> has_undelivered_bytes_ = false;
    std::atomic<bool> hit_time_limit_ = false;
    std::atomic<bool> hit_process_limit_ = false;
};

} // namespace cordon
