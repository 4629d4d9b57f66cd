#include "agents/agents.hpp"
#include "backends/backend.hpp"
#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "run/environment.hpp"

namespace cordon {
namespace {

struct BackendStatus {
    Manifest manifest;
    bool can_run = false;
    bool holds_policy = false;
    bool has_live_sessions = false;
    bool has_undo = false;
    std::string detail = {};
    std::string fix = {};
};

BackendStatus examine(const EffectivePolicy& policy, const Manifest& manifest,
                      const BackendRequest& request) {
    BackendStatus status{manifest};
    try {
        Backend backend(manifest, policy, nullptr);
        status.detail = backend.probe(true);
        status.can_run = true;
        status.has_live_sessions = backend.extension<cordon_sessions_1>() != nullptr;
        const auto* records = backend.extension<cordon_records_1>();
        status.has_undo =
            records != nullptr && records->records_steps != 0 && policy.settings().undo.is_enabled;
        for (const auto& [has, lack] : {std::pair(status.has_live_sessions, "no live sessions"),
                                        {status.has_undo, "no undo"}}) {
            if (!has) (status.detail += status.detail.empty() ? "" : "; ") += lack;
        }
        status.holds_policy =
            std::ranges::all_of(backend.compile(request), &RuleVerdict::is_acceptable);
        if (!status.holds_policy)
            status.fix = "see `cordon compile --backend " + manifest.name + "`";
    } catch (const Error& error) {
        status.detail = error.what();
        status.fix = error.help();
    }
    return status;
}

} // namespace

int commands::status(const Invocation& invocation) {
    PolicyOptions options = invocation.policy;
    options.any_workspace = true;
    const EffectivePolicy policy = load_policy(options);
    const BackendRequest request(policy, {{"true"}, command_environment(policy)});
    const std::vector<Manifest> candidates = candidate_backends(policy, "");
    std::string chosen;
    Json backends = Json::array();
    std::string text;
    for (const Manifest& manifest : find_backends(policy.project())) {
        const BackendStatus status = examine(policy, manifest, request);
        if (chosen.empty() && status.holds_policy &&
            std::ranges::contains(candidates, manifest.name, &Manifest::name))
            chosen = manifest.name;
        backends.push_back({{"name", manifest.name},
                            {"description", manifest.description},
                            {"can_run", status.can_run},
                            {"holds_policy", status.holds_policy},
                            {"live_sessions", status.has_live_sessions},
                            {"undo", status.has_undo},
                            {"detail", status.detail},
                            {"fix", status.fix}});
        const char* state = !status.can_run           ? "cannot run"
                            : !status.holds_policy    ? "runs, but cannot hold this policy"
                            : chosen == manifest.name ? "ready, and chosen"
                                                      : "ready";
        text +=
            fmt::format("{:<14}{}\n{:14}{}\n", printable(manifest.name), state, "", status.detail);
        if (!status.fix.empty()) text += fmt::format("{:14}fix: {}\n", "", status.fix);
    }
    if (policy.project().has_organisation() && policy.settings().plugin_folders_are_users) {
        text += "Your `plugin-folders` are not used: under an organisation's policy, only its "
                "config.toml can name them.\n";
    }
    Json installed = Json::array();
    Paths unwrapped;
    for (const agents::AgentStatus& agent :
         agents::survey(policy.host(), policy.places().workspace)) {
        text += agent.text();
        installed.push_back({{"name", agent.name},
                             {"confined", agent.confined},
                             {"not_confined", agent.unconfined},
                             {"notes", agent.limits}});
        for (const std::string& part : agent.unconfined)
            unwrapped.push_back(agent.name + ": " + part);
    }
    if (invocation.wants_json()) {
        print_json({{"chosen", chosen.empty() ? Json() : Json(chosen)},
                    {"backends", backends},
                    {"agents", installed},
                    {"unwrapped", unwrapped}});
    } else {
        print(text);
    }
    return 0;
}

} // namespace cordon
