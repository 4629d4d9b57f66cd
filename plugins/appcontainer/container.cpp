#include "appcontainer/container.hpp"

#include "platform/library_path.hpp"

#include <aclapi.h>

#include <random>

namespace cordon::windows {
namespace {

namespace fs = std::filesystem;

/// Looked up at run time, so that a system without them gets a message and not a crash.
template <class Function>
Function* from_userenv(const char* name) {
    const FARPROC address = ::GetProcAddress(
        ::LoadLibraryExW(L"userenv.dll", nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32), name);
    if (address == nullptr)
        throw Error(std::string("cannot make an AppContainer: this system has no ") + name,
                    "use Windows 10 or later");
    return reinterpret_cast<Function*>(reinterpret_cast<void*>(address));
}

struct ProfileCalls {
    using Create = HRESULT WINAPI(PCWSTR, PCWSTR, PCWSTR, PSID_AND_ATTRIBUTES, DWORD, PSID*);
    using Derive = HRESULT WINAPI(PCWSTR, PSID*);
    using Delete = HRESULT WINAPI(PCWSTR);

    Create* create = from_userenv<Create>("CreateAppContainerProfile");
    Derive* derive = from_userenv<Derive>("DeriveAppContainerSidFromAppContainerName");
    Delete* remove = from_userenv<Delete>("DeleteAppContainerProfile");
};

/// Editing an ACL is a read and a write, which two runs must not interleave.
class EditLock {
public:
    EditLock() : mutex_(::CreateMutexW(nullptr, FALSE, L"Local\\cordon-acl")) {
        ::WaitForSingleObject(mutex_.get(), INFINITE);
    }
    EditLock(const EditLock&) = delete;
    EditLock& operator=(const EditLock&) = delete;
    ~EditLock() { ::ReleaseMutex(mutex_.get()); }

private:
    Handle mutex_;
};

/// Touches only the entries for `sid`. Returns a Windows error code.
DWORD edit_acl(std::wstring path, PSID sid, ACCESS_MODE mode, DWORD rights) {
    const EditLock lock;
    PACL old_list = nullptr;
    PSECURITY_DESCRIPTOR descriptor = nullptr;
    if (const DWORD error =
            ::GetNamedSecurityInfoW(path.c_str(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION,
                                    nullptr, nullptr, &old_list, nullptr, &descriptor))
        return error;
    const LocalMemory old_owner(descriptor);
    EXPLICIT_ACCESSW entry{rights, mode, SUB_CONTAINERS_AND_OBJECTS_INHERIT, {}};
    ::BuildTrusteeWithSidW(&entry.Trustee, sid);
    PACL new_list = nullptr;
    if (const DWORD error = ::SetEntriesInAclW(1, &entry, old_list, &new_list)) return error;
    const LocalMemory new_owner(new_list);
    return ::SetNamedSecurityInfoW(path.data(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr,
                                   nullptr, new_list, nullptr);
}

Handle open_alone(const fs::path& path, DWORD disposition) {
    HANDLE file = ::CreateFileW(path.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, disposition,
                                FILE_FLAG_WRITE_THROUGH, nullptr);
    return Handle(file == INVALID_HANDLE_VALUE ? nullptr : file);
}

/// A journal is named after its profile and lists one path a line. A path that is gone needs no
/// undoing.
void undo(const fs::path& journal_path, Handle journal) {
    const ProfileCalls calls;
    const std::wstring name = journal_path.stem().wstring();
    std::string text(::GetFileSize(journal.get(), nullptr), '\0');
    DWORD size = 0;
    PSID sid = nullptr;
    ::SetFilePointer(journal.get(), 0, nullptr, FILE_BEGIN);
    if (!::ReadFile(journal.get(), text.data(), static_cast<DWORD>(text.size()), &size, nullptr) ||
        FAILED(calls.derive(name.c_str(), &sid)))
        return;
    const std::shared_ptr<void> owner(sid, ::FreeSid);
    text.resize(text.rfind('\n') + 1); // A line that was cut short was never acted on.
    for (const std::string_view path : split(text, "\n"))
        edit_acl(wide(std::string(path)), sid, REVOKE_ACCESS, 0);
    calls.remove(name.c_str());
    journal.reset();
    ::DeleteFileW(journal_path.c_str());
}

} // namespace

void Container::require_support() { [[maybe_unused]] const ProfileCalls calls; }

Container::Container(const std::string& state_dir) {
    const ProfileCalls calls;
    const fs::path folder = library_path(state_dir);
    for (const auto& entry : fs::directory_iterator(folder)) {
        if (entry.path().extension() != ".journal") continue;
        if (Handle abandoned = open_alone(entry.path(), OPEN_EXISTING))
            undo(entry.path(), std::move(abandoned));
    }
    // Runs that shared a name would share a SID, and revoke each other's grants.
    name_ = L"cordon-" + std::to_wstring(::GetCurrentProcessId()) + L"-" +
            std::to_wstring(std::random_device()());
    journal_path_ = folder / (name_ + L".journal");
    journal_ = open_alone(journal_path_, CREATE_NEW);
    if (!journal_) throw failure("start the journal of grants");
    PSID sid = nullptr;
    const HRESULT result =
        calls.create(name_.c_str(), L"Cordon", L"One confined command", nullptr, 0, &sid);
    if (FAILED(result)) throw failure("make an AppContainer", static_cast<DWORD>(result));
    sid_.reset(sid, ::FreeSid);
}

Container::~Container() { undo(journal_path_, std::move(journal_)); }

void Container::grant(const std::string& path, plugin::TreeAccess access) {
    const std::string line = to_windows_path(path) + "\n";
    DWORD written = 0;
    if (!::WriteFile(journal_.get(), line.data(), static_cast<DWORD>(line.size()), &written,
                     nullptr))
        throw failure("write the journal of grants");
    // Never WRITE_DAC or FILE_DELETE_CHILD.
    const bool writes = access == plugin::TreeAccess::write;
    const DWORD rights =
        FILE_GENERIC_READ | FILE_GENERIC_EXECUTE | (writes ? FILE_GENERIC_WRITE | DELETE : 0);
    const DWORD error = edit_acl(wide(to_windows_path(path)), sid(), GRANT_ACCESS, rights);
    // The system's own folders cannot be edited, and every AppContainer can read them already.
    if (error != ERROR_SUCCESS && (writes || error != ERROR_ACCESS_DENIED))
        throw failure("grant " + ticked(to_windows_path(path)), error);
}

} // namespace cordon::windows
