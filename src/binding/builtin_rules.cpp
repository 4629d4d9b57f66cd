#include "binding/builtin_rules.hpp"

#include "workspace/project.hpp"
#include "workspace/storage.hpp"

namespace cordon {
namespace {

constexpr const char* is_obeyed = "a later run would obey it";
constexpr const char* marks_workspace = "it decides where the workspace is";

Rule write_rule(unsigned line, Effect effect, const std::string& shown, std::string because) {
    const Origin origin{"<builtin>",    line,  word_for(effect) + " write " + shown,
                        Layer::builtin, false, {}};
    return {effect, Action::write, {}, {}, std::move(because), origin};
}

/// Where the loader looks for Cordon's own libraries first. An empty entry is the current folder.
Paths library_folders(const Host& host) {
    const std::string list = host.variable("LD_LIBRARY_PATH");
    Paths folders = os::split_path_list(list);
    if (list.starts_with(':') || list.ends_with(':') || list.contains("::"))
        folders.emplace_back(".");
    for (std::string& folder : folders) folder = host.absolute(folder);
    return folders;
}

Rule guard_on_policies(const Places& places) {
    Rule rule = write_rule(1, Effect::guard, "/**/policy.cordon except $TMP $CACHE", is_obeyed);
    rule.targets = {PathPattern(join_path("/**", policy_file_name))};
    rule.except = {PathPattern::literal(places.temp_dir), PathPattern::literal(places.cache_dir)};
    return rule;
}

Rule guard_on_inputs(const Sources& sources, const Host& host, const Places& places,
                     const PathResolver& resolver, const AbsolutePaths& depends_on) {
    Rule rule = write_rule(2, Effect::guard, "(Cordon's policies, settings, records and programs)",
                           is_obeyed);
    std::set<AbsolutePath> kept_from_links(depends_on.begin(), depends_on.end());
    const auto follow = [&](const std::string& path) {
        Resolution resolution = resolver.resolve(path);
        kept_from_links.insert(resolution.depends_on.begin(), resolution.depends_on.end());
        return resolution;
    };
    const auto cover = [&](const std::string& path) {
        for (const AbsolutePath& spelling : follow(path).spellings())
            rule.targets.emplace_back(PathPattern::literal(spelling));
    };

    std::ranges::for_each(places.own_inputs, cover);
    rule.targets.emplace_back(PathPattern(Glob::escape(host.usual_runtime_dir) + "-*"));
    std::ranges::for_each(places.routes, follow);
    for (const PolicyFile& file : sources.files) {
        if (!file.path.empty()) cover(file.path);
        std::ranges::for_each(file.named_as, follow);
    }
    for (const std::string& folder : library_folders(host)) {
        const std::string beneath = Glob::escape(follow(folder).path) + "/**/";
        for (const char* name : {"libc.so*", "libm.so*", "libssl.so*", "libcrypto.so*", "libnss_*"})
            rule.targets.emplace_back(PathPattern(beneath + name));
    }
    for (const char* variable : {"LD_PRELOAD", "LD_AUDIT", "OPENSSL_CONF", "SSL_CERT_FILE"}) {
        for (const std::string& path :
             os::split_path_list(replace_all(host.variable(variable), " ", ":")))
            cover(host.absolute(path));
    }
    for (AbsolutePath at = host.working_dir;
         at != places.workspace && is_within(at, places.workspace); at = at.parent())
        kept_from_links.insert(at);
    // No link may be put above a guarded path. Guarding one name in each of these folders therefore
    // keeps links away, and leaves the folder free to use.
    for (const AbsolutePath& folder : kept_from_links) {
        if (!is_within_any(folder, os::system_paths()))
            rule.targets.emplace_back(PathPattern::literal(folder / policy_file_name));
    }
    return rule;
}

/// A new `.git` above the current folder, or the loss of one, would move the workspace.
void add_rules_on_git_entries(const Host& host, const Places& places, std::vector<Rule>& rules) {
    const AbsolutePath own = places.git.work_tree.value_or(places.workspace) / ".git";
    const os::Kind kind = os::kind_of(own);
    Rule entries =
        write_rule(3, Effect::guard, "(each .git that could move the workspace)", marks_workspace);
    if (kind != os::Kind::missing && kind != os::Kind::folder)
        entries.targets.emplace_back(PathPattern::literal(own));
    for (AbsolutePath at = host.working_dir; !places.is_workspace_fixed && !at.is_root();
         at = at.parent()) {
        if (at == places.workspace && kind != os::Kind::missing) break;
        if (at != places.workspace) entries.targets.emplace_back(PathPattern::literal(at / ".git"));
    }
    // It would also hide the enclosing repository, whose hooks may lie in the workspace.
    if (own.parent() != places.workspace)
        entries.targets.emplace_back(PathPattern::literal(places.workspace / ".git"));
    if (!entries.targets.empty()) rules.push_back(std::move(entries));

    if (kind != os::Kind::folder) return;
    Rule folder = write_rule(4, Effect::deny, ".git except .git/*", marks_workspace);
    folder.targets = {PathPattern::literal(own)};
    folder.except = {PathPattern(Glob::escape(own) + "/*")};
    rules.push_back(std::move(folder));
}

/// The broker marks each remote that a command adds, and adds none whose mark is closed.
Rule guard_on_users_remotes(const Places& places) {
    Rule rule{Effect::guard,
              Action::git_config,
              {},
              {},
              "your own git settings use that remote",
              {"<builtin>",
               6,
               "guard git-config (new remotes that your settings name)",
               Layer::builtin,
               false,
               {}}};
    for (const std::string& name : places.git.users_remotes)
        rule.targets.emplace_back(
            Glob("remote." + Glob::escape(lowercase(name)) + ".addedbycordon"));
    return rule;
}

} // namespace

Rule guard_on_records(const Host& host, const Places& places, const PathResolver& resolver) {
    Rule rule{Effect::guard,
              Action::read,
              {},
              {},
              "it holds what was deleted or said, in every workspace",
              {"<builtin>",
               5,
               "guard read (Cordon's undo records, private copies and agents' homes)",
               Layer::builtin,
               false,
               {}}};
    for (const AbsolutePath& folder :
         {places.undo_dir.parent(), copies_root(host), agents_root(host)})
        rule.targets.emplace_back(PathPattern::literal(resolver.resolve(folder).path));
    return rule;
}

std::vector<Rule> builtin_rules(const Sources& sources, const Host& host, const Places& places,
                                const PathResolver& resolver, const AbsolutePaths& depends_on) {
    std::vector<Rule> rules;
    rules.push_back(guard_on_policies(places));
    rules.push_back(guard_on_inputs(sources, host, places, resolver, depends_on));
    add_rules_on_git_entries(host, places, rules);
    if (!places.git.users_remotes.empty()) rules.push_back(guard_on_users_remotes(places));
    return rules;
}

} // namespace cordon
