#include "run/used_caches.hpp"

#include "os/files.hpp"

namespace cordon {
namespace {

struct Signs {
    std::string_view programs;
    std::string_view file_endings;
};

Signs signs_of(ToolCache::Kind kind) {
    using enum ToolCache::Kind;
    switch (kind) {
    case npm:
    case npx: return {"npm npx", "package.json package-lock.json"};
    case pnpm_store:
    case pnpm_metadata: return {"pnpm pnpx", "pnpm-lock.yaml pnpm-workspace.yaml"};
    case first_yarn:
    case later_yarn: return {"yarn", "yarn.lock"};
    case bun: return {"bun", "bun.lock bun.lockb"};
    case pip: return {"pip", ".py pyproject.toml requirements.txt"};
    case uv: return {"uv", ".py pyproject.toml uv.lock"};
    case cargo_registry:
    case cargo_git: return {"cargo", "Cargo.toml Cargo.lock"};
    case go: return {"go", "go.mod"};
    case maven: return {"mvn", "pom.xml"};
    case gradle_modules:
    case gradle_wrappers: return {"gradle", ".gradle .gradle.kts"};
    case nuget: return {"dotnet", ".csproj .fsproj .sln"};
    case playwright: return {"playwright", "package.json .py"};
    }
    return {};
}

/// The names at the top of the workspace and in git's index, each before a zero byte. Empty where
/// that would be too slow, or would tell too little.
std::string names_in_project(const Places& places) {
    constexpr std::size_t largest_index = 2 << 20;
    if (places.git.git_dirs.empty()) return {};
    std::string names = os::text_beneath(places.git.git_dirs.back(), "index", largest_index);
    if (names.empty() || names.size() == largest_index) return {};
    for (const std::string& name : os::names_in(places.workspace)) (names += name) += '\0';
    return names;
}

} // namespace

Paths unused_tool_caches(const Places& places, const std::string& command_line) {
    // A session makes its copies once, for all of its commands.
    if (places.tool_caches.empty() || places.session_dir) return {};
    const std::string names = names_in_project(places);
    if (names.empty()) return {};
    const std::string line = lowercase(command_line);
    const auto is_run = [&](std::string_view program) { return line.contains(program); };
    const auto is_in_project = [&](std::string_view ending) {
        return names.contains(std::string(ending) + '\0');
    };
    Paths unused;
    for (const ToolCache& cache : places.tool_caches) {
        const Signs signs = signs_of(cache.kind);
        if (std::ranges::none_of(split(signs.programs, " "), is_run) &&
            std::ranges::none_of(split(signs.file_endings, " "), is_in_project))
            unused.push_back(cache.folder);
    }
    return unused;
}

} // namespace cordon
