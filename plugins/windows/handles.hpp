#pragma once

#include "cordon/error.hpp"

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

inline std::wstring wide(const std::string& text) {
    return std::filesystem::path(std::u8string(text.begin(), text.end())).wstring();
}

inline Error failure(const std::string& doing, DWORD code = ::GetLastError()) {
    return Error("cannot " + doing + ": " + std::system_category().message(static_cast<int>(code)));
}

} // namespace cordon::windows
