#include "binding/binding.hpp"

#include "binding/builtin_rules.hpp"
#include "build_config.hpp"

namespace cordon {
namespace {

using Role = PathBinder::Role;

/// The targets of every `allow write`.
std::vector<Template> writable_paths(const Sources& sources) {
    std::vector<Template> paths;
    for (const PolicyFile& file : sources.files) {
        for (const ir::Statement& statement : file.policy->statements) {
            const auto* rule = std::get_if<ir::Rule>(&statement.body);
            if (rule == nullptr || !grants(rule->effect) || rule->action != Action::write ||
                !statement.applies_on(os::current_system()))
                continue;
            for (const ir::Target& target : rule->targets)
                paths.push_back(std::get<Template>(target.value));
        }
    }
    return paths;
}

class Binder {
public:
    Binder(const Sources& sources, const Host& host, const Places& places, LinkRecord pinned_links)
        : sources_(sources), host_(host), places_(places),
          paths_(host, places, writable_paths(sources), std::move(pinned_links)) {}

    Binding run() {
        result_.diagnostics = sources_.diagnostics;
        for_each_statement([&](const ir::Statement::Body& body) {
            std::visit([&](const auto& statement) { add(statement); }, body);
        });

        result_.tolerated_by_all.assign(sources_.tolerated_by_all.begin(),
                                        sources_.tolerated_by_all.end());
        std::vector<Rule> builtin =
            builtin_rules(sources_, host_, places_, paths_.resolver(), depends_on_);
        // Where nothing else is hidden, this alone would send every read through the broker.
        const auto hides = [](const Rule& rule) {
            return !grants(rule.effect) && rule.action == Action::read;
        };
        if (std::ranges::any_of(policy_.rules, hides))
            builtin.push_back(guard_on_records(host_, places_, paths_.resolver()));
        for (Rule& rule : builtin) {
            rule.origin.tolerated_on = result_.tolerated_by_all;
            policy_.rules.push_back(std::move(rule));
            result_.rule_locations.emplace_back();
        }
        for (auto& entry : settings_) policy_.settings.push_back(std::move(entry.second));
        policy_.ignores_case = os::current_system() != System::linux_;
        result_.evaluator = std::make_shared<Evaluator>(std::move(policy_));
        for (const auto& [access, where] : needed_) refuse_if_denied(access, where);
        return std::move(result_);
    }

private:
    template <class Visitor>
    void for_each_statement(Visitor visit) {
        for (const PolicyFile& file : sources_.files) {
            file_ = &file;
            for (const ir::Statement& statement : file.policy->statements) {
                if (!statement.applies_on(os::current_system())) continue;
                statement_ = focus_ = statement.span;
                try {
                    met_unset_variable_ = false;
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

    void take(BoundPath path, std::vector<Target>& targets) {
        std::ranges::move(path.targets, std::back_inserter(targets));
        std::ranges::move(path.depends_on, std::back_inserter(depends_on_));
        result_.project_links.merge(path.links);
        met_unset_variable_ |= path.met_unset_variable;
    }

    std::vector<Target> bind_all(const std::vector<ir::Target>& written, Role role) {
        std::vector<Target> targets;
        targets.reserve(written.size());
        for (const ir::Target& target : written) {
            focus_ = target.span;
            std::visit(
                [&]<class Value>(const Value& value) {
                    if constexpr (std::is_same_v<Value, Template>) {
                        take(paths_.bind(value, role, file_->layer), targets);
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
        if (met_unset_variable_ && file_->layer == Layer::project)
            result_.dormant_grants.push_back(rule.origin);
        if (!takes_targets(rule.action)) rule.targets.emplace_back(Glob("*"));
        if (rule.targets.empty()) return;
        policy_.rules.push_back(std::move(rule));
        result_.rule_locations.push_back(here());
    }

    void add(const ir::Private& written) {
        for (const ir::Target& folders : written.folders) {
            focus_ = folders.span;
            for (BoundPath& folder :
                 paths_.bind_each(std::get<Template>(folders.value), Role::widens, file_->layer))
                add_private(std::move(folder));
        }
    }

    void add_private(BoundPath folder) {
        std::vector<Target> spellings;
        take(std::move(folder), spellings);
        if (met_unset_variable_ && file_->layer == Layer::project)
            result_.dormant_grants.push_back(origin());
        if (spellings.empty()) return;
        for (const Target& spelling : spellings)
            require_whole_folder(std::get<PathPattern>(spelling));
        const std::vector<Target> own_folders{PathPattern::literal(places_.temp_dir),
                                              PathPattern::literal(places_.cache_dir)};
        Rule keeps_hosts{Effect::deny, Action::write, spellings, {}, "", origin(), true};
        std::ranges::copy_if(own_folders, std::back_inserter(keeps_hosts.except),
                             [&](const Target& own) {
                                 return std::ranges::any_of(spellings, [&](const Target& around) {
                                     return lies_inside(own, around);
                                 });
                             });
        policy_.rules.push_back(
            {Effect::allow, Action::read, std::move(spellings), {}, "", origin()});
        policy_.rules.push_back(std::move(keeps_hosts));
        result_.rule_locations.insert(result_.rule_locations.end(), 2, here());
    }

    static void require_whole_folder(const PathPattern& folder) {
        if (!folder.is_literal())
            throw Error("`private` takes whole folders, with no wildcards", "name each one");
        if (os::kind_of(folder.root()) == os::Kind::file)
            throw Error(ticked(folder.root()) + " is a file", "`private` takes folders");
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
            return !std::ranges::contains(added.origin.tolerated_on, name);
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
        policy_.backend_requirements.push_back({required.backends, origin()});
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
    const Host& host_;
    const Places& places_;
    const PathBinder paths_;
    AbsolutePaths depends_on_;
    bool met_unset_variable_ = false; ///< In the current statement.
    BoundPolicy policy_;
    Binding result_;
    std::map<std::string, Setting> settings_;
    /// What statements use, which a `deny` forbids.
    std::vector<std::pair<Access, Location>> needed_;
    const PolicyFile* file_ = nullptr;
    Span statement_;
    Span focus_;
};

} // namespace

Binding bind_policy(const Sources& sources, const Host& host, const Places& places,
                    LinkRecord pinned_links) {
    return Binder(sources, host, places, std::move(pinned_links)).run();
}

} // namespace cordon
