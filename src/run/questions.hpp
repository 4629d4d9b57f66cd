#pragma once

#include "backends/backend.hpp"
#include "run/audit_log.hpp"
#include "run/consent.hpp"

#include <atomic>

namespace cordon {

/// The `ask` questions of one run, put one at a time. A thread that still waits for its
/// turn may keep this alive after the run.
class Questions {
public:
    Questions(const EffectivePolicy& policy, AuditLog& audit)
        : consent_(policy), policy_(policy), audit_(&audit) {}

    /// `command` is paused while a person answers at the terminal. Until then, none is asked there.
    void open(const BackendProcess& command);
    /// After this, every answer is no, and nothing of the run is touched.
    void close();

    /// Blocks until there is an answer.
    bool approves(const Access& access) noexcept;
    [[nodiscard]] std::vector<std::string> lasting_grants() const;

private:
    bool ask(const Access& access);
    /// For a write, `rule` is the one that asks.
    [[nodiscard]] Consent::Question question_for(const Access& access, const Rule* rule) const;

    Consent consent_;
    const EffectivePolicy& policy_; ///< Only until the run is closed.
    std::mutex asking_;
    std::map<std::string, bool> settled_;
    std::set<const Rule*> opened_;
    std::atomic<bool> is_closed_ = false;

    mutable std::mutex mutex_; ///< For the members below.
    AuditLog* audit_;
    const BackendProcess* command_ = nullptr;
    std::vector<std::string> lasting_grants_;
};

} // namespace cordon
