#pragma once

#include "cordon/path.hpp"

/// Other systems' spellings of a path, to and from Cordon's, where `C:\a` is `/C:/a` and
/// `\\server\share` is `/UNC/server/share`. Both systems also ignore letter case: see BoundPolicy.
namespace cordon {

/// A relative path stays relative.
inline std::string from_windows_path(std::string_view native) {
    std::string path(native);
    std::ranges::replace(path, '\\', '/');
    if (path.starts_with("//?/")) path.erase(0, path.starts_with("//?/UNC/") ? 3 : 4);
    if (path.starts_with("//")) return "/UNC" + path.substr(1);
    if (path.size() < 2 || !is_letter(path[0]) || path[1] != ':') return path;
    path[0] = static_cast<char>(path[0] & ~0x20);
    return "/" + path;
}

/// A path with no drive is left to mean the current one.
inline std::string to_windows_path(std::string_view path) {
    std::string native(path);
    if (native.starts_with("/UNC/")) {
        native.replace(0, 4, "/");
    } else if (native.size() >= 3 && native[0] == '/' && is_letter(native[1]) && native[2] == ':') {
        native.erase(0, 1);
        if (native.size() == 2) native += '/';
    }
    std::ranges::replace(native, '/', '\\');
    return native;
}

/// Every spelling by which macOS may report `path`. A rule for another one would never match.
inline std::vector<std::string> macos_spellings(const std::string& path) {
    constexpr std::string_view data_volume = "/System/Volumes/Data";
    std::string plain =
        is_within(path, data_volume) ? "/" + std::string(relative_to(path, data_volume)) : path;
    if (is_within_any(plain, {"/tmp", "/var", "/etc"})) plain.insert(0, "/private");
    std::vector<std::string> spellings{plain};
    if (is_within_any(plain, {"/Users", "/private", "/home", "/opt", "/Applications", "/Library",
                              "/Volumes", "/usr/local"})) {
        spellings.push_back(std::string(data_volume) + plain);
    }
    if (std::ranges::count(spellings, path) == 0) spellings.push_back(path);
    return spellings;
}

} // namespace cordon
