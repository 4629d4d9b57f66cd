#include "os/system.hpp"

#include "platform/windows/handles.hpp"

#include <ws2tcpip.h>

#include <bcrypt.h>
#include <fcntl.h>
#include <io.h>
#include <iphlpapi.h>
#include <shellapi.h>
#include <shlobj.h>

#include <cstring>

namespace cordon::os {

using namespace windows;

namespace {

/// From the system, not from variables, which the caller could change.
std::string known_folder(int id) {
    std::array<wchar_t, MAX_PATH> path{};
    if (FAILED(::SHGetFolderPathW(nullptr, id, nullptr, SHGFP_TYPE_CURRENT, path.data())))
        throw Error("cannot find one of the system's folders");
    return from_native(narrow(path.data()));
}

} // namespace

System current_system() { return System::windows; }
bool is_inside_cordon() { return false; }
std::string account_home() { return known_folder(CSIDL_PROFILE); }
std::string home_of(const std::string& /*user*/) { return ""; }
std::string organisation_folder() { return known_folder(CSIDL_PROGRAM_FILES) + "/Cordon/policy"; }
std::string runtime_folder() { return known_folder(CSIDL_LOCAL_APPDATA) + "/Temp/cordon"; }
std::string user_number() { return {}; }
std::string hosts_file() { return known_folder(CSIDL_SYSTEM) + "/drivers/etc/hosts"; }
std::string current_folder() {
    return normal_path(from_native(narrow(std::filesystem::current_path().wstring())));
}
std::string from_native(std::string_view path) { return from_windows_path(path); }
std::string to_native(std::string_view path) { return to_windows_path(path); }
void raise_descriptor_limit() {}

const std::vector<std::string>& system_paths() {
    static const std::vector<std::string> paths{known_folder(CSIDL_WINDOWS),
                                                known_folder(CSIDL_PROGRAM_FILES),
                                                known_folder(CSIDL_PROGRAM_FILESX86)};
    return paths;
}

const std::vector<std::string>& certificate_bundles() {
    static const std::vector<std::string> paths{known_folder(CSIDL_PROGRAM_FILES) +
                                                "/Git/mingw64/etc/ssl/certs/ca-bundle.crt"};
    return paths;
}

std::string own_program() {
    std::wstring path(32768, L'\0');
    path.resize(::GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
    return from_native(narrow(path));
}

std::vector<std::string> prepare_process(int /*argc*/, char** /*argv*/) {
    for (const int stream : {0, 1, 2}) ::_setmode(stream, _O_BINARY);
    int count = 0;
    const std::shared_ptr<LPWSTR[]> words(::CommandLineToArgvW(::GetCommandLineW(), &count),
                                          ::LocalFree);
    std::vector<std::string> arguments;
    for (int i = 1; i < count; ++i) arguments.push_back(narrow(words[i]));
    return arguments;
}

Environment environment() {
    const std::shared_ptr<wchar_t> block(::GetEnvironmentStringsW(), ::FreeEnvironmentStringsW);
    Environment variables;
    for (const wchar_t* entry = block.get(); *entry != L'\0'; entry += std::wcslen(entry) + 1) {
        std::string text = narrow(entry);
        const auto equals = text.find('=');
        if (equals == 0 || equals == std::string::npos) continue;
        // Names ignore case here, so rules are written against the upper-case form.
        std::transform(text.begin(), text.begin() + static_cast<std::ptrdiff_t>(equals),
                       text.begin(),
                       [](char c) { return is_letter(c) ? static_cast<char>(c & ~0x20) : c; });
        variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return variables;
}

std::vector<std::string> split_path_list(std::string_view list) {
    std::vector<std::string> folders;
    std::ranges::transform(split(list, ";"), std::back_inserter(folders), from_native);
    return folders;
}

std::string join_path_list(const std::vector<std::string>& folders) {
    std::vector<std::string> native;
    std::ranges::transform(folders, std::back_inserter(native), to_native);
    return join(native, ";");
}

std::vector<Address> own_addresses() {
    PMIB_UNICASTIPADDRESS_TABLE table = nullptr;
    if (::GetUnicastIpAddressTable(AF_UNSPEC, &table) != NO_ERROR)
        throw Error("cannot list this machine's addresses");
    const std::shared_ptr<void> owner(table, ::FreeMibTable);
    std::vector<Address> addresses;
    for (const MIB_UNICASTIPADDRESS_ROW& row : std::span(&table->Table[0], table->NumEntries)) {
        Address& address = addresses.emplace_back(Address::v4(0, 0, 0, 0));
        if (row.Address.si_family == AF_INET)
            std::memcpy(&address.bytes[12], &row.Address.Ipv4.sin_addr, 4);
        if (row.Address.si_family == AF_INET6)
            std::memcpy(address.bytes.data(), &row.Address.Ipv6.sin6_addr, 16);
    }
    return addresses;
}

void fill_randomly(std::span<unsigned char, 64> bytes) {
    if (::BCryptGenRandom(nullptr, bytes.data(), bytes.size(), BCRYPT_USE_SYSTEM_PREFERRED_RNG) !=
        0)
        throw Error("cannot get random bytes");
}

} // namespace cordon::os
