#pragma once

#include "cordon/text.hpp"

/// Absolute paths as text, with `/` between names. Nothing here looks at a disk.
namespace cordon {

/// Whether `path` is `folder` or lies beneath it.
inline bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) &&
           (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

inline bool is_within_any(std::string_view path, const std::vector<std::string>& folders) {
    return std::ranges::any_of(folders,
                               [&](const std::string& folder) { return is_within(path, folder); });
}

inline std::string join_path(std::string_view folder, std::string_view name) {
    std::string path;
    path.reserve(folder.size() + 1 + name.size());
    path = folder;
    if (!name.empty() && !path.ends_with('/')) path += '/';
    return path += name;
}

inline std::string_view parent_of(std::string_view path) {
    return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

inline std::string_view last_name_of(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

/// What follows `folder` in a `path` that is within it.
inline std::string_view relative_to(std::string_view path, std::string_view folder) {
    return path.substr(std::min(path.size(), folder.size() + (folder == "/" ? 0 : 1)));
}

/// `path`, made absolute from `base`, without `.`, `..` or empty names.
inline std::string normal_path(std::string_view path, std::string_view base = "/") {
    std::string normal(path.starts_with('/') ? "/" : base);
    for (const std::string_view name : split(path, "/")) {
        if (name == "..") {
            normal.resize(parent_of(normal).size());
        } else if (name != ".") {
            (normal += normal.ends_with('/') ? "" : "/") += name;
        }
    }
    return normal;
}

} // namespace cordon
