// Gradle's settings are programs, which may hold passwords anywhere. So only the addresses are
// taken from them, and a script of Cordon's own puts those before every other repository.
#include "secrets/mirrors/relay.hpp"

namespace cordon::mirrors {
namespace {

/// It holds no address, since it lasts in $CACHE and the next run may have another policy.
constexpr const char* gradle_script = R"(// Cordon's stand-in for the user's own init scripts.
// Each variable holds `only` or `also`, and then the addresses.
def packages = (System.getenv('CORDON_GRADLE_MIRRORS') ?: '').tokenize(' ')
def plugins = (System.getenv('CORDON_GRADLE_PLUGIN_MIRRORS') ?: '').tokenize(' ')
def isPublic = { repository ->
    repository instanceof MavenArtifactRepository && repository.url?.host in
        ['repo.maven.apache.org', 'repo1.maven.org', 'plugins.gradle.org', 'jcenter.bintray.com']
}
def redirect = { repositories, words ->
    words.drop(1).each { address ->
        repositories.maven { mirror ->
            mirror.url = address
            if (mirror.hasProperty('allowInsecureProtocol')) mirror.allowInsecureProtocol = true
        }
    }
    if (words[0] == 'only') repositories.all { if (isPublic(it)) repositories.remove(it) }
}
def redirectPlugins = { settings ->
    redirect(settings.pluginManagement.repositories, plugins)
    redirect(settings.buildscript.repositories, plugins)
    if (plugins[0] == 'also') settings.pluginManagement.repositories.gradlePluginPortal()
}
if (plugins && gradle.respondsTo('beforeSettings')) {
    gradle.beforeSettings { redirectPlugins(it) }
} else if (plugins) {
    gradle.settingsEvaluated { redirectPlugins(it) }
}
def isDecidedInSettings = false
gradle.settingsEvaluated { settings ->
    if (!packages || !settings.hasProperty('dependencyResolutionManagement')) return
    def repositories = settings.dependencyResolutionManagement.repositories
    def declared = repositories.toList()
    isDecidedInSettings = !declared.isEmpty()
    if (!isDecidedInSettings) return
    repositories.clear()
    redirect(repositories, packages)
    repositories.addAll(declared.findAll { packages[0] == 'also' || !isPublic(it) })
}
gradle.allprojects { project ->
    redirect(project.buildscript.repositories, plugins)
    if (!isDecidedInSettings) redirect(project.repositories, packages)
}
)";

constexpr auto gradle_public_hosts =
    std::to_array<std::string_view>({"repo.maven.apache.org", "repo1.maven.org",
                                     "plugins.gradle.org", "jcenter.bintray.com", "dl.google.com"});

template <class Words>
bool mentions_any(std::string_view text, const Words& words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

/// The hidden init scripts that speak of repositories, without their lines of comment.
std::string gradle_repository_scripts(const Relay& relay) {
    const std::string home =
        relay.host.absolute(relay.host.first_set({"GRADLE_USER_HOME"}, "~/.gradle"));
    if (os::kind_of(home) == os::Kind::missing) return "";
    Paths paths{join_path(home, "init.gradle"), join_path(home, "init.gradle.kts")};
    for (const std::string& name : os::names_in(join_path(home, "init.d"))) {
        if (name.ends_with(".gradle") || name.ends_with(".gradle.kts"))
            paths.push_back(join_path(home, "init.d/" + name));
    }
    std::string scripts;
    for (const std::string& path : paths) {
        const std::string text = relay.hidden_text(path);
        std::string code;
        for (const std::string_view line : split(text, "\r\n")) {
            const std::string_view content = trim(line);
            if (!content.starts_with("//") && !content.starts_with("/*") &&
                !content.starts_with('*'))
                (code += content) += '\n';
        }
        if (code.contains("repositories")) scripts += code;
    }
    return scripts;
}

enum class GradleUse { none, packages, plugins, publishing };

/// Sorts the statements by what the `repositories` that they stand in are for.
std::map<GradleUse, std::string> gradle_code_by_use(std::string_view scripts) {
    std::map<GradleUse, std::string> code;
    Paths heads; // Of the blocks that are open.
    while (!scripts.empty()) {
        const std::size_t end = std::min(scripts.find_first_of("{}\n"), scripts.size() - 1);
        const std::string statement(scripts.substr(0, end));
        const std::string context = join(heads, " ") + statement;
        const auto is_in = [&](const char* block) { return context.contains(block); };
        const GradleUse use = is_in("publishing") || is_in("uploadArchives") ? GradleUse::publishing
                              : !is_in("repositories")                       ? GradleUse::none
                              : is_in("pluginManagement") || is_in("buildscript")
                                  ? GradleUse::plugins
                                  : GradleUse::packages;
        (code[use] += statement) += '\n';
        constexpr std::size_t deepest = 64;
        if (scripts[end] == '{' && heads.size() < deepest) heads.push_back(statement);
        if (scripts[end] == '}' && !heads.empty()) heads.pop_back();
        scripts.remove_prefix(end + 1);
    }
    return code;
}

Paths gradle_addresses_in(Relay& relay, std::string_view code) {
    Paths addresses;
    for (const std::string_view piece : split(code, "\"'\n")) {
        const bool is_address = piece.starts_with("http://") || piece.starts_with("https://");
        if (!is_address || mentions_any(piece, gradle_public_hosts)) continue;
        const std::string address = !piece.contains('$') ? relay.clean("maven", piece) : nowhere;
        if (!std::ranges::contains(addresses, address)) addresses.push_back(address);
    }
    return addresses;
}

} // namespace

void relay_gradle(Relay& relay) {
    const std::string scripts = gradle_repository_scripts(relay);
    const std::map<GradleUse, std::string> code = gradle_code_by_use(scripts);
    bool is_needed = false;
    for (const auto& [use, variable] :
         {std::pair(GradleUse::plugins, "CORDON_GRADLE_PLUGIN_MIRRORS"),
          std::pair(GradleUse::packages, "CORDON_GRADLE_MIRRORS")}) {
        if (!code.contains(use)) continue;
        const std::string& own = code.at(use);
        Paths addresses = gradle_addresses_in(relay, own);
        // An address is often given a name at the top of the script.
        if (addresses.empty() && code.contains(GradleUse::none))
            addresses = gradle_addresses_in(relay, code.at(GradleUse::none));
        // The script works its address out, from a variable or a file.
        if (addresses.empty() && !own.contains("file:") &&
            mentions_any(own, std::array{"url", "Url", "maven("}))
            addresses.emplace_back(nowhere);
        if (addresses.empty()) continue;
        const bool replaces_public = mentions_any(own, gradle_public_hosts) ||
                                     mentions_any(own, std::array{"remove", "clear"});
        relay.variables[variable] = (replaces_public ? "only " : "also ") + join(addresses, " ");
        is_needed = true;
    }
    if (is_needed) relay.result.cache_files["gradle/init.d/cordon-mirrors.gradle"] = gradle_script;
}

} // namespace cordon::mirrors
