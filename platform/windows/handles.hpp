#pragma once

#include "cordon/error.hpp"
#include "cordon/native_path.hpp"

#include <winsock2.h>

#include <windows.h>

#include <filesystem>
#include <memory>

namespace cordon::windows {

struct CloseHandleOf {
    void operator()(HANDLE handle) const { ::CloseHandle(handle); }
};
struct LocalFreeOf {
    void operator()(void* memory) const { ::LocalFree(memory); }
};

using Handle = std::unique_ptr<void, CloseHandleOf>;
using LocalMemory = std::unique_ptr<void, LocalFreeOf>;

/// Empty for either of the two values by which Windows says that there is no handle.
inline Handle owned(HANDLE handle) {
    return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);
}

inline std::wstring wide(std::string_view text) {
    return std::filesystem::path(std::u8string(text.begin(), text.end())).wstring();
}
inline std::wstring wide_path(std::string_view path) { return wide(to_windows_path(path)); }

inline std::string narrow(std::wstring_view text) {
    const std::u8string bytes = std::filesystem::path(text).u8string();
    return {bytes.begin(), bytes.end()};
}

inline Error failure(const std::string& doing, DWORD code = ::GetLastError()) {
    return Error("cannot " + doing + ": " + std::system_category().message(static_cast<int>(code)));
}

/// "cannot `doing` `path`: why", from the last error.
inline Error failure(std::string_view doing, std::string_view path) {
    const DWORD code = ::GetLastError();
    return failure(std::string(doing) + " " + ticked(to_windows_path(path)), code);
}

} // namespace cordon::windows
