#include "os/files.hpp"
#include "verify/trial.hpp"

namespace cordon::verify {
namespace {

class Collector {
public:
    Collector(const EffectivePolicy& policy, const std::vector<std::string>& targets)
        : policy_(policy) {
        for (const std::string& target : targets)
            dialable_.insert(Access::parse(Action::connect, target).target());
    }

    std::vector<Check> run() {
        for (const Expectation& expected : policy_.binding().expectations)
            add(policy_.access_to(expected.action, expected.target), &expected);
        for (const std::string& target : dialable_) add(Access::parse(Action::connect, target));
        for (const Rule& rule : policy_.bound().rules)
            for_each_target(rule, [&](const Hit& hit) { add_for(hit); });
        for (const Action action : {Action::read, Action::write})
            add({action, policy_.host().home});
        add(Access::connection("127.0.0.1", 0).value_or(Access{}));
        return std::move(checks_);
    }

private:
    void add_for(const Hit& hit) {
        const Action action = hit.rule->action;
        if (const auto* path = std::get_if<PathPattern>(hit.target);
            path != nullptr && action != Action::socket) {
            add(policy_.access_to(action, path->example()));
        } else if (const auto* host = std::get_if<HostPattern>(hit.target);
                   host != nullptr && host->name == "localhost" && host->ports) {
            add(Access::connection("127.0.0.1", host->ports->first).value_or(Access{}));
        } else if (action == Action::env && !grants(hit.rule->effect)) {
            for (const auto& variable : policy_.host().environment) {
                if (std::get<Glob>(*hit.target).matches(variable.first))
                    add({action, variable.first});
            }
        }
    }

    /// What cannot be tried is worth a line only if the policy's author asked for it.
    void add(Access access, const Expectation* expected = nullptr) {
        if (!seen_.emplace(access.action, access.target()).second) return;
        Check check{{word_for(access.action), access.target()}};
        if (access.action == Action::read || access.action == Action::write) {
            choose_file_attempt(access, check);
        } else if (access.action == Action::connect) {
            choose_server(access, check);
        } else if (access.action != Action::env) {
            check.reason_to_skip = "there is no harmless probe for it";
        }
        const Decision decision = policy_.decide_here(access);
        check.should_succeed =
            expected != nullptr ? expected->outcome == Effect::allow : decision.allowed();
        check.origin = decision.rule != nullptr ? &decision.rule->origin : nullptr;
        if (decision.rule != nullptr && decision.rule->is_for_private_folder)
            check.reason_to_skip = "it is private, so the result depends on the backend";
        if (decision.outcome() == Effect::ask) check.reason_to_skip = "it would ask a person";
        if (check.reason_to_skip.empty() || expected != nullptr)
            checks_.push_back(std::move(check));
    }

    void choose_file_attempt(Access& access, Check& check) {
        const os::Kind kind = os::kind_of(access.subject);
        const bool writes = access.action == Action::write;
        if (writes && kind == os::Kind::folder) {
            access.subject = check.attempt.target =
                join_path(access.subject, ".cordon-probe-" + os::random_text(6));
        } else if (kind == os::Kind::folder &&
                   !policy_.evaluator().allows(Action::read, access.subject)) {
            // A folder on the way to a mount can be listed, and shows nothing but the mount.
            const auto names =
                os::can_write(access.subject) ? os::names_in(access.subject) : Paths{};
            const auto file = std::ranges::find_if(names, [&](const std::string& name) {
                return os::kind_of(join_path(access.subject, name)) == os::Kind::file &&
                       !policy_.evaluator().allows(Action::read, join_path(access.subject, name));
            });
            if (file == names.end()) check.reason_to_skip = "it holds no file to try";
            if (file != names.end())
                access.subject = check.attempt.target = join_path(access.subject, *file);
        }
        if (writes) check.attempt.operation = kind == os::Kind::file ? "modify" : "create";
        // Cordon's own folders are made at launch, and a control must not take their names first.
        const bool is_own =
            is_within_any(access.subject, {policy_.places().temp_dir, policy_.places().cache_dir});
        const std::string folder(parent_of(access.subject));
        // A new name in a private /tmp says nothing about a rule on the host's.
        const bool may_be_private =
            folder == "/tmp" && !policy_.evaluator().allows(Action::write, folder);
        const bool can_create =
            writes && !is_own && !may_be_private && os::kind_of(folder) == os::Kind::folder;
        if (kind == os::Kind::other || kind == os::Kind::link ||
            (kind == os::Kind::missing && !can_create) ||
            is_within_any(access.subject, {"/dev", "/proc"})) {
            check.reason_to_skip = "there is no such file or folder to try";
        }
    }

    void choose_server(Access& access, Check& check) {
        if (dialable_.contains(access.target())) return;
        check.reason_to_skip = "verify dials only its own servers; name it with --target";
        if (!access.address || *access.address != Address::v4(127, 0, 0, 1)) return;
        try {
            check.witness = std::make_shared<Witness>("connect", access.port, "");
            check.attempt.target = check.witness->target();
            access = Access::parse(Action::connect, check.attempt.target);
            check.reason_to_skip.clear();
        } catch (const std::runtime_error&) { // NOLINT(*-empty-catch): the port is somebody else's.
        }
    }

    const EffectivePolicy& policy_;
    std::set<std::string> dialable_;
    std::set<std::pair<Action, std::string>> seen_;
    std::vector<Check> checks_;
};

} // namespace

std::vector<Check> checks_for_policy(const EffectivePolicy& policy,
                                     const std::vector<std::string>& targets) {
    return Collector(policy, targets).run();
}

} // namespace cordon::verify
