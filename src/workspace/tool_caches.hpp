#pragma once

#include "host/host.hpp"
#include "host/resolution.hpp"

namespace cordon {

/// A folder in which one of the user's tools keeps what it has downloaded, and no login.
struct ToolCache {
    enum class Kind : std::uint8_t {
        npm,
        npx,
        pnpm_store,
        pnpm_metadata,
        first_yarn,
        later_yarn,
        bun,
        pip,
        uv,
        cargo_registry,
        cargo_git,
        go,
        maven,
        gradle_modules,
        gradle_wrappers,
        nuget,
        playwright,
    };

    Kind kind{};
    std::string folder; ///< As the tool spells it.
};

/// Those that exist, for $TOOL_CACHES.
std::vector<ToolCache> find_tool_caches(const Host& host, const AbsolutePath& workspace,
                                        const PathResolver& resolver);

} // namespace cordon
