#include "os/terminal.hpp"

#include "platform/windows/handles.hpp"

namespace cordon::os {

using namespace windows;

bool has_person_at_terminal() {
    DWORD mode = 0;
    return ::GetConsoleMode(::GetStdHandle(STD_INPUT_HANDLE), &mode) &&
           ::GetConsoleMode(::GetStdHandle(STD_ERROR_HANDLE), &mode);
}

/// No backend here can hold a command still, so a question never comes while one runs.
std::optional<std::string> ask_at_terminal(const std::string& question,
                                           const std::function<bool()>& /*keep_waiting*/) {
    HANDLE input = ::GetStdHandle(STD_INPUT_HANDLE);
    const std::wstring text = wide("\n" + question);
    std::array<wchar_t, 256> line{};
    DWORD count = 0;
    ::FlushConsoleInputBuffer(input);
    ::WriteConsoleW(::GetStdHandle(STD_ERROR_HANDLE), text.data(), static_cast<DWORD>(text.size()),
                    &count, nullptr);
    if (!::ReadConsoleW(input, line.data(), line.size(), &count, nullptr) || count == 0)
        return std::nullopt;
    return std::string(trim(narrow({line.data(), count})));
}

} // namespace cordon::os
