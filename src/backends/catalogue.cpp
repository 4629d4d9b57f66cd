#include "backends/catalogue.hpp"

#include "cordon/path.hpp"
#include "host/host.hpp"
#include "os/files.hpp"
#include "os/shared_library.hpp"
#include "support/toml_file.hpp"

namespace cordon {
namespace {

Manifest read_manifest(const std::string& folder, const std::string& file) {
    Manifest manifest;
    manifest.name = file.substr(0, file.rfind('.'));
    const std::string path = join_path(folder, file);
    try {
        const toml::table document = parse_toml(os::read_file(path), path);
        const TomlReader table(document, path);
        if (const auto abi = table.required<std::int64_t>("abi"); abi != CORDON_ABI_VERSION) {
            throw table.error("abi", "is " + std::to_string(abi) + ", and this Cordon speaks " +
                                         std::to_string(CORDON_ABI_VERSION));
        }
        manifest.description = table.get<std::string>("description").value_or("");
        manifest.priority = table.get<std::int64_t>("priority").value_or(0);
        manifest.systems = table.strings("systems").value_or(std::vector<std::string>{});
        const auto library = table.required<std::string>("library");
        if (library.find_first_of("/\\") != std::string::npos)
            throw table.error("library", "must be a file beside the manifest");
        manifest.library = join_path(folder, library);
    } catch (const Error& error) {
        manifest.problem = error.what();
    }
    return manifest;
}

} // namespace

bool Manifest::runs_here() const {
    return systems.empty() || std::ranges::contains(systems, word_for(os::current_system()));
}

std::vector<Manifest> find_backends(const Project& project) {
    Paths folders{installed_plugin_folder()};
    // A user's own plugin could claim to hold the organisation's rules, and hold none.
    if (!project.has_organisation() || !project.settings.plugin_folders_are_users)
        std::ranges::copy(project.settings.plugin_folders, std::back_inserter(folders));
    std::vector<Manifest> manifests;
    for (const std::string& folder : folders) {
        for (const std::string& file : os::names_in(folder)) {
            if (!file.ends_with(".toml")) continue;
            Manifest manifest = read_manifest(folder, file);
            if (!std::ranges::contains(manifests, manifest.name, &Manifest::name))
                manifests.push_back(std::move(manifest));
        }
    }
    std::ranges::stable_sort(manifests, std::greater(), &Manifest::priority);
    return manifests;
}

BackendSearch warm_up_backends(const Project& project, const std::string& named) {
    const std::string wanted = named.empty() ? project.settings.backend : named;
    return std::async(std::launch::async, [&project, wanted] {
        std::vector<Manifest> manifests = find_backends(project);
        const auto likely = std::ranges::find_if(manifests, [&](const Manifest& m) {
            return m.runs_here() && (wanted.empty() || m.name == wanted);
        });
        try {
            const auto warm_up =
                likely != manifests.end() ? load_backend(*likely).warm_up : nullptr;
            if (warm_up != nullptr) warm_up();
        } catch (
            const Error&) { // NOLINT(*-empty-catch): it is reported when the backend's turn comes.
        }
        return manifests;
    });
}

const cordon_sessions_1* live_sessions_of(const Manifest& manifest) try {
    return plugin::extension_of<cordon_sessions_1>(load_backend(manifest));
} catch (const Error&) {
    return nullptr;
}

const cordon_backend& load_backend(const Manifest& manifest) {
    if (!manifest.problem.empty())
        throw Error(manifest.problem, "install a version of the plugin made for this Cordon");
    const auto& backend =
        *static_cast<const cordon_backend*>(load_symbol(manifest.library, CORDON_BACKEND_SYMBOL));
    // What was added after the first release is optional, and is read only where it is there.
    if (!CORDON_HAS_MEMBER(cordon_backend, &backend, release_process) ||
        backend.abi_version != CORDON_ABI_VERSION) {
        throw Error(ticked(manifest.library) + " was built for plugin interface " +
                        std::to_string(backend.abi_version) + ", and this Cordon speaks " +
                        std::to_string(CORDON_ABI_VERSION),
                    "rebuild the plugin");
    }
    if (backend.probe == nullptr || backend.compile == nullptr || backend.describe == nullptr ||
        backend.release_plan == nullptr || backend.launch == nullptr || backend.signal == nullptr ||
        backend.wait == nullptr || backend.release_process == nullptr) {
        throw Error(ticked(manifest.library) + " leaves out a function that every backend needs");
    }
    return backend;
}

} // namespace cordon
