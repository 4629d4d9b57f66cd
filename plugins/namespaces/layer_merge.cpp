#include "namespaces/layer_merge.hpp"

#include "cordon/path.hpp"
#include "platform/posix/folder.hpp"
#include "platform/posix/remove_tree.hpp"

#include <sys/xattr.h>

namespace cordon::sandbox {
namespace {

/// A folder with this mark hides its namesakes in the layers beneath.
constexpr const char* opaque_mark = "user.overlay.opaque";

bool is_opaque(const std::string& folder) {
    char value = 0;
    return ::lgetxattr(folder.c_str(), opaque_mark, &value, 1) == 1 && value == 'y';
}

bool replace(const std::string& newer, const std::string& older) {
    if (::rename(newer.c_str(), older.c_str()) == 0) return true;
    posix::remove_tree(older);
    return ::rename(newer.c_str(), older.c_str()) == 0;
}

bool merge_folder(const std::string& newer, const std::string& older) {
    struct stat status{};
    // A closed folder can be neither listed, marked nor moved.
    if (::lstat(newer.c_str(), &status) != 0 ||
        ::chmod(newer.c_str(), status.st_mode | S_IRWXU) != 0)
        return false;
    const mode_t beneath = posix::type_of(older);
    bool is_merged = false;
    if (beneath == S_IFDIR && !is_opaque(newer)) {
        is_merged = ::chmod(older.c_str(), S_IRWXU) == 0 && merge_layer(newer, older);
    } else {
        // Whatever else was beneath it hid the host's folder, and that must stay hidden.
        is_merged = (beneath == 0 || ::lsetxattr(newer.c_str(), opaque_mark, "y", 1, 0) == 0) &&
                    replace(newer, older);
    }
    const std::string& shown = is_merged ? older : newer;
    ::utimensat(AT_FDCWD, shown.c_str(), std::array{status.st_atim, status.st_mtim}.data(), 0);
    ::chmod(shown.c_str(), status.st_mode & 07777);
    if (is_merged) ::rmdir(newer.c_str());
    return is_merged;
}

} // namespace

bool merge_layer(const std::string& newer, const std::string& older) {
    const auto entries = posix::list_folder(newer);
    return entries && std::ranges::all_of(*entries, [&](const posix::FolderEntry& entry) {
               const std::string from = join_path(newer, entry.name);
               const std::string to = join_path(older, entry.name);
               // A removal is marked by a device file, which moves like any other.
               return entry.type == DT_DIR ? merge_folder(from, to) : replace(from, to);
           });
}

} // namespace cordon::sandbox
