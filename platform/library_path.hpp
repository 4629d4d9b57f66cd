#pragma once

#include "cordon/native_path.hpp"

#include <filesystem>

namespace cordon {

/// `path` for the standard library, which on Windows would not take plain text as UTF-8.
inline std::filesystem::path library_path(const std::string& path) {
#ifdef _WIN32
    const std::string native = to_windows_path(path);
#else
    const std::string& native = path;
#endif
    return std::u8string(native.begin(), native.end());
}

/// Whether `path` exists, with no link on the way to it.
inline bool exists_without_links(const std::string& path) {
    std::error_code error;
    const std::filesystem::path place = library_path(path);
    return std::filesystem::canonical(place, error) == place && !error;
}

} // namespace cordon
