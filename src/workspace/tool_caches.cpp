#include "workspace/tool_caches.hpp"

#include "os/files.hpp"

namespace cordon {
namespace {

/// pnpm writes its store's path into node_modules, and refuses to work with another. So where it
/// may be used, even a store that is yet to be made must have the same path inside.
bool may_use_pnpm(const Host& host, const AbsolutePath& workspace) {
    const auto has_pnpm = [](const std::string& folder) {
        return os::is_program(join_path(folder, "pnpm"));
    };
    return os::kind_of(workspace / "package.json") != os::Kind::missing &&
           std::ranges::any_of(os::split_path_list(host.variable("PATH")), has_pnpm);
}

std::vector<ToolCache> usual_tool_caches(const Host& host) {
    using enum ToolCache::Kind;
    const auto chosen = [&](std::initializer_list<std::string_view> variables,
                            const std::string& otherwise) {
        return host.absolute(host.first_set(variables, otherwise));
    };
    const bool is_macos = os::current_system() == System::macos;
    const std::string caches =
        chosen({"XDG_CACHE_HOME"}, is_macos ? "~/Library/Caches" : "~/.cache");
    const std::string data = chosen({"XDG_DATA_HOME"}, is_macos ? "~/Library" : "~/.local/share");
    const std::string npm_home = chosen({"npm_config_cache", "NPM_CONFIG_CACHE"}, "~/.npm");
    const std::string cargo_home = chosen({"CARGO_HOME"}, "~/.cargo");
    const std::string gradle_home = chosen({"GRADLE_USER_HOME"}, "~/.gradle");
    const std::string go_path = chosen({"GOPATH"}, "~/go");
    return {
        {npm, npm_home + "/_cacache"},
        {npx, npm_home + "/_npx"},
        {pnpm_store, chosen({"pnpm_config_store_dir", "npm_config_store_dir"},
                            chosen({"PNPM_HOME"}, data + "/pnpm") + "/store")},
        {pnpm_metadata, caches + "/pnpm"},
        {first_yarn, chosen({"YARN_CACHE_FOLDER"}, caches + "/yarn")},
        {later_yarn,
         chosen({"YARN_GLOBAL_FOLDER"},
                host.variable("XDG_DATA_HOME").empty() ? "~/.yarn/berry" : data + "/yarn/berry")},
        {bun,
         chosen({"BUN_INSTALL_CACHE_DIR"}, chosen({"BUN_INSTALL"}, "~/.bun") + "/install/cache")},
        {pip, chosen({"PIP_CACHE_DIR"}, caches + "/pip")},
        {uv, chosen({"UV_CACHE_DIR"}, chosen({"XDG_CACHE_HOME"}, "~/.cache") + "/uv")},
        {cargo_registry, cargo_home + "/registry"},
        {cargo_git, cargo_home + "/git"},
        {go, chosen({"GOMODCACHE"}, go_path.substr(0, go_path.find(':')) + "/pkg/mod")},
        {maven, host.home / ".m2/repository"},
        {gradle_modules, gradle_home + "/caches/modules-2"},
        {gradle_wrappers, gradle_home + "/wrapper"},
        {nuget, chosen({"NUGET_PACKAGES"}, "~/.nuget/packages")},
        {playwright, chosen({"PLAYWRIGHT_BROWSERS_PATH"}, caches + "/ms-playwright")},
    };
}

} // namespace

std::vector<ToolCache> find_tool_caches(const Host& host, const AbsolutePath& workspace,
                                        const PathResolver& resolver) {
    // Inside, the variables have been changed, so the Cordon outside says where they are.
    if (host.is_inside_cordon || os::current_system() == System::windows) return {};
    std::vector<ToolCache> found;
    for (const auto& [kind, folder] : usual_tool_caches(host)) try {
            const Resolution real = resolver.resolve(folder);
            const bool is_there =
                real.exists ? os::kind_of(real.path) == os::Kind::folder
                            : kind == ToolCache::Kind::pnpm_store && may_use_pnpm(host, workspace);
            if (!is_there || real.is_guess || folder.contains('\n')) continue;
            // A variable may name a folder that holds far more than a cache.
            const bool holds_more =
                host.holds_home(real.path) || is_within(host.cache_root, real.path) ||
                is_within(host.runtime_dir, real.path) || is_within(host.state_dir, real.path);
            if (!holds_more) found.push_back({kind, normal_path(folder)});
        } catch (
            const Error&) { // NOLINT(*-empty-catch): a closed folder is no cache of this user's.
        }
    return found;
}

} // namespace cordon
