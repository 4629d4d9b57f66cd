#include "policy/builtin_rules.hpp"

#include "os/files.hpp"

namespace cordon {
namespace {

/// Where the loader looks for Cordon's own libraries first. An empty entry is the current folder.
Paths library_folders(Host& host) {
    const std::string list = host.variable("LD_LIBRARY_PATH");
    Paths folders = os::split_path_list(list);
    if (list.starts_with(':') || list.ends_with(':') || list.find("::") != std::string::npos)
        folders.emplace_back(".");
    for (std::string& folder : folders) folder = host.resolve(host.absolute(folder));
    return folders;
}

} // namespace

std::vector<Rule> builtin_rules(const Sources& sources, Host& host, const Places& places,
                                PathBinder& paths) {
    std::vector<Rule> rules;
    const auto add = [&](unsigned line, Effect effect, std::string statement,
                         std::string because) -> Rule& {
        return rules.emplace_back(Rule{effect,
                                       Action::write,
                                       {},
                                       {},
                                       std::move(because),
                                       {"<builtin>",
                                        line,
                                        word_for(effect) + " write " + std::move(statement),
                                        Layer::builtin,
                                        false,
                                        {}}});
    };
    const auto cover = [&](Rule& rule, const std::string& path) {
        std::ranges::move(paths.bind_literal(path), std::back_inserter(rule.targets));
    };

    Rule& anywhere =
        add(1, Effect::guard, "/**/policy.cordon except $TMP $CACHE", "a later run would obey it");
    anywhere.targets = {PathPattern(join_path("/**", policy_file_name))};
    anywhere.except = {PathPattern::literal(places.temp_dir),
                       PathPattern::literal(places.cache_dir)};

    Rule& inputs = add(2, Effect::guard, "(Cordon's policies, settings, records and programs)",
                       "a later run would obey it");
    for (const std::string& path : places.own_inputs) cover(inputs, path);
    for (const PolicyFile& file : sources.files()) {
        if (!file.path.empty()) cover(inputs, file.path);
    }

    for (const std::string& folder : library_folders(host)) {
        for (const char* name :
             {"libc.so*", "libm.so*", "libssl.so*", "libcrypto.so*", "libnss_*"}) {
            inputs.targets.emplace_back(PathPattern(Glob::escape(folder) + "/**/" + name));
        }
    }
    for (const char* variable : {"LD_PRELOAD", "LD_AUDIT", "OPENSSL_CONF", "SSL_CERT_FILE"}) {
        for (const std::string& path :
             os::split_path_list(replace_all(host.variable(variable), " ", ":")))
            cover(inputs, host.absolute(path));
    }
    // No link may be put above a guarded path, and the folder itself stays free to use.
    std::set<std::string> waypoints = host.waypoints;
    for (std::string at = host.working_dir;
         at != places.workspace && is_within(at, places.workspace); at = parent_of(at))
        waypoints.insert(at);
    for (const std::string& folder : waypoints) {
        if (!is_within_any(folder, os::system_paths()))
            inputs.targets.emplace_back(PathPattern::literal(join_path(folder, policy_file_name)));
    }

    // A new `.git` above the current folder, or the loss of one, would move the workspace.
    const std::string own =
        join_path(places.git.work_tree.empty() ? places.workspace : places.git.work_tree, ".git");
    const os::Kind kind = os::kind_of(own);
    Rule& markers = add(3, Effect::guard, "(each .git that could move the workspace)",
                        "it decides where the workspace is");
    if (kind != os::Kind::missing && kind != os::Kind::folder)
        markers.targets.emplace_back(PathPattern::literal(own));
    for (std::string at = host.working_dir; !places.is_workspace_fixed && at != "/";
         at = parent_of(at)) {
        if (at == places.workspace && kind != os::Kind::missing) break;
        if (at != places.workspace)
            markers.targets.emplace_back(PathPattern::literal(join_path(at, ".git")));
    }
    // It would also hide the enclosing repository, whose hooks may lie in the workspace.
    if (parent_of(own) != places.workspace)
        markers.targets.emplace_back(PathPattern::literal(join_path(places.workspace, ".git")));
    if (markers.targets.empty()) rules.pop_back();

    if (kind == os::Kind::folder) {
        Rule& folder =
            add(4, Effect::deny, ".git except .git/*", "it decides where the workspace is");
        folder.targets = {PathPattern::literal(own)};
        folder.except = {PathPattern(Glob::escape(own) + "/*")};
    }
    return rules;
}

} // namespace cordon
