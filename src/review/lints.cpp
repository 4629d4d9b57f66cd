#include "review/lints.hpp"

#include "os/files.hpp"
#include "review/explanation.hpp"

namespace cordon {
namespace {

/// Whether some of `target` may lie under one of the rule's exceptions.
bool may_be_excepted(const Rule& rule, const Target& target) {
    return std::ranges::any_of(rule.except, [&](const Target& exception) {
        if (lies_inside(exception, target) || lies_inside(target, exception)) return true;
        if (const auto* path = std::get_if<PathPattern>(&exception))
            return !path->is_literal() || !std::get<PathPattern>(target).is_literal();
        if (const auto* glob = std::get_if<Glob>(&exception))
            return !glob->is_literal() && !std::get<Glob>(target).is_literal();
        const auto* host = std::get_if<HostPattern>(&exception);
        if (host == nullptr) return true;
        HostPattern on_any_port = *host;
        on_any_port.ports = PortRange{};
        return lies_inside(target, on_any_port) ||
               host->networks.empty() != std::get<HostPattern>(target).networks.empty();
    });
}

class Linter {
public:
    explicit Linter(const EffectivePolicy& policy)
        : policy_(policy), evaluator_(policy.evaluator()) {}

    Diagnostics run() {
        for (const Rule& rule : evaluator_.policy().rules) {
            if (rule.origin.is_standard || rule.origin.layer == Layer::builtin ||
                rule.is_for_private_folder)
                continue;
            check_effect(rule);
            if (rule.effect == Effect::allow) check_escapes(rule);
            if (!grants(rule.effect) && takes_paths(rule.action)) check_reach(rule);
        }
        for (const Secret& secret : evaluator_.policy().secrets) check_route(secret);
        const auto project =
            std::ranges::find(policy_.sources().files, Layer::project, &PolicyFile::layer);
        if (project != policy_.sources().files.end() &&
            last_name_of(project->path) == policy_file_name &&
            !evaluator_.allows(Action::read, real_path(os::system_paths().at(0)))) {
            found_.push_back({Severity::warning,
                              {project->source, {0, 8}},
                              "the system cannot be read, so no program will start",
                              "add `use workspace-write` or `use read-only`"});
        }
        return std::move(found_);
    }

private:
    void warn(const Rule& rule, std::string message, std::string help) {
        found_.push_back({Severity::warning,
                          policy_.binding().rule_locations[evaluator_.index_of(rule)],
                          std::move(message), std::move(help)});
    }

    [[nodiscard]] std::string shown(const Target& target) const {
        return "`" + spell_target(target, policy_.places()) + "`";
    }

    /// Another rule that says all that this target does. Of two alike, the first stays.
    [[nodiscard]] const Rule* covering_rule(const Rule& rule, const Target& target) const {
        if (rule.effect == Effect::guard ||
            (grants(rule.effect) && !evaluator_.guards_opened_by(rule, target).empty()))
            return nullptr;
        for (const Hit& hit : evaluator_.candidates_around(rule.action, target)) {
            const Rule& other = *hit.rule;
            if (&other == &rule || other.effect != rule.effect || !other.except.empty() ||
                !hit.bears_on(rule.action))
                continue;
            if (other.origin.layer != rule.origin.layer && !other.origin.is_standard) continue;
            const bool is_same = other.action == rule.action && *hit.target == target;
            // A closer host rule can open addresses that a broader one leaves guarded.
            if (is_same ? &other < &rule || other.origin.is_standard
                        : rule.action != Action::connect && lies_inside(target, *hit.target))
                return &other;
        }
        return nullptr;
    }

    /// Its `deny write` comes next, and has an effect however readable the folder is already.
    [[nodiscard]] bool is_from_private(const Rule& rule) const {
        const std::vector<Rule>& rules = evaluator_.policy().rules;
        const std::size_t next = evaluator_.index_of(rule) + 1;
        return next < rules.size() && rules[next].is_for_private_folder;
    }

    void check_effect(const Rule& rule) {
        for (const Target& target : rule.targets) {
            const Rule* denial =
                grants(rule.effect) ? cancelling_rule(evaluator_, rule, target) : nullptr;
            if (denial == nullptr) continue;
            if (denial->is_for_private_folder) {
                return warn(rule,
                            shown(target) + " is private, by " + printable(denial->origin.place()),
                            "writes there go to a copy, whatever this rule says");
            }
            const bool is_organisations = denial->origin.layer == Layer::organisation;
            return warn(rule,
                        shown(target) + " is cancelled by " +
                            (is_organisations ? "your organisation, at " : "") +
                            printable(denial->origin.place()),
                        "`deny` always wins; only `except` in that rule can narrow it");
        }
        const Rule* cover = nullptr;
        if (!is_from_private(rule) && std::ranges::all_of(rule.targets, [&](const Target& target) {
                return (cover = covering_rule(rule, target)) != nullptr;
            })) {
            return warn(rule, "this rule has no effect",
                        printable(cover->origin.place()) + " already covers it");
        }
        for (const Target& target : rule.targets) {
            const bool is_undone = std::ranges::any_of(rule.except, [&](const Target& exception) {
                return lies_inside(target, exception);
            });
            if (is_undone)
                return warn(rule, shown(target) + " has no effect",
                            "the rule's own `except` covers all of it");
        }
    }

    void check_escapes(const Rule& rule) {
        const auto decides = [&](Action action, const std::string& path) {
            const Decision decision = evaluator_.decide({action, path});
            return decision.allowed() && decision.rule == &rule;
        };
        if (rule.action == Action::socket) {
            const std::string user_run = policy_.host().first_set({"XDG_RUNTIME_DIR"}, "/run/user");
            for (const std::string& path :
                 Paths{"/var/run/docker.sock", "/run/podman/podman.sock",
                       "/run/containerd/containerd.sock", "/run/systemd/private",
                       user_run + "/docker.sock", user_run + "/podman/podman.sock",
                       user_run + "/bus"}) {
                if (decides(Action::socket, real_path(path))) {
                    return warn(rule, "this lets the command escape through " + ticked(path),
                                "that daemon runs anything it is asked to, outside the sandbox");
                }
            }
        }
        if (rule.action != Action::write) return;
        for (const std::string& folder : os::split_path_list(policy_.host().variable("PATH"))) {
            const std::string real =
                folder.starts_with('/') ? real_path(folder) : policy_.places().workspace;
            if (!is_within(real, policy_.places().workspace) &&
                decides(Action::write, join_path(real, "ls"))) {
                return warn(rule,
                            "this lets the command escape through " + ticked(folder) +
                                ", which is on PATH",
                            "a program put there runs on the host; add it after `except`");
            }
        }
        for (const Target& target : rule.targets) {
            const auto& pattern = std::get<PathPattern>(target);
            const std::string path = pattern.root();
            if (pattern.is_literal() && os::kind_of(path) == os::Kind::file &&
                !evaluator_.allows(Action::write, std::string(parent_of(path)))) {
                return warn(
                    rule, shown(target) + " allows in-place writes only",
                    "a tool that saves through a temporary file needs that name granted too");
            }
        }
    }

    /// `**/name` reads as "anywhere", and means "anywhere in the workspace".
    void check_reach(const Rule& rule) {
        const AbsolutePath& workspace = policy_.places().workspace;
        for (const Target& target : rule.targets) {
            const auto& pattern = std::get<PathPattern>(target);
            if (pattern.root() != workspace || !pattern.tail().starts_with("**/")) continue;
            for (const auto& [grant, folder] : other_granted_folders()) {
                const std::string there =
                    PathPattern(Glob::escape(folder) + "/" + pattern.tail()).example();
                if (!evaluator_.allows(rule.action, there)) continue;
                return warn(rule,
                            shown(target) + " holds only in the workspace, and " +
                                printable(grant->origin.place()) + " opens " +
                                ticked(policy_.places().speller.path(folder)) + " too",
                            "to cover every grant, write " + ticked("/" + pattern.tail()));
            }
        }
    }

    /// The folders outside the workspace that the policy's own rules grant.
    const std::vector<std::pair<const Rule*, std::string>>& other_granted_folders() {
        if (other_granted_folders_) return *other_granted_folders_;
        auto& folders = other_granted_folders_.emplace();
        const Places& places = policy_.places();
        for (const Rule& rule : evaluator_.policy().rules) {
            if (!grants(rule.effect) || !takes_paths(rule.action) || rule.origin.is_standard)
                continue;
            for (const Target& target : rule.targets) {
                const std::string root = std::get<PathPattern>(target).root();
                if (!is_within_any(
                        root, AbsolutePaths{places.workspace, places.temp_dir, places.cache_dir}) &&
                    !is_within_any(root, os::system_paths()) && !is_within(root, "/dev") &&
                    !is_within_any(root, places.git.git_dirs) &&
                    os::kind_of(root) == os::Kind::folder)
                    folders.emplace_back(&rule, root);
            }
        }
        return folders;
    }

    void check_route(const Secret& secret) {
        const auto is_reachable = [&](const HostPattern& host) {
            const std::string name =
                host.kind == HostPattern::Kind::beneath ? "x." + host.name : host.name;
            return std::ranges::any_of(
                       evaluator_.hosts().find(name, host.networks.empty()
                                                         ? std::nullopt
                                                         : std::optional(host.networks[0].first)),
                       [](const Hit& hit) {
                           return !hit.restricts() && grants(hit.rule->effect);
                       }) ||
                   (host.kind != HostPattern::Kind::name && host.networks.empty());
        };
        if (secret.hosts.empty() || secret.origin.is_standard ||
            std::ranges::any_of(secret.hosts, is_reachable))
            return;
        for (const PolicyFile& file : policy_.sources().files) {
            for (const ir::Statement& statement : file.policy->statements) {
                if (file.source->name() != secret.origin.file ||
                    file.source->line_number(statement.span.begin) != secret.origin.line)
                    continue;
                found_.push_back({Severity::warning,
                                  {file.source, statement.span},
                                  "no host of this secret can be reached",
                                  "`secret` grants no connection; add `allow connect " +
                                      secret.hosts[0].name + "`"});
            }
        }
    }

    const EffectivePolicy& policy_;
    const Evaluator& evaluator_;
    std::optional<std::vector<std::pair<const Rule*, std::string>>> other_granted_folders_;
    Diagnostics found_;
};

Diagnostics check_expectations(const EffectivePolicy& policy) {
    Diagnostics failures;
    for (const Expectation& expected : policy.binding().expectations) {
        const Access access = policy.access_to(expected.action, expected.target);
        const Decision decision = policy.decide_here(access);
        if (decision.outcome() == expected.outcome) continue;
        failures.push_back(
            {Severity::error, expected.where,
             fmt::format("expected {}, but the policy says {} for {}", word_for(expected.outcome),
                         word_for(decision.outcome()), describe(access, policy.places())),
             reason_for(access, decision)});
    }
    return failures;
}

} // namespace

const Rule* cancelling_rule(const Evaluator& evaluator, const Rule& rule, const Target& target) {
    for (const Hit& hit : evaluator.candidates_around(rule.action, target)) {
        if (hit.rule->effect == Effect::deny && !hit.is_exception && hit.bears_on(rule.action) &&
            lies_inside(target, *hit.target) && !may_be_excepted(*hit.rule, target)) {
            return hit.rule;
        }
    }
    return nullptr;
}

PolicyOptions options_for_review(PolicyOptions options, const std::string& file) {
    options.any_workspace = true;
    if (!file.empty()) options.policy = file;
    const Host host = Host::current();
    const std::string path = normal_path(host.absolute(file));
    if (options.workspace.empty() && last_name_of(path) == policy_file_name &&
        parent_of(path) != host.config_dir)
        options.workspace = parent_of(path);
    return options;
}

Diagnostics review(const PolicyReader& reader, Substitute policy) {
    try {
        const EffectivePolicy effective = reader.read_with(std::move(policy));
        Diagnostics found = effective.binding().diagnostics;
        std::ranges::move(check_expectations(effective.with_private_copies()),
                          std::back_inserter(found));
        std::ranges::move(Linter(effective).run(), std::back_inserter(found));
        return found;
    } catch (InvalidPolicy& invalid) {
        return std::move(invalid.diagnostics);
    }
}

} // namespace cordon
