#pragma once

#include "os/files.hpp"
#include "policy/effective_policy.hpp"

namespace cordon {

/// The audit log of config.toml. Without that setting, every call does nothing.
class AuditLog {
public:
    /// Throws if the log is wanted and cannot be opened.
    explicit AuditLog(const Project& project);

    /// Throws if it cannot be written: a run that must be logged does not start unlogged.
    void starting(const EffectivePolicy& policy, const std::string& backend,
                  const std::vector<std::string>& argv);
    /// `details` is a JSON object.
    void refusal(const std::string& details) { write("refusal", details); }
    void approval(const Access& access, const std::string& answer);
    void bypass(bool is_confirmed);
    void outcome(int status, const std::string& note);

    /// Applied to everything that is written.
    std::function<std::string(std::string)> redact = std::identity();

private:
    bool write(const char* event, const std::string& details);

    const Project& project_;
    std::optional<os::LineFile> file_;
    std::string run_id_;
};

} // namespace cordon
