#include "policy/builtin_rules.hpp"

#include "os/files.hpp"

namespace cordon {

std::vector<Rule> builtin_rules(const Sources& sources, Host& host, const Places& places, PathBinder& paths) {
    std::vector<Rule> rules;
    const auto add = [&](unsigned line, Effect effect, std::string statement, std::string because) -> Rule& {
        return rules.emplace_back(Rule{effect, Action::write, {}, {}, std::move(because),
                                       {"<builtin>", line, word_for(effect) + " write " + std::move(statement), Layer::builtin, false, {}}});
    };
    const auto cover = [&](Rule& rule, const std::string& path) { std::ranges::move(paths.bind_literal(path), std::back_inserter(rule.targets)); };

    Rule& anywhere = add(1, Effect::guard, "/**/policy.cordon except $TMP $CACHE", "a later run would obey it");
    anywhere.targets = {PathPattern(join_path("/**", policy_file_name))};
    anywhere.except = {PathPattern::literal(places.temp_dir), PathPattern::literal(places.cache_dir)};

    Rule& inputs = add(2, Effect::guard, "(Cordon's policies, settings, records and programs)", "a later run would obey it");
    for (const std::string& path : places.own_inputs) cover(inputs, path);
    for (const PolicyFile& file : sources.files()) {
        if (!file.path.empty()) cover(inputs, file.path);
    }

    // A new `.git` above the current folder, or the loss of one, would move the workspace.
    const std::string own = join_path(places.git.work_tree.empty() ? places.workspace : places.git.work_tree, ".git");
    const os::Kind kind = os::kind_of(own);
    Rule& markers = add(3, Effect::guard, "(each .git that could move the workspace)", "it decides where the workspace is");
    if (kind != os::Kind::missing && kind != os::Kind::folder) markers.targets.emplace_back(PathPattern::literal(own));
    for (std::string at = host.working_dir; !places.is_workspace_fixed && at != "/"; at = parent_of(at)) {
        if (at == places.workspace && kind != os::Kind::missing) break;
        if (at != places.workspace) markers.targets.emplace_back(PathPattern::literal(join_path(at, ".git")));
    }
    if (markers.targets.empty()) rules.pop_back();

    if (kind == os::Kind::folder) {
        Rule& folder = add(4, Effect::deny, ".git except .git/*", "it decides where the workspace is");
        folder.targets = {PathPattern::literal(own)};
        folder.except = {PathPattern(Glob::escape(own) + "/*")};
    }
    return rules;
}

} // namespace cordon
