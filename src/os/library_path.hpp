#pragma once

#include "os/system.hpp"

#include <filesystem>

namespace cordon::os {

/// `path` for the standard library, which on Windows would not take plain text as UTF-8.
inline std::filesystem::path library_path(const std::string& path) {
    const std::string native = to_native(path);
    return std::u8string(native.begin(), native.end());
}

} // namespace cordon::os
