#include "linux/warden/files/private_copy.hpp"

#include "platform/linux/undo/content.hpp"

#include <cstdio>

namespace cordon::sandbox {
namespace {

/// Lets its owner add a name to a read-only folder, and afterwards leaves no sign of the change.
class BorrowedFolder {
public:
    explicit BorrowedFolder(const Fd& folder) : path_(path_through(folder)) {
        or_fail(::fstat(folder.get(), &before_));
        if (is_read_only()) ::chmod(path_.c_str(), before_.st_mode | S_IWUSR);
    }
    BorrowedFolder(const BorrowedFolder&) = delete;
    BorrowedFolder& operator=(const BorrowedFolder&) = delete;
    ~BorrowedFolder() {
        if (is_read_only()) ::chmod(path_.c_str(), before_.st_mode);
        const std::array times{before_.st_atim, before_.st_mtim};
        ::utimensat(AT_FDCWD, path_.c_str(), times.data(), 0);
    }

private:
    [[nodiscard]] bool is_read_only() const { return (before_.st_mode & S_IWUSR) == 0; }

    std::string path_;
    struct stat before_{};
};

/// A name beside the original, which is removed unless the copy has been moved off it.
struct DraftName {
    explicit DraftName(const Place& place)
        : folder(place.folder.get()), text(".cordon-copy-" + std::to_string(place.status->st_ino)) {
        ::unlinkat(folder, text.c_str(), 0);
    }
    DraftName(const DraftName&) = delete;
    DraftName& operator=(const DraftName&) = delete;
    ~DraftName() { ::unlinkat(folder, text.c_str(), 0); }

    const int folder;
    const std::string text;
};

void fill(const Fd& copy, const Fd& original) {
    struct stat status{};
    or_fail(::fstat(original.get(), &status));
    // This shares the blocks, where the file system can.
    constexpr std::size_t step = std::size_t{1} << 30U;
    while (or_fail(::copy_file_range(original.get(), nullptr, copy.get(), nullptr, step, 0)) > 0) {
    }
    undo::copy_attributes(original, copy);
    const bool has_same_owners = ::fchown(copy.get(), status.st_uid, status.st_gid) == 0;
    or_fail(::fchmod(copy.get(), status.st_mode & (has_same_owners ? 07777 : 0777)));
    const std::array times{status.st_atim, status.st_mtim};
    or_fail(::futimens(copy.get(), times.data()));
}

} // namespace

void replace_with_copy(const Place& place) {
    const int folder = place.folder.get();
    const Fd original(or_fail(
        ::openat(folder, place.name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)));
    const BorrowedFolder borrowed(place.folder);
    const DraftName draft(place);
    // It has no name until it is whole, so that a kill leaves nothing behind. Not every file system
    // has such files.
    if (const Fd unnamed{::openat(folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600)}) {
        fill(unnamed, original);
        or_fail(::linkat(AT_FDCWD, path_through(unnamed).c_str(), folder, draft.text.c_str(),
                         AT_SYMLINK_FOLLOW));
    } else {
        const int how = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
        fill(Fd(or_fail(::openat(folder, draft.text.c_str(), how, 0600))), original);
    }
    or_fail(::renameat(folder, draft.text.c_str(), folder, place.name.c_str()));
}

} // namespace cordon::sandbox
