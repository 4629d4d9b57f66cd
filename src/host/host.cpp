#include "host/host.hpp"

#include "build_config.hpp"
#include "host/resolution.hpp"
#include "os/files.hpp"

namespace cordon {

Host Host::current() {
    Host host = of(os::environment(), os::current_folder());
    host.is_inside_cordon = os::is_inside_cordon();
    // The usual folder is closed there.
    if (host.is_inside_cordon)
        host.runtime_dir =
            AbsolutePath(host.absolute(host.first_set({"TMPDIR"}, "/tmp"))) / ".cordon-inside";
    return host;
}

Host Host::of(os::Environment environment, const std::string& working_dir) {
    Host host;
    host.environment = std::move(environment);
    const PathResolver resolver;
    host.working_dir = resolver.resolve(working_dir).path;

    host.home_as_named = os::from_native(host.variable("HOME"));
    if (!host.home_as_named.starts_with('/')) host.home_as_named = os::account_home();
    if (!host.home_as_named.starts_with('/')) host.home_as_named = "/nonexistent";
    host.home = resolver.resolve(host.home_as_named).path;

    const auto own_folder = [&](std::string_view variable, std::string_view usual) {
        const std::string base = os::from_native(host.variable(variable));
        return (base.starts_with('/') ? AbsolutePath(base) : host.home / usual) / "cordon";
    };
    host.config_dir = own_folder("XDG_CONFIG_HOME", ".config");
    host.state_dir = own_folder("XDG_STATE_HOME", ".local/state");
    host.cache_root = own_folder("XDG_CACHE_HOME", ".cache");
    const AbsolutePath runtime(os::runtime_folder());
    host.usual_runtime_dir = resolver.resolve(runtime.parent()).path / runtime.name();
    host.runtime_dir = host.usual_runtime_dir;
    // Any user can make a name there first.
    for (int number = 1; os::is_someone_elses(host.runtime_dir); ++number)
        host.runtime_dir =
            AbsolutePath(host.usual_runtime_dir.text() + "-" + std::to_string(number));
    return host;
}

std::string Host::variable(std::string_view name) const {
    const auto found = environment.find(name);
    return found == environment.end() ? "" : found->second;
}

std::string Host::first_set(std::initializer_list<std::string_view> names,
                            const std::string& otherwise) const {
    for (const std::string_view name : names) {
        if (!variable(name).empty()) return variable(name);
    }
    return otherwise;
}

std::string Host::absolute(std::string_view text, std::string_view base) const {
    const std::string path = os::from_native(text);
    if (path == "~" || path.starts_with("~/")) return home.text() + path.substr(1);
    return path.starts_with('/') ? path : join_path(base, path);
}

AbsolutePath installed_plugin_folder() {
    const AbsolutePath folder = AbsolutePath(os::own_program()).parent();
    const bool is_build_tree = os::kind_of(folder / "meson-info") == os::Kind::folder;
    return folder / (is_build_tree ? "plugins" : build::plugin_folder_from_program);
}

} // namespace cordon
