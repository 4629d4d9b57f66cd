#pragma once

#include "undo/net_changes.hpp"

/// Changes, in words.
namespace cordon::undo {

/// Relative to the workspace where it is inside it.
std::string short_path(const std::string& path, const Places& places);

/// The folder of git's own files, or of build output, that holds `path`. Empty if there is none.
std::string_view generated_folder_of(std::string_view path, const Places& places);

struct PathLists {
    std::vector<std::string> added;
    std::vector<std::string> changed;
    std::vector<std::string> removed;

    /// A move counts as a removal and an addition, and a name that was replaced as changed.
    static PathLists of(const std::vector<Change>& changes);
    [[nodiscard]] bool empty() const { return added.empty() && changed.empty() && removed.empty(); }
    /// "2 added, 1 removed".
    [[nodiscard]] std::string counts() const;
    /// A line for each path, and one for each generated folder.
    [[nodiscard]] std::string lines(const Places& places) const;
};

/// The first line of a command, cut short.
std::string title_of(const Step& step);

} // namespace cordon::undo
