// Gradle's settings are programs, which may hold passwords anywhere. So only the addresses are
// taken from them, and a script of Cordon's own puts those before every other repository.
#include "secrets/mirrors/relay.hpp"

namespace cordon::mirrors {
namespace {

/// It holds no address, since it lasts in $CACHE and the next run may have another policy.
constexpr const char* gradle_script = R"(// Cordon's stand-in for the user's own init scripts.
def addresses = (System.getenv('CORDON_GRADLE_MIRRORS') ?: '').tokenize(' ')
if (!addresses) return
def replacesPublic = System.getenv('CORDON_GRADLE_ONLY_MIRRORS') != null
def isPublic = { repository ->
    repository instanceof MavenArtifactRepository && repository.url?.host in
        ['repo.maven.apache.org', 'repo1.maven.org', 'plugins.gradle.org', 'jcenter.bintray.com']
}
def redirect = { repositories ->
    addresses.each { address ->
        repositories.maven { mirror ->
            mirror.url = address
            if (mirror.hasProperty('allowInsecureProtocol')) mirror.allowInsecureProtocol = true
        }
    }
    if (replacesPublic) repositories.all { if (isPublic(it)) repositories.remove(it) }
}
def redirectPlugins = { settings ->
    redirect(settings.pluginManagement.repositories)
    if (!replacesPublic) settings.pluginManagement.repositories.gradlePluginPortal()
}
def isDecidedInSettings = false
if (gradle.respondsTo('beforeSettings')) {
    gradle.beforeSettings { redirectPlugins(it); redirect(it.buildscript.repositories) }
} else {
    gradle.settingsEvaluated { redirectPlugins(it) }
}
gradle.settingsEvaluated { settings ->
    if (!settings.hasProperty('dependencyResolutionManagement')) return
    def repositories = settings.dependencyResolutionManagement.repositories
    def declared = repositories.toList()
    isDecidedInSettings = !declared.isEmpty()
    if (!isDecidedInSettings) return
    repositories.clear()
    redirect(repositories)
    repositories.addAll(declared)
}
gradle.allprojects { project ->
    redirect(project.buildscript.repositories)
    if (!isDecidedInSettings) redirect(project.repositories)
}
)";

constexpr auto gradle_public_hosts =
    std::to_array<std::string_view>({"repo.maven.apache.org", "repo1.maven.org",
                                     "plugins.gradle.org", "jcenter.bintray.com", "dl.google.com"});

template <class Words>
bool mentions_any(std::string_view text, const Words& words) {
    return std::ranges::any_of(
        words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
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
        if (code.find("repositories") != std::string::npos) scripts += code;
    }
    return scripts;
}

} // namespace

void relay_gradle(Relay& relay) {
    const std::string scripts = gradle_repository_scripts(relay);
    if (scripts.empty()) return;
    Paths addresses;
    for (const std::string_view piece : split(scripts, "\"'\n")) {
        const bool is_address = piece.starts_with("http://") || piece.starts_with("https://");
        if (!is_address || mentions_any(piece, gradle_public_hosts)) continue;
        const std::string address =
            piece.find('$') == std::string_view::npos ? relay.clean("maven", piece) : nowhere;
        if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
    }
    // The script works its address out, from a variable or a file.
    if (addresses.empty() && mentions_any(scripts, std::array{"url", "Url", "maven("}))
        addresses.emplace_back(nowhere);
    if (addresses.empty()) return;
    relay.variables["CORDON_GRADLE_MIRRORS"] = join(addresses, " ");
    if (mentions_any(scripts, gradle_public_hosts) ||
        mentions_any(scripts, std::array{"remove", "clear"}))
        relay.variables["CORDON_GRADLE_ONLY_MIRRORS"] = "1";
    relay.result.cache_files["gradle/init.d/cordon-mirrors.gradle"] = gradle_script;
}

} // namespace cordon::mirrors
