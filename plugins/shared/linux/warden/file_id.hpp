#pragma once

#include <sys/stat.h>

#include <compare>

namespace cordon::sandbox {

struct FileId {
    dev_t device = 0;
    ino_t inode = 0;

    static FileId of(const struct stat& status) { return {status.st_dev, status.st_ino}; }
    static FileId of(int fd) {
        struct stat status{};
        ::fstat(fd, &status);
        return of(status);
    }

    auto operator<=>(const FileId&) const = default;
};

} // namespace cordon::sandbox
