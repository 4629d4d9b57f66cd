#include "secrets/mirrors/relay.hpp"
#include "secrets/tool_settings.hpp"
#include "support/toml_file.hpp"

#include <sstream>

namespace cordon::mirrors {
namespace {

/// The settings of a uv.toml, or of a table in it, that say where packages come from.
toml::table uv_sources_in(Relay& relay, const toml::table& settings) {
    toml::table kept;
    for (const char* key :
         {"name", "default", "explicit", "format", "no-index", "index-strategy"}) {
        if (settings[key].is_value()) kept.insert(key, *settings.get(key));
    }
    for (const char* key : {"url", "index-url"}) {
        if (const auto address = settings[key].value<std::string>())
            kept.insert(key, relay.clean("pypi", *address));
    }
    for (const char* key : {"index", "extra-index-url", "find-links"}) {
        if (!settings[key].is_array()) continue;
        toml::array list;
        for (const toml::node& item : *settings[key].as_array()) {
            item.is_table() ? list.push_back(uv_sources_in(relay, *item.as_table()))
                            : list.push_back(relay.clean("pypi", item.value_or(std::string())));
        }
        kept.insert(key, std::move(list));
    }
    if (const toml::table* pip = settings["pip"].as_table()) {
        if (toml::table sources = uv_sources_in(relay, *pip); !sources.empty())
            kept.insert("pip", std::move(sources));
    }
    return kept;
}

/// As uv combines its files: a value is kept, and a list goes on with the lower one's.
void add_beneath(toml::table& settings, const toml::table& lower) {
    for (const auto& [key, value] : lower) {
        toml::node* own = settings.get(key);
        if (own == nullptr) {
            settings.insert(key, value);
        } else if (own->is_table() && value.is_table()) {
            add_beneath(*own->as_table(), *value.as_table());
        } else if (own->is_array() && value.is_array()) {
            for (const toml::node& item : *value.as_array()) own->as_array()->push_back(item);
        }
    }
}

/// The result stands in for the system's uv.toml, so that a project's own settings still win.
void relay_uv_file(Relay& relay) {
    constexpr const char* variable = "XDG_CONFIG_DIRS";
    const auto users = relay.hidden_toml(relay.host.absolute(
        relay.host.first_set({"UV_CONFIG_FILE"}, relay.host.config_dir.parent() / "uv/uv.toml")));
    toml::table settings = users ? uv_sources_in(relay, *users) : toml::table();
    if (settings.empty()) return;
    const std::string systems = "/etc/uv/uv.toml";
    if (relay.policy.evaluator().allows(Action::read, systems))
        add_beneath(settings, parse_toml(os::read_or_empty(systems), systems));
    std::ostringstream text;
    text << settings;
    relay.files.add("uv/uv.toml", text.str());
    const std::string others =
        relay.variables.contains(variable) ? relay.variables[variable] : "/etc/xdg";
    relay.variables[variable] = os::join_path_list({relay.files.folder(), others});
}

} // namespace

void relay_pip_and_uv(Relay& relay) {
    const os::Environment from_files = read_pip_config(
        relay.host, [&](const std::string& path) { return relay.hidden_text(path); });
    relay.pass_addresses("pypi", " \t",
                         {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "UV_INDEX",
                          "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL"},
                         from_files);
    relay.pass_addresses("pypi", ",", {"UV_FIND_LINKS"});
    relay.pass_as_they_are({"PIP_NO_INDEX", "PIP_TRUSTED_HOST", "UV_INDEX_STRATEGY"}, from_files);
    relay_uv_file(relay);
}

} // namespace cordon::mirrors
