#pragma once

#include "cordon/error.hpp"
#include "cordon/native_path.hpp"

#include <winsock2.h>

#include <windows.h>

#include <filesystem>

namespace cordon::os {

using Handle = std::shared_ptr<void>;

inline Handle owned(HANDLE handle) {
    return handle == INVALID_HANDLE_VALUE || handle == nullptr ? nullptr
                                                               : Handle(handle, ::CloseHandle);
}

inline std::wstring wide(std::string_view text) {
    return std::filesystem::path(std::u8string(text.begin(), text.end())).wstring();
}
inline std::wstring wide_path(std::string_view path) { return wide(to_windows_path(path)); }

inline std::string narrow(std::wstring_view text) {
    const std::u8string bytes = std::filesystem::path(text).u8string();
    return {bytes.begin(), bytes.end()};
}

/// "cannot `doing` `path`: why", from the last error.
inline Error failure(std::string_view doing, std::string_view path) {
    const std::string why = std::system_category().message(static_cast<int>(::GetLastError()));
    return Error("cannot " + std::string(doing) + " " + ticked(to_windows_path(path)) + ": " + why);
}

} // namespace cordon::os
