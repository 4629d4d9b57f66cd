#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "review/explanation.hpp"
#include "run/bypass.hpp"
#include "run/environment.hpp"
#include "run/run.hpp"
#include "trust/trust.hpp"

namespace cordon {
namespace {

constexpr int most_runs = 8;

struct Lesson {
    std::set<std::string> lines;
    std::set<std::string> safe_to_try; ///< The lines that open no guard, not even on an address.
    std::set<std::string> comments;
};

/// With namespaces, what is not granted is not there, so a read of it is not seen as a refusal.
std::string backend_that_sees_reads(const EffectivePolicy& policy) {
    const BackendRequest request(policy, {{"true"}, command_environment(policy)});
    for (const Manifest& manifest : find_backends(policy.project())) {
        if (!manifest.runs_here() || manifest.priority <= 0) continue;
        try {
            Backend backend(candidate_backends(policy, manifest.name).at(0), policy, nullptr);
            const auto* traits = backend.extension<cordon_traits_1>();
            if (traits == nullptr || traits->reports_ungranted_reads == 0) continue;
            backend.probe(false);
            backend.compile(request);
            backend.require_enforceable();
            return backend.name();
        } catch (const Error&) { // NOLINT(*-empty-catch): the next one may serve.
        }
    }
    return "";
}

/// Tools look for optional files, and walk up from the workspace, without needing either.
bool is_mere_search(const EffectivePolicy& policy, const Access& access) {
    return access.action == Action::read &&
           (!path_exists(access.subject) || is_within(policy.places().workspace, access.subject) ||
            policy.host().holds_home(access.subject) ||
            is_within_any(access.subject, {"/proc", "/sys", "/dev", "/run", "/var/run"}));
}

void study(const EffectivePolicy& policy, const std::vector<Refusal>& refusals, Lesson& lesson) {
    for (const auto& [access, decision] : refusals) {
        if (is_harmless_probe(access) || is_mere_search(policy, access)) continue;
        if (decision.reason != Decision::Reason::not_granted) {
            lesson.comments.insert("# not proposed: " + describe(access, policy.places()) + " (" +
                                   reason_for(access, decision) + ")");
            continue;
        }
        const std::string line = grant_for(access, decision, policy.places());
        lesson.lines.insert(line);
        if (!access.address) lesson.safe_to_try.insert(line);
    }
}

/// One line for each action.
std::string merged(const std::set<std::string>& lines) {
    std::map<std::string, std::string> targets;
    for (const std::string& line : lines) {
        const std::size_t head =
            line.starts_with("allow ") ? std::min(line.find(' ', 6), line.size()) : line.size();
        targets[line.substr(0, head)] += line.substr(head);
    }
    std::string text;
    for (auto entry = targets.rbegin(); entry != targets.rend(); ++entry)
        text += entry->first + entry->second + "\n";
    return text;
}

int run_and_study(const Invocation& invocation, Lesson& lesson, bool needs_consent) {
    PolicyOptions options = invocation.policy;
    options.rules.insert(options.rules.end(), lesson.safe_to_try.begin(), lesson.safe_to_try.end());
    const EffectivePolicy policy = load_policy(options);
    AuditLog audit(policy.project());
    require_trust(policy);
    if (needs_consent)
        require_bypass_consent(policy.project(), join(invocation.command, " "), false, audit);
    const std::string backend =
        invocation.backend.empty() ? backend_that_sees_reads(policy) : invocation.backend;
    Run run(policy, {invocation.command, backend, "", true, true}, audit);
    const RunResult result = run.execute();
    audit.outcome(result.status, result.note);
    if (result.signal != 0)
        throw Error("the command was ended by signal " + std::to_string(result.signal));
    study(policy, run.account().refusals().notable(false), lesson);
    return result.status;
}

} // namespace

int commands::learn(const Invocation& invocation) {
    if (invocation.command.empty())
        throw Error("there is no command to run", "write `cordon learn -- COMMAND`");
    const bool is_permissive = invocation.has("permissive");
    Lesson lesson;
    int status = 0;
    for (int runs = 0; runs < (is_permissive ? most_runs : 1); ++runs) {
        const std::size_t known = lesson.safe_to_try.size();
        status = run_and_study(invocation, lesson, is_permissive && runs == 0);
        if (status == 0 || lesson.safe_to_try.size() == known) break;
    }
    print(merged(lesson.lines));
    for (const std::string& comment : lesson.comments) print(comment + "\n");
    if (lesson.lines.empty()) print("# nothing to add\n");
    if (status != 0) print("# the command failed, so it may need more\n");
    return status == 0 ? 0 : 1;
}

} // namespace cordon
