#include "policy/effective_policy.hpp"

#include "cordon/private_tmp.hpp"
#include "cordon/repository_guard.hpp"
#include "layers/policy_server.hpp"

namespace cordon {
namespace {

constexpr const char* read_only_rule =
    "deny write / except $TMP $CACHE /dev/null /dev/zero /dev/full /dev/random /dev/urandom "
    "/dev/tty /dev/ptmx /dev/pts /dev/ttys* /dev/fd because \"--read-only was given\"";

} // namespace

PolicyReader::PolicyReader(Project project) {
    const auto& server = project.settings.policy_server;
    std::string served =
        server ? obtain_served_policy(*server, project.settings, project.host) : "";
    inputs_ = std::make_shared<Inputs>(Inputs{std::move(project), std::move(served)});
}

EffectivePolicy PolicyReader::read() const { return read_with({project().policy_file}); }

EffectivePolicy PolicyReader::read_with(Substitute substitute) const {
    const Host& host = project().host;
    const PolicyOptions& options = project().options;
    SourceLoader loader(host, std::move(substitute.texts));
    for (const std::string& path : project().organisation_files)
        loader.add_file(path, Layer::organisation);
    if (const auto& server = project().settings.policy_server)
        loader.add_text(server->url, inputs_->served_policy, Layer::organisation, true);
    if (!substitute.organisation_draft.empty()) loader.add_draft(substitute.organisation_draft);

    if (options.bypass) {
        loader.add_module("danger-full-access", Layer::project);
    } else {
        const AbsolutePath user_file = host.config_dir / policy_file_name;
        if (!host.is_inside_cordon && os::read_if_present(user_file))
            loader.add_file(user_file, Layer::user);
        substitute.file.empty() ? loader.add_module("workspace-write", Layer::project)
                                : loader.add_file(substitute.file, Layer::project);
    }
    if (!options.rules.empty())
        loader.add_text("--rule", join(options.rules, "\n"), Layer::command_line, false);
    if (options.read_only)
        loader.add_text("--read-only", read_only_rule, Layer::command_line, false);

    Sources sources = std::move(loader).finish();
    Binding binding = bind_policy(sources, host, project().places, std::move(substitute.links));
    if (has_errors(binding.diagnostics)) throw InvalidPolicy(std::move(binding.diagnostics));
    return {*this, std::move(sources), std::move(binding)};
}

EffectivePolicy load_policy(PolicyOptions options, Host host) {
    return PolicyReader(find_project(std::move(options), std::move(host))).read();
}

EffectivePolicy EffectivePolicy::with_private_copies() const {
    EffectivePolicy changed = *this;
    if (std::ranges::none_of(bound().rules, &Rule::is_for_private_folder)) return changed;
    BoundPolicy policy = bound();
    for (Rule& rule : policy.rules) {
        if (rule.is_for_private_folder) rule = rule.on_copy();
    }
    changed.binding_.evaluator = std::make_shared<Evaluator>(std::move(policy));
    return changed;
}

EffectivePolicy EffectivePolicy::rebound(Project project, BoundPolicy rules) const {
    PolicyReader reader = reader_;
    reader.inputs_ = std::make_shared<PolicyReader::Inputs>(
        PolicyReader::Inputs{std::move(project), reader_.inputs_->served_policy});
    Binding binding;
    binding.rule_locations.resize(rules.rules.size());
    binding.evaluator = std::make_shared<Evaluator>(std::move(rules));
    binding.tolerated_by_all = binding_.tolerated_by_all;
    return {std::move(reader), sources_, std::move(binding)};
}

Decision EffectivePolicy::decide_here(const Access& access) const {
    const Decision decision = evaluator().decide(access);
    if (access.action != Action::write || !decision.allowed()) return decision;
    const AbsolutePath path(access.subject);
    for (AbsolutePath top = path.parent(); !is_within(places().workspace, top);
         top = top.parent()) {
        const auto has = [&](std::string_view name) {
            return os::kind_of(top / name) != os::Kind::missing;
        };
        // A `.git` folder has patterns of its own.
        const bool is_repository =
            has(".git") ||
            (is_bare_repository(has) && (top.text() + "/").find("/.git/") == std::string::npos);
        if (!is_repository ||
            evaluator().decide({Action::write, config_of_repository_in(top)}).reason !=
                Decision::Reason::guarded)
            continue;
        for (const AbsolutePath& guarded : guarded_in_repository(host(), top)) {
            if (is_within(path, guarded) &&
                is_closed_in_repository(path, evaluator().hits(access), guarded))
                return {Decision::Reason::guarded, &repository_guard()};
        }
    }
    return decision;
}

Access EffectivePolicy::access_to(Action action, const std::string& target) const {
    if (!takes_paths(action)) {
        Access access = Access::parse(action, target);
        if (access.address) access.note_own_addresses(os::own_addresses());
        return access;
    }
    const Resolution resolution = resolve_path(target);
    AbsolutePath path;
    for (const AbsolutePath& spelling : resolution.spellings()) {
        path = os::as_rules_spell(evaluator().paths(), action, spelling);
        if (evaluator().decide({action, path}).is_closed()) return {action, path};
    }
    // Whoever names something that is in the host's /tmp means that, and not a private namesake.
    const auto may_be_mounted = [](const AbsolutePath& folder) {
        const os::Kind kind = os::kind_of(folder);
        return kind == os::Kind::folder || kind == os::Kind::link;
    };
    const bool is_private = os::current_system() == System::linux_ && is_within(path, "/tmp") &&
                            (path == "/tmp" || !path_exists(PrivateTmp::top_folder_of(path))) &&
                            PrivateTmp::is_possible(evaluator(), places().temp_dir, may_be_mounted);
    return {action, is_private ? PrivateTmp(bound(), places().temp_dir).policy_path(path) : path};
}

} // namespace cordon
