#include "secrets/mirrors/relay.hpp"

#include <sstream>

namespace cordon::mirrors {
namespace {

constexpr const char* cargo_config = "cargo/config.toml";
constexpr std::string_view cargo_mark = "# Cordon makes this from the user's own settings.\n";

/// One entry of `[source]` or `[registries]`. Its folders start at `base`.
toml::table cargo_source(Relay& relay, const toml::table& source, const std::string& base) {
    toml::table kept;
    for (const char* key : {"replace-with", "protocol"}) {
        if (const auto word = source[key].value<std::string>()) kept.insert(key, *word);
    }
    for (const char* key : {"directory", "local-registry"}) {
        if (const auto path = source[key].value<std::string>())
            kept.insert(key, os::to_native(relay.host.absolute(*path, base)));
    }
    for (const char* key : {"registry", "index", "git"}) {
        const auto address = source[key].value<std::string>();
        if (!address) continue;
        const std::string kind = address->starts_with("sparse+") ? "sparse+" : "";
        kept.insert(key, kind + relay.clean("crates", address->substr(kind.size())));
    }
    return kept;
}

} // namespace

void relay_cargo(Relay& relay) {
    const std::string home = relay.host.absolute(relay.host.first_set({"CARGO_HOME"}, "~/.cargo"));
    auto users = relay.hidden_toml(join_path(home, "config"));
    if (!users) users = relay.hidden_toml(join_path(home, "config.toml"));
    toml::table settings;
    for (const char* section : {"source", "registries"}) {
        const toml::table* entries = users ? (*users)[section].as_table() : nullptr;
        if (entries == nullptr) continue;
        toml::table kept;
        for (const auto& [name, entry] : *entries) {
            if (entry.is_table())
                kept.insert(name,
                            cargo_source(relay, *entry.as_table(), std::string(parent_of(home))));
        }
        settings.insert(section, std::move(kept));
    }
    if (!settings.empty()) {
        std::ostringstream text;
        text << cargo_mark << settings << '\n';
        relay.result.cache_files[cargo_config] = text.str();
    } else if (os::text_beneath(relay.policy.places().cache_dir, cargo_config)
                   .starts_with(cargo_mark)) {
        relay.result.cache_files[cargo_config] = std::nullopt;
    }
}

} // namespace cordon::mirrors
