#include "workspace/places.hpp"

#include "host/resolution.hpp"
#include "support/digest.hpp"
#include "workspace/storage.hpp"
#include "workspace/toolchains.hpp"

namespace cordon {
namespace {

/// With no home folder, or one that cannot be written, caches last until the machine restarts.
AbsolutePath usable_cache_root(const Host& host, const PathResolver& resolver) {
    try {
        if (host.is_inside_cordon) return host.runtime_dir / "cache";
        if (resolver.resolve(host.home).exists || !is_within(host.cache_root, host.home)) {
            os::make_folders(host.cache_root);
            if (os::can_write(host.cache_root)) return resolver.resolve(host.cache_root).path;
        }
    } catch (const Error&) { // NOLINT(*-empty-catch): the other folder serves.
    }
    return host.runtime_dir / "cache";
}

Paths own_inputs_of(const Host& host, const Settings& settings, const Places& places) {
    Paths inputs{host.config_dir,   host.config_dir / "config.toml", host.state_dir,
                 places.cache_root, host.usual_runtime_dir,          os::organisation_folder(),
                 os::own_program(), installed_plugin_folder()};
    inputs.insert(inputs.end(), places.git.user_configs.begin(), places.git.user_configs.end());
    inputs.insert(inputs.end(), settings.plugin_folders.begin(), settings.plugin_folders.end());
    for (const std::string& path : {settings.approver, settings.audit_log}) {
        if (!path.empty()) inputs.push_back(path);
    }
    return inputs;
}

} // namespace

Places locate_places(const Host& host, const Settings& settings, const AbsolutePath& workspace,
                     const std::string& session) {
    const PathResolver resolver;
    Places places;
    places.workspace = workspace;
    if (!session.empty()) places.session_dir = session_folder(host, workspace, session);
    places.temp_dir = places.session_dir ? *places.session_dir / "tmp"
                                         : host.runtime_dir / ("run-" + os::random_text(10));
    places.cache_root = usable_cache_root(host, resolver);
    places.cache_dir = places.cache_root / folder_name_for(workspace);
    places.copies_dir = copies_root(host) / places.cache_dir.name();
    const bool has_no_home = is_within(places.cache_dir, host.runtime_dir);
    places.undo_dir =
        (has_no_home ? host.runtime_dir / "undo" : undo_root(host)) / places.cache_dir.name();
    places.git = read_git_layout(host, workspace);
    places.tools = find_toolchains(host, resolver);
    places.tool_caches = find_tool_caches(host, workspace, resolver);
    for (const Paths* paths : {&places.git.user_configs, &places.git.user_files}) {
        for (const std::string& path : *paths) {
            const Resolution file = resolver.resolve(path);
            if (file.exists && !host.holds_home(file.path)) places.tools.push_back(path);
        }
    }
    places.own_inputs = own_inputs_of(host, settings, places);
    places.routes = places.git.routes;
    places.routes.insert(places.routes.end(), {host.home_as_named, host.cache_root});

    places.speller = speller_for(host, places);
    return places;
}

AbsolutePath session_folder(const Host& host, const AbsolutePath& workspace,
                            const std::string& session) {
    return host.runtime_dir / ("session-" + folder_name_for(workspace.text() + '\0' + session));
}

PathSpeller speller_for(const Host& host, const Places& places) {
    PathSpeller speller;
    speller.name("$TMP", places.temp_dir);
    speller.name("$CACHE", places.cache_dir);
    if (!host.holds_home(places.workspace)) speller.name(".", places.workspace);
    speller.name("~", host.home);
    return speller;
}

} // namespace cordon
