#pragma once

#include "platform/posix/fd.hpp"

#include <dirent.h>
#include <sys/stat.h>

#include <climits>
#include <memory>
#include <vector>

namespace cordon::posix {

struct FolderEntry {
    std::string name;
    unsigned char type; ///< DT_DIR, DT_LNK and so on; never DT_UNKNOWN for an entry that exists.
    ino_t inode;
};

/// Unset if the folder cannot be listed.
inline std::optional<std::vector<FolderEntry>> list_folder(const std::string& path) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
    if (!folder) return std::nullopt;
    std::vector<FolderEntry> entries;
    while (const dirent* entry = ::readdir(folder.get())) {
        FolderEntry found{entry->d_name, entry->d_type, entry->d_ino};
        if (found.name == "." || found.name == "..") continue;
        struct stat status{};
        if (found.type == DT_UNKNOWN &&
            ::fstatat(::dirfd(folder.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            found.type = static_cast<unsigned char>(IFTODT(status.st_mode));
        }
        entries.push_back(std::move(found));
    }
    return entries;
}

/// No entries if the folder cannot be listed.
inline std::vector<FolderEntry> entries_of(const std::string& path) {
    return list_folder(path).value_or(std::vector<FolderEntry>{});
}

/// The S_IFMT bits of `path` itself, or zero if it cannot be seen.
inline mode_t type_of(const std::string& path) {
    struct stat status{};
    return ::lstat(path.c_str(), &status) == 0 ? status.st_mode & S_IFMT : 0;
}

/// Call when type_of has given zero. A closed folder or a very long path may only hide the file.
inline bool is_known_absent(const std::string& path) {
    return errno != EACCES && (errno != ENAMETOOLONG || path.size() < PATH_MAX);
}

} // namespace cordon::posix
