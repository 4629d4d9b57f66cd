#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "review/explanation.hpp"
#include "run/bypass.hpp"
#include "run/clues.hpp"
#include "run/environment.hpp"
#include "run/run.hpp"
#include "run/summary.hpp"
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

void study(const Places& places, const std::vector<Refusal>& refusals, Lesson& lesson) {
    for (const Refusal& refusal : refusals) {
        if (refusal.decision.reason != Decision::Reason::not_granted) {
            lesson.comments.insert("# not proposed: " + describe(refusal.access, places) + " (" +
                                   reason_for(refusal.access, refusal.decision) + ")");
        } else if (const std::string line = refusal.grant(places); !line.empty()) {
            lesson.lines.insert(line);
            if (!refusal.access.address) lesson.safe_to_try.insert(line);
        }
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
    const Places& places = policy.places();
    const std::string line = undo::line_of(invocation.command);
    std::vector<Refusal> refusals = run.account().refusals().all();
    std::erase_if(refusals, [&](const Refusal& refusal) {
        return is_harmless_probe(refusal.access) || is_mere_search(places, refusal.access);
    });
    // A command that lacks a variable often succeeds, and does something else.
    std::ranges::copy_if(missed_by(policy, line), std::back_inserter(refusals),
                         [&](const Refusal& clue) {
                             return clue.access.action == Action::env || result.status != 0;
                         });
    study(places, generalised(std::move(refusals), places, line), lesson);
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
