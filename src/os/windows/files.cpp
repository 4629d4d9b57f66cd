#include "os/files.hpp"

#include "os/system.hpp"
#include "platform/windows/handles.hpp"

#include <aclapi.h>
#include <fcntl.h>
#include <io.h>

namespace cordon::os {

using namespace windows;

namespace {

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

HANDLE open_raw(const std::string& path, DWORD access, DWORD sharing, DWORD disposition) {
    return ::CreateFileW(wide_path(path).c_str(), access, sharing, nullptr, disposition,
                         FILE_FLAG_BACKUP_SEMANTICS, nullptr);
}

bool write_all(HANDLE file, std::string_view text) {
    DWORD written = 0;
    return ::WriteFile(file, text.data(), static_cast<DWORD>(text.size()), &written, nullptr) &&
           written == text.size();
}

std::FILE* as_stream(HANDLE file, const std::string& path, const char* mode) {
    if (file == INVALID_HANDLE_VALUE) throw failure("open", path);
    return ::_fdopen(::_open_osfhandle(reinterpret_cast<std::intptr_t>(file), _O_BINARY), mode);
}

/// SYSTEM, the administrators, or a service such as TrustedInstaller.
bool is_administrator(PSID sid) {
    const bool is_service = *::GetSidSubAuthorityCount(sid) > 0 &&
                            *::GetSidSubAuthority(sid, 0) == SECURITY_SERVICE_ID_BASE_RID;
    return ::IsWellKnownSid(sid, WinLocalSystemSid) ||
           ::IsWellKnownSid(sid, WinBuiltinAdministratorsSid) || is_service;
}

} // namespace

Kind kind_of(const std::string& path) {
    const DWORD attributes = ::GetFileAttributesW(wide_path(path).c_str());
    if (attributes == INVALID_FILE_ATTRIBUTES) return Kind::missing;
    if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && !link_text(path).empty())
        return Kind::link;
    return (attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? Kind::folder : Kind::file;
}

/// Where a link or junction ends up. Other reparse points lead to themselves.
std::string link_text(const std::string& path) {
    const Handle file = owned(open_raw(path, 0, share_all, OPEN_EXISTING));
    std::wstring target(32768, L'\0');
    target.resize(file ? ::GetFinalPathNameByHandleW(file.get(), target.data(),
                                                     static_cast<DWORD>(target.size()), 0)
                       : 0);
    const std::string resolved = from_native(narrow(target));
    return lowercase(resolved) == lowercase(path) ? "" : resolved;
}

// Rules ignore case everywhere here.
std::string stored_name(const AbsolutePath& path) { return std::string(path.name()); }
AbsolutePath as_rules_spell(const PathIndex& /*rules*/, Action /*action*/,
                            const AbsolutePath& path) {
    return path;
}

bool is_program(const std::string& path) {
    return kind_of(path) == Kind::file || kind_of(path) == Kind::link;
}
bool can_write(const std::string& path) {
    return owned(open_raw(path, FILE_ADD_FILE, share_all, OPEN_EXISTING)) != nullptr;
}

// A profile's folders are private, and no folder above one is open to all.
bool is_someone_elses(const std::string& /*path*/) { return false; }
bool may_be_planted(const std::string& /*path*/) { return false; }
void make_private_folder(const std::string& path) { make_folders(path); }

std::chrono::seconds age_of(const std::string& path) {
    std::error_code ignored;
    return std::chrono::duration_cast<std::chrono::seconds>(
        std::filesystem::file_time_type::clock::now() -
        std::filesystem::last_write_time(wide_path(path), ignored));
}

std::string read_file(const std::string& path, std::size_t limit) {
    const Handle file = owned(open_raw(path, GENERIC_READ, share_all, OPEN_EXISTING));
    LARGE_INTEGER size{};
    if (!file || !::GetFileSizeEx(file.get(), &size)) throw failure("read", path);
    if (static_cast<std::uint64_t>(size.QuadPart) > limit) throw too_large(path, limit);
    std::string text(size.LowPart, '\0');
    DWORD count = 0;
    if (!::ReadFile(file.get(), text.data(), size.LowPart, &count, nullptr))
        throw failure("read", path);
    return text.substr(0, count);
}

std::optional<std::string> read_if_present(const std::string& path) {
    const bool is_absent =
        kind_of(path) == Kind::missing &&
        (::GetLastError() == ERROR_FILE_NOT_FOUND || ::GetLastError() == ERROR_PATH_NOT_FOUND);
    return is_absent ? std::nullopt : std::optional(read_file(path));
}

bool create_file(const std::string& path, std::string_view text) {
    const Handle file = owned(open_raw(path, GENERIC_WRITE, 0, CREATE_NEW));
    if (!file && ::GetLastError() == ERROR_FILE_EXISTS) return false;
    if (!file || !write_all(file.get(), text)) throw failure("write", path);
    return true;
}

void replace_file(const std::string& path, std::string_view text) {
    const std::string real = kind_of(path) == Kind::link ? link_text(path) : path;
    const std::string draft = real + "." + random_text(8);
    create_file(draft, text);
    if (::MoveFileExW(wide_path(draft).c_str(), wide_path(real).c_str(),
                      MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
        return;
    const Error error = failure("replace", path);
    remove_tree(draft);
    throw Error(error);
}

namespace {

/// Whether a link stands at `path`, or between `folder` and it.
bool leads_through_link(const std::string& folder, std::string_view path) {
    std::string at = folder;
    return std::ranges::any_of(split(path, "/"), [&](std::string_view name) {
        return kind_of(at = join_path(at, name)) == Kind::link;
    });
}

} // namespace

std::string text_beneath(const std::string& folder, std::string_view path, std::size_t limit) {
    return leads_through_link(folder, path)
               ? ""
               : read_or_empty(join_path(folder, path)).substr(0, limit);
}

void copy_beneath(const std::string& /*folder*/, std::string_view path,
                  const std::string& /*source*/) {
    throw Error("Cordon cannot copy " + ticked(path) + " for an agent on Windows");
}

void link_beneath(const std::string& /*folder*/, std::string_view path,
                  const std::string& /*target*/) {
    throw Error("Cordon cannot make the link " + ticked(path) + " on Windows");
}

void put_beneath(const std::string& folder, std::string_view path,
                 const std::optional<std::string>& text) {
    const std::string whole = join_path(folder, path);
    if (leads_through_link(folder, path))
        throw Error(ticked(whole) + " lies behind a link", "remove the link");
    if (!text) return remove_tree(whole);
    make_folders(std::string(parent_of(whole)));
    replace_file(whole, *text);
}

void remove_tree(const std::string& path) {
    std::error_code ignored;
    std::filesystem::remove_all(wide_path(path), ignored);
}

void require_administrator_only(const std::string& path) {
    constexpr DWORD changes = FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_DELETE_CHILD | DELETE |
                              WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;
    PSID owner = nullptr;
    PACL list = nullptr;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    ::SetLastError(::GetNamedSecurityInfoW(wide_path(path).c_str(), SE_FILE_OBJECT,
                                           OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                                           &owner, nullptr, &list, nullptr, &descriptor));
    if (descriptor == nullptr) throw failure("inspect", path);
    const std::shared_ptr<void> memory(descriptor, ::LocalFree);
    bool is_safe = list != nullptr && is_administrator(owner);
    for (DWORD i = 0; is_safe && i < list->AceCount; ++i) {
        ACCESS_ALLOWED_ACE* entry = nullptr;
        is_safe = ::GetAce(list, i, reinterpret_cast<void**>(&entry)) &&
                  (entry->Header.AceType != ACCESS_ALLOWED_ACE_TYPE ||
                   (entry->Header.AceFlags & INHERIT_ONLY_ACE) != 0 ||
                   (entry->Mask & changes) == 0 || is_administrator(&entry->SidStart));
    }
    if (!is_safe)
        throw Error(ticked(to_native(path)) +
                    " must belong to the administrators and be writable by nobody else");
}

LineFile::LineFile(const std::string& path, Mode mode)
    : file_(as_stream(open_raw(path, mode == Mode::append ? FILE_APPEND_DATA : GENERIC_WRITE,
                               share_all, mode == Mode::append ? OPEN_ALWAYS : CREATE_ALWAYS),
                      path, "a"),
            std::fclose) {}

bool LineFile::write(const std::string& line) const {
    return write_all(reinterpret_cast<HANDLE>(::_get_osfhandle(::_fileno(file_.get()))),
                     line + "\n");
}

Claim::Claim(const std::string& folder)
    : file_(as_stream(open_raw(folder + "/.claim", GENERIC_READ, share_all, OPEN_ALWAYS), folder,
                      "r"),
            std::fclose) {}

bool Claim::is_claimed(const std::string& folder) {
    return !owned(open_raw(folder + "/.claim", GENERIC_READ, 0, OPEN_EXISTING)) &&
           ::GetLastError() == ERROR_SHARING_VIOLATION;
}

} // namespace cordon::os
