#include "backends/request.hpp"

namespace cordon {
namespace {

/// Cordon holds these itself, before any backend is involved.
bool is_for_backend(const Rule& rule) {
    switch (rule.action) {
    case Action::env:
    case Action::secret:
    case Action::bypass: return false;
    case Action::read:
    case Action::write:
    case Action::connect:
    case Action::listen:
    case Action::socket:
    case Action::git_config:
    case Action::keychain: break;
    }
    return true;
}

} // namespace

BackendRequest::BackendRequest(const EffectivePolicy& policy, const CommandSpec& command)
    : default_origin_{"<builtin>",    0,     "refuse whatever is not granted",
                      Layer::builtin, false, policy.binding().tolerated_by_all} {
    add_rules(policy.evaluator());
    for (const Limit& limit : policy.bound().limits) {
        add("limit", words<Resource>.at(static_cast<std::size_t>(limit.resource)), limit.origin);
        rules_.back().value = limit.value;
    }
    for (const Secret& secret : policy.bound().secrets) {
        add("secret", "connect", secret.origin);
        rules_.back().targets = convert({secret.hosts.begin(), secret.hosts.end()}).data();
        rules_.back().target_count = secret.hosts.size();
    }
    add("default", "deny", default_origin_);

    std::vector<std::string> variables;
    for (const auto& [name, value] : command.environment)
        variables.push_back((name + "=").append(value));
    const Places& places = policy.places();
    raw_.request = {.size = sizeof raw_.request,
                    .rules = rules_.data(),
                    .rule_count = rules_.size(),
                    .workspace = places.workspace.c_str(),
                    .temp_dir = places.temp_dir.c_str(),
                    .temp_is_shared = command.needs_shared_temp || places.session_dir ? 1 : 0,
                    .session_dir = places.session_dir ? places.session_dir->c_str() : "",
                    .state_dir = policy.host().runtime_dir.c_str(),
                    .git_dirs = keep(Paths(places.git.git_dirs.begin(), places.git.git_dirs.end())),
                    .argv = keep(command.argv),
                    .environment = keep(variables),
                    .working_dir = policy.host().working_dir.c_str(),
                    .wants_all_refusals = command.wants_all_refusals ? 1 : 0,
                    .extension = Extended::find};
    raw_.names = {policy.bound().ignores_case ? 1 : 0};
    raw_.folders = {keep(places.cache_root.text())};
    raw_.private_folders = {private_rules_.data(), private_rules_.size(),
                            places.copies_dir.c_str()};
    raw_.rule_origins = rule_origins_.data();
}

const void* BackendRequest::Extended::find(const cordon_request* request, const char* name,
                                           std::uint32_t revision) noexcept {
    const auto& self = *reinterpret_cast<const Extended*>(request);
    return plugin::offer(name, revision, &self.names, &self.folders, &self.private_folders,
                         self.rule_origins);
}

const char* const* BackendRequest::keep(const std::vector<std::string>& list) {
    auto& pointers = lists_.emplace_back();
    for (const std::string& text : list) pointers.push_back(keep(text));
    pointers.push_back(nullptr);
    return pointers.data();
}

std::vector<cordon_target>& BackendRequest::convert(const std::vector<Target>& targets) {
    auto& converted = targets_.emplace_back();
    for (const Target& target : targets) {
        const auto* path = std::get_if<PathPattern>(&target);
        converted.push_back({keep(text_of(target)), path != nullptr ? keep(path->root()) : "",
                             path != nullptr ? keep(path->tail()) : "", nullptr, 0});
    }
    return converted;
}

/// The words are string literals, so they end with a zero byte.
void BackendRequest::add(std::string_view effect, std::string_view action, const Origin& origin) {
    const char* layer = words<Layer>.at(static_cast<std::size_t>(origin.layer)).data();
    rules_.push_back({effect.data(), action.data(), nullptr, 0, nullptr, 0, 0, layer,
                      origin.is_standard ? 1 : 0});
    origins_.push_back(&origin);
    rule_origins_.push_back({origin.file.c_str(), origin.line});
}

void BackendRequest::add_rules(const Evaluator& evaluator) {
    const std::vector<Rule>& rules = evaluator.policy().rules;
    std::vector<std::size_t> index_in_request;
    for (std::size_t next = 0; const Rule& rule : rules)
        index_in_request.push_back(is_for_backend(rule) ? next++ : 0);

    for (const Rule& rule : rules) {
        if (!is_for_backend(rule)) continue;
        if (rule.is_for_private_folder) private_rules_.push_back(rules_.size());
        add(words<Effect>.at(static_cast<std::size_t>(rule.effect)),
            words<Action>.at(static_cast<std::size_t>(rule.action)), rule.origin);
        std::vector<cordon_target>& targets = convert(rule.targets);
        for (std::size_t i = 0; grants(rule.effect) && i < targets.size(); ++i) {
            const Hits guards = evaluator.guards_opened_by(rule, rule.targets[i]);
            if (guards.empty()) continue;
            auto& opened = references_.emplace_back();
            for (const Hit& guard : guards) {
                opened.push_back(
                    {index_in_request[evaluator.index_of(*guard.rule)],
                     static_cast<std::size_t>(guard.target - guard.rule->targets.data())});
            }
            targets[i].opens = opened.data();
            targets[i].open_count = opened.size();
        }
        cordon_rule& converted = rules_.back();
        converted.targets = targets.data();
        converted.target_count = targets.size();
        converted.except = rule.except.empty() ? nullptr : convert(rule.except).data();
        converted.except_count = rule.except.size();
    }
}

} // namespace cordon
