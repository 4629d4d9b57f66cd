#include "secrets/mirrors/relay.hpp"
#include "secrets/tool_settings.hpp"
#include "support/url.hpp"

namespace cordon::mirrors {
namespace {

/// By scope, such as `@acme`. The registry for all other packages has the empty scope.
using Registries = std::map<std::string, std::string>;

Registries registries_in(const Pairs& settings) {
    Registries found;
    for (const auto& [key, value] : settings) {
        if (value.empty()) continue;
        if (key == "registry") found[""] = value;
        if (key.starts_with('@') && key.ends_with(":registry"))
            found[key.substr(0, key.rfind(':'))] = value;
    }
    return found;
}

std::string unquoted_word(std::string_view text) {
    const auto words = split(text, " \t\"'");
    return words.empty() ? "" : std::string(words[0]);
}

/// Yarn 1 writes `key "value"`, and may quote the key.
Registries registries_in_yarnrc(std::string_view text) {
    Pairs settings;
    for (const std::string_view line : split(text, "\r\n")) {
        const auto words = split(line, " \t\"'");
        if (words.size() >= 2) settings.emplace_back(words[0], words[1]);
    }
    return registries_in(settings);
}

/// Later Yarns write YAML, with one key to a line. Any other layout gives `nowhere`.
Registries registries_in_yarnrc_yml(std::string_view text) {
    constexpr std::string_view wanted = "npmRegistryServer";
    Registries found;
    std::string scope;
    for (const std::string_view line : split(text, "\r\n")) {
        const std::string_view content = trim(line);
        const std::size_t colon = content.find(':');
        if (content.starts_with('#') || colon == std::string_view::npos) continue;
        const std::string key = unquoted_word(content.substr(0, colon));
        const std::string value = unquoted_word(content.substr(colon + 1));
        if (key == wanted) {
            found.try_emplace(content.data() == line.data() ? "" : scope, value);
        } else if (content.contains(wanted)) {
            return {{"", nowhere}};
        } else if (value.empty() || value.starts_with('#')) {
            scope = key.starts_with('@') ? key : "@" + key;
        }
    }
    return found;
}

std::string project_file(const Relay& relay, std::string_view name) {
    const AbsolutePath path = relay.policy.places().workspace / name;
    return os::kind_of(path) == os::Kind::file ? os::read_or_empty(path) : "";
}

std::string clean_for_npm(Relay& relay, const std::string& address) {
    return relay.clean("npm", with_npm_variables(relay.variables, address));
}

/// A variable would beat the project's own settings, so it is set only where they are silent.
void relay_first_yarn(Relay& relay, const std::string& address) {
    if (relay.may_set("YARN_REGISTRY") && project_file(relay, ".yarnrc.yml").empty() &&
        !registries_in_yarnrc(project_file(relay, ".yarnrc")).contains(""))
        relay.variables["YARN_REGISTRY"] = clean_for_npm(relay, address);
}

void relay_later_yarn(Relay& relay) {
    constexpr const char* variable = "YARN_NPM_REGISTRY_SERVER";
    const std::string text = relay.hidden_text(relay.host.home / ".yarnrc.yml");
    Registries users = registries_in_yarnrc_yml(text);
    if (users.empty() || !relay.may_set(variable)) return;
    for (const auto& own : registries_in_yarnrc_yml(project_file(relay, ".yarnrc.yml")))
        users.erase(own.first);
    const auto choose = [&](const std::string& address) {
        const auto url = Url::parse(relay.variables[variable] = clean_for_npm(relay, address));
        if (url && url->scheme == "http" && text.contains("unsafeHttpWhitelist"))
            relay.variables["YARN_UNSAFE_HTTP_WHITELIST"] = url->host;
    };
    if (users.contains("")) choose(users[""]);
    users.erase("");
    if (users.empty()) return;
    // No variable can give a scope its registry. Where one is in use, everything goes there.
    const std::string mentions = project_file(relay, "package.json") +
                                 project_file(relay, "yarn.lock") + join(relay.command, " ");
    for (const auto& [scope, address] : users) {
        if (mentions.contains(scope + "/")) choose(address);
    }
}

} // namespace

void relay_npm_and_yarn(Relay& relay) {
    relay.pass_addresses("npm", "",
                         {"npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_REGISTRY",
                          "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"});
    Registries yarns = registries_in_yarnrc(relay.hidden_text(relay.host.home / ".yarnrc"));
    if (yarns.contains("")) relay_first_yarn(relay, yarns[""]);
    yarns.erase("");
    relay_later_yarn(relay);

    // npm, pnpm and Yarn 1 all read this file.
    Registries all = registries_in(read_ini(relay.hidden_text(npmrc_path(relay.host)), "="));
    all.merge(registries_in(
        read_ini(relay.hidden_text(relay.host.config_dir.parent() / "pnpm/rc"), "=")));
    all.merge(yarns);
    std::string npmrc;
    for (const auto& [scope, address] : all)
        npmrc +=
            scope + (scope.empty() ? "" : ":") + "registry=" + clean_for_npm(relay, address) + "\n";
    if (!npmrc.empty())
        relay.variables.emplace("NPM_CONFIG_USERCONFIG", relay.files.add("npmrc", npmrc));
}

} // namespace cordon::mirrors
