#include "run/cache_variables.hpp"

#include "platform/if_copy.hpp"
#include "run/used_caches.hpp"

namespace cordon {
namespace {

using CacheKind = ToolCache::Kind;

class CachePointer {
public:
    CachePointer(const EffectivePolicy& policy, os::Environment& variables)
        : policy_(policy), variables_(variables), own_(policy.places().cache_dir),
          linked_(own_ / "linked") {
        for (const ToolCache& cache : policy.places().tool_caches) {
            if (is_private(cache.folder)) folders_[cache.kind] = cache.folder;
        }
    }

    void point_node_tools(const std::string& command_line) {
        use_linked_home(CacheKind::npm, "npm_config_cache", "npm", false,
                        {{"_cacache", CacheKind::npm}, {"_npx", CacheKind::npx}});
        set_if_copy(CacheKind::bun, "BUN_INSTALL_CACHE_DIR");
        set_if_copy(CacheKind::later_yarn, "YARN_GLOBAL_FOLDER");
        // Later Yarns would take it in place of the cache that a project keeps in git.
        if (!has_in_workspace(".yarnrc.yml"))
            set_if_copy(CacheKind::first_yarn, "YARN_CACHE_FOLDER");
        set_if_copy(CacheKind::pnpm_metadata, "pnpm_config_cache_dir");
        set_if_copy(CacheKind::pnpm_store, "pnpm_config_store_dir");
        if (has(CacheKind::pnpm_store) && has(CacheKind::pnpm_metadata) && !allows_any_host()) {
            set("pnpm_config_store_dir", folders_[CacheKind::pnpm_store]);
            set("pnpm_config_cache_dir", folders_[CacheKind::pnpm_metadata]);
            set("pnpm_config_frozen_store", "true");
            set_if_copy(CacheKind::pnpm_store, "pnpm_config_frozen_store", "");
        }
        // pnpm 10 and earlier read only this one, about which npm warns.
        if (has_in_workspace("pnpm-lock.yaml") || command_line.contains("pnpm")) {
            set("npm_config_store_dir", own_ / "pnpm-store");
            set_if_copy(CacheKind::pnpm_store, "npm_config_store_dir");
        }
        set_if_copy(CacheKind::playwright, "PLAYWRIGHT_BROWSERS_PATH");
        if (has(CacheKind::playwright) && !allows_any_host())
            set("PLAYWRIGHT_BROWSERS_PATH", folders_[CacheKind::playwright]);
    }

    void point_python_tools() {
        set_if_copy(CacheKind::pip, "PIP_CACHE_DIR");
        set_if_copy(CacheKind::uv, "UV_CACHE_DIR");
        // No link can cross mounts, and uv warns each time that it finds so.
        set_if_copy(CacheKind::uv, "UV_LINK_MODE", "copy");
    }

    void point_cargo() {
        // Cargo works from a registry that it cannot write, for as long as it downloads nothing.
        const bool needs_no_copy = !allows_any_host();
        if (!use_linked_home(
                CacheKind::cargo_registry, "CARGO_HOME", "cargo", needs_no_copy,
                {{"registry", CacheKind::cargo_registry}, {"git", CacheKind::cargo_git}}))
            return;
        os::link_beneath(own_, "linked/cargo/config.toml", own_ / "cargo/config.toml");
    }

    void point_go() {
        set_if_copy(CacheKind::go, "GOMODCACHE");
        // The cache can serve as a proxy, but would pass its own newest version for the latest.
        if (!has(CacheKind::go) || allows_any_host()) return;
        const std::string proxies = variables_.contains("GOPROXY")
                                        ? variables_["GOPROXY"]
                                        : "https://proxy.golang.org,direct";
        set("GOPROXY", "file://" + folders_[CacheKind::go] + "/cache/download," + proxies);
    }

    void point_java_tools() {
        if (has(CacheKind::maven) && is_free("MAVEN_OPTS")) {
            const std::string& hosts = folders_[CacheKind::maven];
            std::string& options = variables_["MAVEN_OPTS"];
            set_if_copy(CacheKind::maven, "MAVEN_OPTS",
                        replace_all(options, (own_ / "maven").text(), hosts));
            options += " -Dmaven.repo.local.tail=" + hosts;
        }
        if (!use_linked_home(CacheKind::gradle_modules, "GRADLE_USER_HOME", "gradle", false,
                             {{"caches/modules-2", CacheKind::gradle_modules},
                              {"wrapper", CacheKind::gradle_wrappers}}))
            return;
        os::link_beneath(own_, "linked/gradle/init.d", own_ / "gradle/init.d");
        set("GRADLE_RO_DEP_CACHE", std::string(parent_of(folders_[CacheKind::gradle_modules])));
        set_if_copy(CacheKind::gradle_modules, "GRADLE_RO_DEP_CACHE", "");
    }

    void point_nuget() {
        if (!has(CacheKind::nuget)) return;
        set_if_copy(CacheKind::nuget, "NUGET_PACKAGES");
        set("NUGET_FALLBACK_PACKAGES", folders_[CacheKind::nuget]);
        set_if_copy(CacheKind::nuget, "NUGET_FALLBACK_PACKAGES", "");
    }

private:
    [[nodiscard]] bool has(CacheKind kind) const { return folders_.contains(kind); }

    [[nodiscard]] bool has_in_workspace(std::string_view name) const {
        return os::kind_of(policy_.places().workspace / name) != os::Kind::missing;
    }

    /// Whether a `private` names it, and nothing else closes it.
    [[nodiscard]] bool is_private(const std::string& folder) const {
        Hits hits = policy_.evaluator().hits({Action::write, folder});
        const std::size_t privates =
            std::erase_if(hits, [](const Hit& hit) { return hit.rule->is_for_private_folder; });
        return privates > 0 && !decide({Action::write, folder}, hits).is_closed();
    }

    /// Whether the user has left the variable to Cordon.
    [[nodiscard]] bool is_free(const std::string& name) const {
        const auto& settings = policy_.bound().settings;
        const auto setting = std::ranges::find(settings, name, &Setting::name);
        if (setting != settings.end() && !setting->origin.is_standard) return false;
        const auto names_it = [](const Hit& hit) {
            return !hit.rule->origin.is_standard &&
                   (hit.restricts() || std::get<Glob>(*hit.target).is_literal());
        };
        return std::ranges::none_of(policy_.evaluator().hits({Action::env, name}), names_it);
    }

    /// A project may name any registry, in a file that Cordon does not read.
    [[nodiscard]] bool allows_any_host() const {
        return std::ranges::any_of(policy_.bound().rules, [](const Rule& rule) {
            return rule.action == Action::connect && grants(rule.effect);
        });
    }

    void set(const std::string& name, const std::string& value) {
        if (is_free(name)) variables_[name] = value;
    }

    /// With no `value`, to the cache's folder.
    void set_if_copy(CacheKind kind, const std::string& name,
                     const std::optional<std::string>& value = std::nullopt) {
        if (os::current_system() != System::linux_ || !has(kind) || !is_free(name)) return;
        variables_[std::string(if_copy_prefix) + name] =
            folders_[kind] + '\n' + value.value_or(folders_[kind]);
    }

    /// For a tool that keeps logins or logs beside its cache. It gets a home in $CACHE, with links
    /// to just the harmless parts. Returns whether it did.
    bool use_linked_home(CacheKind main, const std::string& variable, const std::string& home,
                         bool needs_no_copy, const std::map<std::string, CacheKind>& parts) {
        if (!has(main) || !is_free(variable)) return false;
        for (const auto& [name, kind] : parts) {
            const std::string link = join_path("linked/" + home, name);
            has(kind) ? os::link_beneath(own_, link, folders_[kind])
                      : os::put_beneath(own_, link, std::nullopt);
        }
        needs_no_copy ? set(variable, linked_ / home)
                      : set_if_copy(main, variable, (linked_ / home).text());
        return true;
    }

    const EffectivePolicy& policy_;
    os::Environment& variables_;
    AbsolutePath own_;
    AbsolutePath linked_;
    std::map<CacheKind, std::string> folders_;
};

} // namespace

void point_at_tool_caches(const EffectivePolicy& policy, const std::string& command_line,
                          os::Environment& variables) {
    CachePointer pointer(policy, variables);
    pointer.point_node_tools(command_line);
    pointer.point_python_tools();
    pointer.point_cargo();
    pointer.point_go();
    pointer.point_java_tools();
    pointer.point_nuget();
    if (os::current_system() != System::linux_) return;
    for (const std::string& folder : unused_tool_caches(policy.places(), command_line))
        variables[std::string(needless_copies)] += '\n' + folder;
}

} // namespace cordon
