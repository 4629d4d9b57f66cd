#include "run/harmless_refusals.hpp"

#include "cordon/pattern/path_pattern.hpp"
#include "host/resolution.hpp"

namespace cordon {
namespace {

bool matches_any(const std::string& path, std::initializer_list<std::string_view> patterns) {
    return std::ranges::any_of(
        patterns, [&](std::string_view pattern) { return PathPattern(pattern).matches(path); });
}

} // namespace

bool host_has(const std::string& path) try { return path_exists(path); } catch (const Error&) {
    return false;
}

bool is_background_noise(const Access& access) {
    return access.action == Action::socket &&
           matches_any(access.subject,
                       {"/**/run/nscd", "/**/run/.nscd_socket", "/run/systemd", "/var/lib/sss",
                        "/dev/log", "/**/run/avahi-daemon", "/**/run/dbus"});
}

bool is_harmless_probe(const Access& access) {
    // tmux starts a server of its own then, and the host's would run anything unconfined.
    if (access.action == Action::socket) return matches_any(access.subject, {"/tmp/tmux-*"});
    if (access.action == Action::read) return matches_any(access.subject, {"/tmp/hsperfdata_*"});
    return access.action == Action::write &&
           matches_any(access.subject,
                       {"/**/__pycache__", "/tmp/hsperfdata_*", "/tmp/node-compile-cache", "/proc",
                        "/sys", "/**/.*_history*", "/**/.lesshst", "/**/.viminf*", "/**/.wget-hsts",
                        "/**/.pyenv/shims", "/**/.rustup/tmp", "/**/.npm/_logs",
                        "/var/tmp/etilqs_*", "/**/.yarn/bin", "/**/.local/share/vitest",
                        "/**/.local/share/NuGet/Migrations", "/**/dotnet/metadata",
                        "/var/cache/fontconfig", "/**/.fontconfig"});
}

bool is_tools_own_business(const Places& places, const Access& access) {
    const std::string& path = access.subject;
    // Chromium calls these at every start, whatever its flags say.
    constexpr auto browsers_hosts = std::to_array<std::string_view>(
        {"update.googleapis.com", "accounts.google.com", "clients2.google.com", "www.google.com",
         "android.clients.google.com", "mtalk.google.com", "redirector.gvt1.com",
         "www.gstatic.com"});
    if (access.action == Action::connect)
        return std::ranges::contains(browsers_hosts, access.subject);
    return access.action == Action::write && !is_within(path, places.workspace) &&
           (places.speller.shorten(Glob::escape(path)).starts_with("~/.") ||
            is_within_any(path, {"/var/cache", "/usr/lib"}) || is_within_any(path, places.tools));
}

bool is_mere_search(const Places& places, const Access& access) {
    const std::string& path = access.subject;
    return access.action == Action::read &&
           (!host_has(path) || is_within(places.workspace, path) ||
            places.speller.shorten(Glob::escape(path)) == "~" || path == "/tmp" ||
            is_within_any(path, {"/proc", "/sys", "/dev", "/run", "/var/run"}));
}

bool is_search_for_settings(const Places& places, const Access& access) {
    if (access.action != Action::read || is_within(access.subject, places.workspace)) return false;
    const std::string_view name = last_name_of(access.subject);
    const bool is_found_upwards =
        is_within(places.workspace, parent_of(access.subject)) &&
        (name.starts_with('.') || name == "package.json" || name == "node_modules");
    return is_found_upwards || is_within(access.subject, "/etc") ||
           places.speller.shorten(Glob::escape(access.subject)).starts_with("~/.");
}

} // namespace cordon
