#include "os/process.hpp"

#include "cordon/quoting.hpp"
#include "platform/windows/handles.hpp"

namespace cordon::os {

using namespace windows;

namespace {

/// The end that the child gets is the one that can be inherited.
std::pair<Handle, Handle> make_pipe(bool child_reads) {
    HANDLE exit = nullptr;
    HANDLE entry = nullptr;
    if (!::CreatePipe(&exit, &entry, nullptr, 1 << 16)) throw failure("make", "a pipe");
    ::SetHandleInformation(child_reads ? exit : entry, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return {owned(exit), owned(entry)};
}

} // namespace

Captured capture(const std::vector<std::string>& argv, const Environment& environment,
                 const std::string& folder, std::string_view input, bool quiet,
                 const std::function<bool()>& is_moot) {
    auto [child_input, our_input] = make_pipe(true);
    auto [our_output, child_output] = make_pipe(false);
    std::vector<std::string> words = argv;
    words.at(0) = to_native(words[0]);
    std::wstring line = wide(windows_command_line(words));
    std::wstring variables;
    for (const auto& [name, value] : environment)
        (variables += wide((name + "=").append(value))) += L'\0';
    STARTUPINFOW startup{};
    startup.cb = sizeof startup;
    startup.dwFlags = STARTF_USESTDHANDLES;
    startup.hStdInput = child_input.get();
    startup.hStdOutput = child_output.get();
    startup.hStdError = quiet ? nullptr : ::GetStdHandle(STD_ERROR_HANDLE);
    PROCESS_INFORMATION created{};
    if (!::CreateProcessW(wide(words[0]).c_str(), line.data(), nullptr, nullptr, TRUE,
                          CREATE_UNICODE_ENVIRONMENT, variables.data(),
                          wide_path(folder == "/" ? system_paths()[0] : folder).c_str(), &startup,
                          &created)) {
        throw failure("start", argv[0]);
    }
    const std::array handles{owned(created.hProcess), owned(created.hThread)};
    child_input.reset();
    child_output.reset();
    DWORD count = 0;
    ::WriteFile(our_input.get(), input.data(), static_cast<DWORD>(input.size()), &count, nullptr);
    our_input = nullptr;
    // An answer is short, so it fits in the pipe until the helper has ended.
    while (is_moot && ::WaitForSingleObject(created.hProcess, 50) == WAIT_TIMEOUT) {
        if (is_moot()) ::TerminateProcess(created.hProcess, 1);
    }
    Captured result;
    for (std::array<char, 4096> chunk{};
         ::ReadFile(our_output.get(), chunk.data(), chunk.size(), &count, nullptr);)
        result.output.append(chunk.data(), count);
    ::WaitForSingleObject(created.hProcess, INFINITE);
    ::GetExitCodeProcess(created.hProcess, &count);
    result.status = static_cast<int>(count);
    return result;
}

void become(const std::vector<std::string>& argv) {
    throw Error("Cordon cannot stand in for " + ticked(argv.at(0)) + " on Windows");
}

std::vector<std::string> shell_command(const std::string& line) {
    return {to_native(system_paths()[0] + "/System32/cmd.exe"), "/d", "/s", "/c", line};
}

void release_streams() {}

} // namespace cordon::os
