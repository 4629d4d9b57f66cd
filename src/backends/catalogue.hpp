#pragma once

#include "cordon/plugin/extension.hpp"
#include "workspace/project.hpp"

#include <future>

namespace cordon {

struct Manifest {
    std::string name;
    std::string description;
    std::string library;
    std::int64_t priority = 0; ///< Higher is tried first. Zero or less is used only when named.
    std::vector<std::string> systems;
    std::string problem; ///< Why the manifest cannot be used, if it cannot.

    [[nodiscard]] bool runs_here() const;
};

/// The backends of the installation, then of the configured folders, best first. A later one cannot
/// take an earlier one's name.
std::vector<Manifest> find_backends(const Project& project);

using BackendSearch = std::future<std::vector<Manifest>>;

/// Lists the backends and warms up the likely one, on another thread, so that both overlap with
/// reading the policy. `named` may be empty, and `project` must outlast the search.
BackendSearch warm_up_backends(const Project& project, const std::string& named);

/// Loads a backend for the rest of the process's life: threads of its own may still run at the end.
const cordon_backend& load_backend(const Manifest& manifest);
/// Its cordon_sessions_1. Null if it has none, or cannot be loaded.
const cordon_sessions_1* live_sessions_of(const Manifest& manifest);

} // namespace cordon
