#pragma once

#include "os/files.hpp"
#include "policy/effective_policy.hpp"
#include "run/harmless_refusals.hpp"

#include <mutex>

namespace cordon {

struct Refusal {
    Access access;
    Decision decision;
    /// To grant in place of a path that was made up for one use. Empty if none is narrow enough.
    std::optional<std::string> pattern = {};

    /// The statement that would let it pass. Empty if there is none that Cordon would advise.
    [[nodiscard]] std::string grant(const Places& places) const;
};

/// Takes each refusal as a line of JSON, and returns whether it was written. It may be empty.
using ReportWriter = std::function<bool(const std::string&)>;
/// For `--report`. `path` may be empty.
ReportWriter open_report(const Host& host, const std::string& path);

/// What went wrong for the command during one run. Any thread may add to it.
class RefusalLog {
public:
    /// The targets that match `expected` are recorded, and never shown.
    RefusalLog(const Places& places, ReportWriter report, std::vector<Glob> expected = {})
        : places_(places), report_(std::move(report)), expected_(std::move(expected)) {}

    /// Returns the refusal as a line of JSON, or nothing if it is a repeat.
    std::optional<std::string> add(const Access& access, const Decision& decision);
    /// Stands for a backend's own reason to refuse, as if a built-in rule had given it.
    Decision decision_for(const std::string& because, bool yields);
    void add_failure(const std::string& target, const std::string& why);

    [[nodiscard]] std::vector<Refusal> all() const;
    [[nodiscard]] bool is_notable(const Refusal& refusal, bool command_succeeded) const;
    /// The few that are worth a person's attention, with neighbours merged.
    [[nodiscard]] std::vector<Refusal> notable(bool command_succeeded,
                                               const std::string& command_line) const;
    /// Lines about what was allowed and did not work.
    [[nodiscard]] std::string other_troubles(bool command_succeeded) const;

private:
    [[nodiscard]] bool is_expected(const Access& access) const;

    const Places& places_;
    ReportWriter report_;
    std::vector<Glob> expected_;
    mutable std::mutex mutex_;
    std::vector<Refusal> refusals_;
    std::set<std::pair<Action, std::string>> seen_;
    std::map<std::string, std::string> failures_;
    std::map<std::string, Rule> backends_reasons_;
    bool report_is_incomplete_ = false;
};

/// Shows `record`, which RefusalLog::add gave, in each `cordon watch`.
void tell_watchers(const Project& project, const std::string& record, const std::string& command);

} // namespace cordon
