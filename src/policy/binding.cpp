#include "policy/binding.hpp"

#include "build_config.hpp"
#include "policy/builtin_rules.hpp"

namespace cordon {
namespace {

using Role = PathBinder::Role;

class Binder {
public:
    Binder(const Sources& sources, Host& host, const Places& places,
           PathBinder::Resolutions project_links)
        : sources_(sources), host_(host), places_(places), paths_(host, places) {
        paths_.project_links = std::move(project_links);
    }

    Binding run() {
        for_each_statement([&](const ir::Statement::Body& body) {
            const auto* rule = std::get_if<ir::Rule>(&body);
            if (rule == nullptr || rule->effect != Effect::allow || rule->action != Action::write)
                return;
            for (const ir::Target& target : rule->targets)
                paths_.distrust_links_beneath(std::get<Template>(target.value));
        });
        for_each_statement([&](const ir::Statement::Body& body) {
            std::visit([&](const auto& statement) { add(statement); }, body);
        });

        result_.tolerated_by_all.assign(sources_.tolerated_by_all().begin(),
                                        sources_.tolerated_by_all().end());
        for (Rule& rule : builtin_rules(sources_, host_, places_, paths_)) {
            rule.origin.tolerated_on = result_.tolerated_by_all;
            policy_.rules.push_back(std::move(rule));
            result_.rule_locations.emplace_back();
        }
        for (auto& entry : settings_) policy_.settings.push_back(std::move(entry.second));
        policy_.ignores_case = os::current_system() != System::linux_;
        result_.evaluator = std::make_unique<Evaluator>(std::move(policy_));
        for (const auto& [access, where] : needed_) refuse_if_denied(access, where);
        result_.project_links = std::move(paths_.project_links);
        return std::move(result_);
    }

private:
    template <class Visitor>
    void for_each_statement(Visitor visit) {
        for (const PolicyFile& file : sources_.files()) {
            file_ = &file;
            for (const ir::Statement& statement : file.policy->statements) {
                if (!statement.applies_on(os::current_system())) continue;
                statement_ = focus_ = statement.span;
                try {
                    paths_.met_unset_variable = false;
                    visit(statement.body);
                } catch (const Error& error) {
                    result_.diagnostics.push_back(
                        {Severity::error, {file.source, focus_}, error.what(), error.help()});
                }
            }
        }
    }

    [[nodiscard]] Location here() const { return {file_->source, statement_}; }

    [[nodiscard]] Origin origin() const {
        const Source& source = *file_->source;
        std::string text(source.text(statement_));
        if (text.find_first_of("\r\n") != std::string::npos) {
            auto words = split(text, " \t\r\n");
            std::erase(words, "\\");
            text = join(words, " ");
        }
        return {source.name(),      source.line_number(statement_.begin),
                std::move(text),    file_->layer,
                file_->is_standard, {file_->tolerated_on.begin(), file_->tolerated_on.end()}};
    }

    std::vector<Target> bind_all(const std::vector<ir::Target>& written, Role role) {
        std::vector<Target> targets;
        targets.reserve(written.size());
        for (const ir::Target& target : written) {
            focus_ = target.span;
            std::visit(
                [&]<class Value>(const Value& value) {
                    if constexpr (std::is_same_v<Value, Template>) {
                        std::ranges::move(paths_.bind(value, role, file_->layer),
                                          std::back_inserter(targets));
                    } else {
                        targets.emplace_back(value);
                    }
                },
                target.value);
        }
        return targets;
    }

    void add(const ir::Rule& written) {
        const bool is_grant = grants(written.effect);
        Rule rule{written.effect,
                  written.action,
                  bind_all(written.targets, is_grant ? Role::widens : Role::narrows),
                  bind_all(written.except, is_grant ? Role::narrows : Role::widens),
                  written.because,
                  origin()};
        if (paths_.met_unset_variable && file_->layer == Layer::project)
            result_.dormant_grants.push_back(rule.origin);
        if (!takes_targets(rule.action)) rule.targets.emplace_back(Glob("*"));
        if (rule.targets.empty()) return;
        policy_.rules.push_back(std::move(rule));
        result_.rule_locations.push_back(here());
    }

    /// Order never matters, so two values can only be an error, unless one is a module's default.
    void add(const ir::Set& set) {
        Setting setting{set.name, paths_.expand_text(set.value, file_->layer), origin()};
        for (const Template::Piece& piece : set.value.pieces) {
            if (piece.is_variable && !file_->is_standard && host_.environment.contains(piece.text))
                needed_.emplace_back(Access{Action::env, piece.text}, here());
        }
        const auto [known, is_new] = settings_.try_emplace(set.name, setting);
        if (is_new || (file_->is_standard && !known->second.origin.is_standard) ||
            known->second.value == setting.value)
            return;
        if (!known->second.origin.is_standard) {
            throw Error(ticked(set.name) + " is given two values",
                        "the other is at " + printable(known->second.origin.place()));
        }
        known->second = std::move(setting);
    }

    void add(const ir::Secret& written) {
        using From = ir::Secret::From;
        Secret secret{written.name,
                      written.hosts,
                      "",
                      written.from == From::command ? written.command : "",
                      written.from == From::login ? written.command : "",
                      origin()};
        if (written.from == From::file)
            secret.file = in_workspace(paths_.expand_text(written.file, file_->layer));
        needed_.emplace_back(Access{Action::secret, secret.name}, here());
        policy_.secrets.push_back(std::move(secret));
    }

    void add(const ir::Limit& limit) {
        Limit added{limit.resource, limit.value, origin()};
        const auto known = std::ranges::find(policy_.limits, limit.resource, &Limit::resource);
        if (known == policy_.limits.end()) return policy_.limits.push_back(std::move(added));
        if (added.value < known->value) std::swap(added, *known);
        // The lowest stands for both, so it is tolerable only where both are.
        std::erase_if(known->origin.tolerated_on, [&](const std::string& name) {
            return std::ranges::count(added.origin.tolerated_on, name) == 0;
        });
    }

    void add(const ir::Expect& expect) {
        if (expect.targets.empty())
            result_.expectations.push_back({expect.outcome, expect.action, "", here(), origin()});
        for (const Template& written : expect.targets) {
            std::string target = paths_.expand_text(written, file_->layer);
            if (takes_paths(expect.action)) target = in_workspace(target);
            Access::parse(expect.action, target);
            result_.expectations.push_back(
                {expect.outcome, expect.action, std::move(target), here(), origin()});
        }
    }

    static void add(const ir::RequireVersion& required) {
        if (build::version_numbers >= required.least) return;
        throw Error(fmt::format("this policy needs Cordon {}.{}.{}, and this is {}",
                                required.least[0], required.least[1], required.least[2],
                                build::version),
                    "upgrade Cordon");
    }

    void add(const ir::RequireBackend& required) {
        result_.backend_requirements.push_back({required.backends, origin()});
    }
    static void add(const ir::Use& /*use*/) {}
    static void add(const ir::Tolerate& /*toleration*/) {}

    [[nodiscard]] std::string in_workspace(const std::string& text) const {
        const std::string path = os::from_native(text);
        return path.starts_with('/') ? path : join_path(places_.workspace, path);
    }

    void refuse_if_denied(const Access& access, const Location& where) {
        const Decision decision = result_.evaluator->decide(access);
        if (decision.reason != Decision::Reason::denied) return;
        const Origin& from = decision.rule->origin;
        result_.diagnostics.push_back(
            {Severity::error, where,
             ticked(access.subject) + " is denied by " + printable(from.place()),
             "that rule is " + ticked(from.statement)});
    }

    const Sources& sources_;
    Host& host_;
    const Places& places_;
    PathBinder paths_;
    BoundPolicy policy_;
    Binding result_;
    std::map<std::string, Setting> settings_;
    std::vector<std::pair<Access, Location>>
        needed_; ///< What statements use, which a `deny` forbids.
    const PolicyFile* file_ = nullptr;
    Span statement_;
    Span focus_;
};

} // namespace

Binding bind_policy(const Sources& sources, Host& host, const Places& places,
                    PathBinder::Resolutions project_links) {
    return Binder(sources, host, places, std::move(project_links)).run();
}

} // namespace cordon
