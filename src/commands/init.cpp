#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "os/files.hpp"
#include "secrets/mirrors/mirrors.hpp"
#include "support/url.hpp"
#include "trust/record.hpp"
#include "trust/trust.hpp"

namespace cordon {
namespace {

constexpr auto registry_signs =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"package.json", "npm"},
                                                                  {"pyproject.toml", "pypi"},
                                                                  {"requirements.txt", "pypi"},
                                                                  {"setup.py", "pypi"},
                                                                  {"Pipfile", "pypi"},
                                                                  {"Cargo.toml", "crates"},
                                                                  {"go.mod", "go"},
                                                                  {"pom.xml", "maven"},
                                                                  {"build.gradle", "maven"},
                                                                  {"build.gradle.kts", "maven"}});

/// Those at the top and one folder down, where a monorepo keeps its parts.
std::set<std::string> file_names(const std::string& workspace) {
    std::set<std::string> names;
    for (const std::string& name : os::names_in(workspace)) {
        names.insert(name);
        const std::string path = join_path(workspace, name);
        if (name.starts_with('.') || os::kind_of(path) != os::Kind::folder || !os::can_write(path))
            continue;
        std::ranges::move(os::names_in(path), std::inserter(names, names.end()));
    }
    return names;
}

std::string remote_lines(const std::vector<std::string>& urls) {
    std::set<std::string> lines;
    for (const std::string& text : urls) {
        const auto url = Url::parse_git_remote(text);
        if (!url) continue;
        lines.insert("allow connect " + word(url->rule_target()) + "\n");
        lines.insert(url->scheme == "ssh" ? "# use auth/ssh\n" : "# use auth/git\n");
    }
    if (lines.empty()) return "";
    return "\n# The git remotes. To log in to them too, remove the `#` before `use`.\n" +
           join(Paths(lines.rbegin(), lines.rend()), "");
}

std::string first_policy(const EffectivePolicy& policy) {
    const Places& places = policy.places();
    const std::set<std::string> names = file_names(places.workspace);
    std::string text = "cordon 1\n\n# The workspace is writable. The rest of your files and the "
                       "network are closed.\nuse workspace-write\n";
    os::Environment unused_variables;
    GivenFiles unwritten_files(places.temp_dir);
    Mirrors mirrors = Mirrors::pass_on(policy, {}, unused_variables, unwritten_files);
    std::set<std::string> lines;
    for (const auto& [sign, registry] : registry_signs) {
        if (!names.contains(std::string(sign))) continue;
        lines.insert("use registries/" + std::string(registry) + "\n");
        for (const std::string& host : mirrors.hosts[std::string(registry)])
            lines.insert("allow connect " + word(host) + "\n");
    }
    if (!lines.empty()) text += "\n# The package registries.\n" + join(lines, "");
    text += remote_lines(places.git.remote_urls);
    const bool has_dotenv = std::ranges::any_of(
        names, [](const std::string& name) { return name == ".env" || name.starts_with(".env."); });
    if (has_dotenv) text += "\n# The .env files stay on the host.\nuse hide-dotenv\n";
    return text + "\n# `cordon check` runs these.\nexpect deny read ~/.ssh/id_ed25519" +
           (has_dotenv ? " .env" : "") + "\nexpect deny connect example.com:443\n";
}

} // namespace

int commands::init(const Invocation& invocation) {
    const PolicyReader reader(find_project(for_consent(invocation.policy)));
    const Project& project = reader.project();
    const auto exists = [](const std::string& path) {
        return Error(ticked(path) + " already exists",
                     "edit it, or add a rule with `cordon allow`");
    };
    if (!project.policy_file.empty()) throw exists(project.policy_file);
    const std::string path = join_path(project.places.workspace, policy_file_name);
    const std::string text = first_policy(reader.read());
    const EffectivePolicy written = reader.read_with({path, {{path, text}}});
    if (!os::create_file(path, text)) throw exists(path);
    record_trust(written);
    print(text);
    print_error("cordon: wrote and trusted " + printable(path) +
                "; commit it, since a confined git cannot stash it\n");
    return 0;
}

} // namespace cordon
