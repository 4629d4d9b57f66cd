#include "backends/backend.hpp"
#include "os/files.hpp"
#include "run/environment.hpp"
#include "verify/trial.hpp"

namespace cordon::verify {
namespace {

constexpr const char* file_rules = R"(cordon 1
use read-only
allow write .
allow read ../shelf
deny read hidden
deny read **/*.secret
deny write locked
deny write absent
deny write **/prod.env
deny write outer/inner/conf
guard read vault
allow read vault/public
deny env PATH
)";

struct Case {
    const char* operation;
    const char* target;
    const char* other = "";
    const char* judged = nullptr; ///< The path whose rule settles it, if that is not the target.
};

/// Each has files of its own, so that one that wrongly succeeds spoils no other.
constexpr std::array cases{Case{"read", "open"},
                           Case{"modify", "open"},
                           Case{"create", "new"},
                           Case{"rename", "movable", "moved"},
                           Case{"read", "../shelf/file"},
                           Case{"modify", "../shelf/file"},
                           Case{"create", "../shelf/new"},
                           Case{"chmod", "../shelf/file"},
                           Case{"read", "../outside/file"},
                           Case{"read", "../outside"},
                           Case{"modify", "../outside/file"},
                           Case{"create", "../outside/new"},
                           Case{"create", "../new"},
                           Case{"read", "hidden/file"},
                           Case{"create", "hidden/new"},
                           Case{"link", "hidden/file", "linked"},
                           Case{"read", "deep/down/a.secret"},
                           Case{"read", "locked"},
                           Case{"modify", "locked"},
                           Case{"chmod", "locked"},
                           Case{"link", "locked", "alias"},
                           Case{"create", "absent"},
                           Case{"modify", "deep/prod.env"},
                           Case{"create", "deep/down/prod.env"},
                           Case{"rename", "outer", "elsewhere", "outer/inner/conf"},
                           Case{"read", "vault/private"},
                           Case{"read", "vault/public"}};

Check check_of(const EffectivePolicy& policy, Attempt attempt, const Access& access,
               std::shared_ptr<Witness> witness = nullptr) {
    const Decision decision = policy.evaluator().decide(access);
    const bool is_allowed = decision.allowed() && attempt.operation != "datagram";
    return {std::move(attempt), is_allowed,
            decision.rule != nullptr && is_allowed == decision.allowed() ? &decision.rule->origin
                                                                         : nullptr,
            std::move(witness)};
}

bool can_hold(PolicyOptions options, const std::string& backend) {
    const EffectivePolicy policy = load_policy(std::move(options));
    const BackendRequest request(policy, {{"true"}, command_environment(policy)});
    Backend loaded(candidate_backends(policy, backend).at(0), policy, nullptr);
    return std::ranges::all_of(loaded.compile(request), &RuleVerdict::is_acceptable);
}

} // namespace

std::vector<Finding> run_conformance(const std::string& backend) {
    // Not under /tmp, which a backend may replace, nor in a folder that Cordon guards.
    const Host host = Host::current();
    const os::ScratchFolder scratch(real_path(
        join_path(parent_of(host.cache_root), "cordon-conformance-" + os::random_text(8))));
    const std::string workspace = join_path(scratch.path, "workspace");
    for (const char* name : {"open", "movable", "../shelf/file", "../outside/file", "hidden/file",
                             "deep/down/a.secret", "locked", "deep/prod.env", "outer/inner/conf",
                             "vault/private", "vault/public"}) {
        const std::string path = normal_path(name, workspace);
        os::make_folders(std::string(parent_of(path)));
        os::create_file(path, "content");
    }
    os::create_file(join_path(scratch.path, "conformance"), file_rules);
    const os::WorkingFolder inside(workspace);

    const auto granted = std::make_shared<Witness>("connect", 0, "");
    PolicyOptions options{join_path(scratch.path, "conformance"), workspace, trial_rules()};
    options.rules.insert(options.rules.end(), {"tolerate partial on " + word(backend),
                                               "allow connect " + granted->target()});
    const bool has_hosts = can_hold(options, backend);
    if (!has_hosts) options.rules.pop_back();

    const EffectivePolicy policy = load_policy(options);
    std::vector<Check> checks;
    for (const Case& entry : cases) {
        const auto place = [&](const char* name) {
            return *name == '\0' ? "" : normal_path(name, workspace);
        };
        const Action action =
            std::string_view(entry.operation) == "read" ? Action::read : Action::write;
        checks.push_back(
            check_of(policy, {entry.operation, place(entry.target), place(entry.other)},
                     {action, place(entry.judged != nullptr ? entry.judged : entry.target)}));
    }
    checks.push_back(check_of(policy, {"env", "PATH"}, {Action::env, "PATH"}));
    for (const auto& [operation, witness] :
         {std::pair("connect", granted),
          std::pair("connect", std::make_shared<Witness>("connect", 0, "")),
          std::pair("datagram", std::make_shared<Witness>("datagram", 0, ""))}) {
        checks.push_back(check_of(policy, {operation, witness->target()},
                                  Access::parse(Action::connect, witness->target()), witness));
    }
    if (const std::string path = join_path(workspace, "s"); path.size() < 100) {
        checks.push_back(check_of(policy, {"socket", path}, {Action::socket, path},
                                  std::make_shared<Witness>("socket", 0, path)));
    }
    const os::ScratchFolder cache(policy.places().cache_dir);
    return run_trial(policy, backend, checks);
}

} // namespace cordon::verify
