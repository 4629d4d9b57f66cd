#pragma once

#include "os/signals.hpp"
#include "run/account.hpp"

namespace cordon {

/// Starts commands for the Cordons inside a sandbox. Destroying it ends them.
class InnerRuns {
public:
    virtual ~InnerRuns() = default;
    virtual void serve(cordon_socket socket) = 0;
    /// Returns once all of them have ended. None starts afterwards.
    virtual void end() = 0;
};

struct RunOptions {
    std::vector<std::string> argv;
    std::string backend;
    std::string report;
    bool wants_all_refusals = false;
    bool keeps_streams = false; ///< Cordon has more to read or print once the command has started.
    /// Called with the chosen backend, when a Cordon inside first speaks. Unset, none is served.
    std::function<std::unique_ptr<InnerRuns>(const Manifest&)> make_inner_runs = {};
    Caller caller = {};
};

/// One command on Cordon's own streams, in a sandbox that ends with it.
class Run {
public:
    /// `backends` spares a search that has been started already.
    Run(const EffectivePolicy& policy, RunOptions options, AuditLog& audit,
        BackendSearch backends = {});
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run() { release_command(); }

    /// The policy must have been trusted by now. Throws if the command does not start, or the
    /// sandbox fails under it.
    RunResult execute();

    Account& account() { return account_; }
    // Of the backend that ran the command.
    [[nodiscard]] const std::string& backend() const { return backend_->name(); }
    [[nodiscard]] const std::vector<RuleVerdict>& verdicts() const { return backend_->verdicts(); }

private:
    Account::Options account_options();
    void launch(std::uint64_t blocked_signals);
    cordon_outcome supervise(os::SignalRelay& signals);
    void release_command();

    const EffectivePolicy& policy_;
    RunOptions options_;
    AuditLog& audit_;
    BackendSearch manifests_;
    Account account_;
    std::unique_ptr<BackendRequest> request_;
    std::unique_ptr<Backend> backend_;
    std::unique_ptr<BackendProcess> command_;
    std::unique_ptr<InnerRuns> inner_runs_;
};

} // namespace cordon
