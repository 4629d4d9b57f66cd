#include "secrets/mirrors.hpp"

#include "os/files.hpp"
#include "secrets/tool_settings.hpp"
#include "support/url.hpp"

namespace cordon {
namespace {

bool is_merely_hidden(const EffectivePolicy& policy, const Access& access) {
    const Decision decision = policy.evaluator().decide(access);
    return !decision.allowed() && decision.reason != Decision::Reason::denied;
}

std::string read_if_hidden(const EffectivePolicy& policy, const std::string& path) {
    const bool is_wanted =
        path_exists(path) &&
        std::ranges::all_of(resolve_path(path).spellings(), [&](const auto& way) {
            return is_merely_hidden(policy, {Action::read, way});
        });
    return is_wanted ? std::string(without_bom(os::read_or_empty(path))) : "";
}

constexpr const char* nowhere = "http://unreadable-address.invalid/";

/// A path can hold a token too, so it is kept only where the policy lets the host be reached.
std::string without_login(const EffectivePolicy& policy, std::string_view address,
                          std::set<std::string>& hosts) {
    const bool has_scheme = address.find("://") != std::string_view::npos;
    const auto url = Url::parse((has_scheme ? "" : "https://") + std::string(address));
    if (!url || url->target.find('@') != std::string::npos) return nowhere;
    hosts.insert(url->rule_target());
    const std::string path = url->target.substr(0, url->target.find_first_of(" \t;#?"));
    return url->scheme + "://" + url->authority +
           (policy.evaluator().decide(url->connection()).allowed() ? path : "/");
}

/// The list may also hold local folders, and Go's two keywords.
std::string without_logins(const EffectivePolicy& policy, std::string_view list,
                           std::string_view separators, std::set<std::string>& hosts) {
    std::string cleaned;
    while (!list.empty()) {
        const std::string_view word = list.substr(0, list.find_first_of(separators));
        const bool is_local = word.empty() || word.starts_with("file:") || word.starts_with('/') ||
                              word.starts_with('.') || word == "direct" || word == "off";
        const std::string shown = is_local ? std::string(word) : without_login(policy, word, hosts);
        // A separator in a password would make its other pieces look like addresses.
        if (shown == nowhere) return nowhere;
        (cleaned += shown) += list.substr(word.size(), 1);
        list.remove_prefix(std::min(word.size() + 1, list.size()));
    }
    return cleaned;
}

} // namespace

Mirrors::Mirrors(const EffectivePolicy& policy, const os::Environment& passed) {
    const Host& host = policy.host();
    const auto read = [&](const std::string& path) { return read_if_hidden(policy, path); };
    for (const auto& [key, value] : read_ini(read(npmrc_path(host)), "=")) {
        if ((key == "registry" || key.ends_with(":registry")) && !value.empty())
            npmrc += key + "=" +
                     without_login(policy, with_npm_variables(passed, value), hosts["npm"]) + "\n";
    }

    os::Environment from_files = read_pip_config(host, read);
    for (const auto& setting : read_ini(read(join_path(parent_of(host.config_dir), "go/env")), "="))
        from_files.insert(setting);
    const auto wanted_value = [&](const char* name) {
        const bool is_wanted =
            !passed.contains(name) && !policy.evaluator().decide({Action::env, name}).is_closed();
        return is_wanted ? host.first_set({name}, from_files[name]) : "";
    };
    const auto pass_addresses = [&](const std::string& registry, std::string_view separators,
                                    std::initializer_list<const char*> names) {
        for (const char* name : names) {
            if (const std::string value = wanted_value(name); !value.empty())
                variables[name] = without_logins(policy, value, separators, hosts[registry]);
        }
    };
    pass_addresses("npm", "", {"npm_config_registry", "NPM_CONFIG_REGISTRY"});
    pass_addresses("pypi", " \t",
                   {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX_URL",
                    "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL"});
    pass_addresses("go", ",|", {"GOPROXY"});
    for (const char* name :
         {"PIP_NO_INDEX", "PIP_TRUSTED_HOST", "GOPRIVATE", "GONOPROXY", "GONOSUMDB"}) {
        if (std::string value = wanted_value(name); !value.empty())
            variables[name] = std::move(value);
    }
}

} // namespace cordon
