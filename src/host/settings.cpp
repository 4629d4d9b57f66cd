#include "host/settings.hpp"

#include "cordon/path.hpp"
#include "cordon/quantity.hpp"
#include "os/files.hpp"
#include "support/toml_file.hpp"

namespace cordon {
namespace {

std::string full_path(const Host& host, const TomlReader& table, std::string_view key,
                      const std::string& text) {
    const std::string path = os::from_native(text);
    if (text.empty()) return text;
    if (!path.starts_with('/') && !path.starts_with("~/"))
        throw table.error(key, "must be a full path, or start with `~/`");
    return normal_path(host.absolute(text));
}

void read_server(const TomlReader& table, Settings& settings) {
    table.allow_only({"url", "public-key", "require-fresh", "refresh-minutes", "minimum-serial"});
    PolicyServer& server = settings.policy_server.emplace();
    server.url = table.required<std::string>("url");
    if (!server.url.starts_with("https://")) throw table.error("url", "must start with `https://`");
    server.public_key = table.required<std::string>("public-key");
    server.requires_fresh = table.get<bool>("require-fresh").value_or(false);
    server.minimum_serial =
        static_cast<std::uint64_t>(table.get<std::int64_t>("minimum-serial").value_or(0));
    server.refresh_after =
        std::chrono::minutes(table.get<std::int64_t>("refresh-minutes").value_or(60));
}

void read_session(const TomlReader& table, Settings& settings) {
    table.allow_only({"idle"});
    const auto idle = table.get<std::string>("idle");
    try {
        if (idle)
            settings.session_idle =
                std::chrono::milliseconds(parse_quantity(Resource::time, *idle));
    } catch (const Error& error) {
        throw table.error("idle", "is not a length of time", error.help());
    }
}

void read_undo(const TomlReader& table, UndoSettings& undo) {
    table.allow_only({"enabled", "size", "days"});
    undo.is_enabled &= table.get<bool>("enabled").value_or(true);
    if (const auto days = table.get<std::int64_t>("days")) {
        if (*days < 1 || *days > 10'000) throw table.error("days", "must be from 1 to 10,000");
        undo.days = std::min(*days, undo.days.value_or(*days));
    }
    const auto size = table.get<std::string>("size");
    try {
        if (size)
            undo.size =
                std::min(parse_quantity(Resource::memory, *size), undo.size.value_or(UINT64_MAX));
    } catch (const Error& error) {
        throw table.error("size", "is not a size", error.help());
    }
}

void apply(const Host& host, const std::string& path, bool is_organisations, Settings& settings) {
    const auto text = os::read_if_present(path);
    if (!text) return;
    if (is_organisations) os::require_administrator_only(path);
    const toml::table document = parse_toml(*text, path);
    const TomlReader top(document, path);
    top.allow_only({"backend", "plugin-folders", "approver", "offer-rerun", "audit-log", "proxy",
                    "policy-server", "session", "undo", "backends"});

    settings.backend = top.get<std::string>("backend").value_or(settings.backend);
    settings.offers_rerun = top.get<bool>("offer-rerun").value_or(settings.offers_rerun);
    if (const auto value = top.get<std::string>("approver"))
        settings.approver = full_path(host, top, "approver", *value);
    if (const auto value = top.get<std::string>("audit-log"))
        settings.audit_log = full_path(host, top, "audit-log", *value);
    if (const auto folders = top.strings("plugin-folders")) {
        settings.plugin_folders.clear();
        settings.plugin_folders_are_users = !is_organisations;
        for (const std::string& folder : *folders)
            settings.plugin_folders.push_back(full_path(host, top, "plugin-folders", folder));
    }
    if (const auto proxy = top.table("proxy")) {
        proxy->allow_only({"url", "except"});
        settings.proxy_url = proxy->required<std::string>("url");
        settings.proxy_exceptions = proxy->strings("except").value_or(std::vector<std::string>{});
    }
    if (const auto server = top.table("policy-server")) read_server(*server, settings);
    if (const auto undo = top.table("undo")) read_undo(*undo, settings.undo);
    if (const auto session = top.table("session")) read_session(*session, settings);
    if (const auto backends = top.table("backends")) {
        for (const std::string& name : backends->keys()) {
            const TomlReader backend = backends->table(name).value();
            for (const std::string& key : backend.keys())
                settings.of_backend[name][key] = backend.as_text(key);
        }
    }
}

} // namespace

Settings load_settings(const Host& host) {
    Settings settings;
    apply(host, join_path(host.config_dir, "config.toml"), false, settings);
    apply(host, join_path(os::organisation_folder(), "config.toml"), true, settings);
    return settings;
}

} // namespace cordon
