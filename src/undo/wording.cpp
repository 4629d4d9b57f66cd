#include "undo/wording.hpp"

namespace cordon::undo {

std::string short_path(const std::string& path, const Places& places) {
    if (!is_within(path, places.workspace)) return path;
    return path == places.workspace.text() ? "." : std::string(relative_to(path, places.workspace));
}

std::string_view generated_folder_of(std::string_view path, const Places& places) {
    constexpr auto names = std::to_array<std::string_view>(
        {".git",   "node_modules", "build",         "dist",        "target",
         "out",    "obj",          "coverage",      "__pycache__", ".venv",
         "venv",   ".tox",         ".gradle",       ".next",       ".nuxt",
         ".turbo", ".cache",       ".pytest_cache", ".mypy_cache", ".ruff_cache"});
    std::size_t start = is_within(path, places.workspace) ? places.workspace.text().size() : 0;
    for (std::size_t end = 0; (end = path.find('/', start + 1)) != std::string_view::npos;
         start = end) {
        if (std::ranges::contains(names, path.substr(start + 1, end - start - 1)))
            return path.substr(0, end);
    }
    return {};
}

PathLists PathLists::of(const std::vector<Change>& changes) {
    std::set<std::string> added;
    std::set<std::string> changed;
    std::set<std::string> removed;
    for (const Change& change : changes) {
        if (!change.is_visible()) continue;
        const bool has_stayed = !change.from.empty() && !change.to.empty() && !change.is_moved;
        if (!change.to.empty()) (has_stayed ? changed : added).insert(change.to);
        if (!change.from.empty() && !has_stayed) removed.insert(change.from);
    }
    std::erase_if(added, [&](const std::string& path) {
        return removed.erase(path) > 0 && changed.insert(path).second;
    });
    return {{added.begin(), added.end()},
            {changed.begin(), changed.end()},
            {removed.begin(), removed.end()}};
}

std::string PathLists::counts() const {
    std::vector<std::string> parts;
    for (const auto& [paths, word] :
         {std::pair(&added, "added"), {&changed, "changed"}, {&removed, "removed"}}) {
        if (!paths->empty()) parts.push_back(fmt::format("{} {}", paths->size(), word));
    }
    return join(parts, ", ");
}

std::string PathLists::lines(const Places& places) const {
    std::map<std::string, PathLists> generated;
    std::map<std::string, const char*> plain;
    for (const auto& [list, word] : {std::pair(&PathLists::added, "added"),
                                     {&PathLists::changed, "changed"},
                                     {&PathLists::removed, "removed"}}) {
        for (const std::string& path : this->*list) {
            const std::string folder(generated_folder_of(path, places));
            if (folder.empty()) plain[path] = word;
            if (!folder.empty()) (generated[folder].*list).push_back(path);
        }
    }
    std::string text;
    for (const auto& [path, word] : plain)
        text += fmt::format("  {:<9}{}\n", word, printable(short_path(path, places)));
    for (const auto& [folder, inside] : generated)
        text +=
            fmt::format("  in {}/: {}\n", printable(short_path(folder, places)), inside.counts());
    return text;
}

std::string title_of(const Step& step) {
    constexpr std::size_t longest = 72;
    const std::size_t end = std::min(step.command.find('\n'), longest);
    return printable(step.command.substr(0, end)) + (end < step.command.size() ? " ..." : "");
}

} // namespace cordon::undo
