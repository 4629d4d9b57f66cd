#include "linux/warden/git/earlier_files.hpp"

#include "linux/warden/git/repository_guards.hpp"
#include "platform/linux/undo/content.hpp"
#include "platform/posix/folder.hpp"

#include <sys/mman.h>
#include <sys/sendfile.h>

namespace cordon::sandbox {
namespace {

bool send_bytes(const Fd& from, off_t offset, off_t size, const Fd& to) {
    for (const off_t end = offset + size; offset < end;) {
        if (::sendfile(to.get(), from.get(), &offset, static_cast<std::size_t>(end - offset)) <= 0)
            return false;
    }
    return true;
}

} // namespace

bool EarlierFiles::File::copy_to(const Fd& file) const {
    return content && send_bytes(*content, offset, status.st_size, file);
}

/// Another git may have come to rely on an object that this one stored, so objects stay, unless
/// their whole repository is this command's making.
bool EarlierFiles::is_shared_object(const AbsolutePath& path) const {
    const std::string& text = path.text();
    const std::size_t end = text.rfind("/objects/");
    if (end == std::string::npos) return false;
    const AbsolutePath parent(text.substr(0, end));
    const auto kept = files_.find(parent / "objects");
    const bool is_new = kept != files_.end() && kept->second.type() == 0;
    return !is_new && RepositoryGuards::is_bare(parent);
}

void EarlierFiles::set_aside(File& file, const Fd& original) {
    if (!copies_) copies_ = std::make_shared<Fd>(::memfd_create("earlier", MFD_CLOEXEC));
    file.offset = ::lseek(copies_->get(), 0, SEEK_END);
    file.content = send_bytes(original, 0, file.status.st_size, *copies_) ? copies_ : nullptr;
}

void EarlierFiles::keep(const Place& place) {
    if (!place.folder || files_.contains(place.path) || is_shared_object(place.path)) return;
    File& file = files_[place.path];
    if (place.status) file.status = *place.status;
    if (place.is(S_IFLNK))
        file.link_text = posix::read_link(place.name, place.folder.get()).value_or("");
    if (!place.is(S_IFREG)) return;
    Fd original = undo::open_to_read(place.folder.get(), place.name);
    // Holding a file open costs no memory, but there are too few descriptors to hold them all.
    constexpr off_t largest_copied = 64 << 10;
    if (file.status.st_size <= largest_copied) return set_aside(file, original);
    file.content = std::make_shared<Fd>(std::move(original));
}

void EarlierFiles::keep_before_overwriting(const Place& place) {
    keep(place);
    const auto kept = files_.find(place.path);
    if (kept == files_.end()) return;
    if (const auto held = kept->second.content; held && held != copies_)
        set_aside(kept->second, *held);
}

void EarlierFiles::keep_before_move(const Place& from, const Place& to) {
    // It can still be changed in place, under its new name.
    keep_before_overwriting(from);
    keep(to);
    if (!from.is(S_IFDIR)) return;
    for (const posix::FolderEntry& entry : posix::entries_of(from.path)) {
        Place inner{.path = from.path / entry.name};
        settle(inner);
        keep_before_move(inner, {.path = to.path / entry.name, .folder = to.folder.copy()});
    }
}

} // namespace cordon::sandbox
