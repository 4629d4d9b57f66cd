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
    return !new_object_folders_.contains(parent / "objects") && RepositoryGuards::is_bare(parent);
}

void EarlierFiles::set_aside(File& file, const Fd& original) {
    if (!copies_) copies_ = std::make_shared<Fd>(::memfd_create("earlier", MFD_CLOEXEC));
    file.offset = ::lseek(copies_->get(), 0, SEEK_END);
    file.content = send_bytes(original, 0, file.status.st_size, *copies_) ? copies_ : nullptr;
}

void EarlierFiles::keep(const Place& place) {
    if (!place.folder || is_shared_object(place.path)) return;
    if (!place.status && place.name == "objects") new_object_folders_.insert(place.path);
    if (!place.path.text().contains("/.git/")) in_hand_[thread_] = place.path;
    const auto [kept, is_new] = files().try_emplace(place.path);
    File& file = kept->second;
    file.left.reset();
    if (!is_new) return;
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
    const auto kept = files().find(place.path);
    if (kept == files().end()) return;
    if (const auto held = kept->second.content; held && held != copies_)
        set_aside(kept->second, *held);
}

void EarlierFiles::keep_before_removal(const Place& place) {
    keep(place);
    // Another git may take the same lock next, and that is not this one's to remove.
    const auto kept = files().find(place.path);
    if (kept != files().end() && kept->second.type() == 0 && place.name.ends_with(".lock"))
        files().erase(kept);
}

void EarlierFiles::keep_before_move(const Place& from, const Place& to) {
    const auto kept = files().find(from.path);
    const bool is_gits_draft =
        !from.is(S_IFDIR) &&
        (is_shared_object(from.path) || (kept != files().end() && kept->second.type() == 0));
    if (is_gits_draft) keep_before_removal(from);
    if (is_gits_draft || to.status) keep(to);
    if (is_gits_draft || is_shared_object(to.path)) return;
    stretches_.back().move = {from.path, to.path};
    stretches_.emplace_back();
}

void EarlierFiles::note_next_change(pid_t thread) {
    thread_ = thread;
    const auto last = in_hand_.extract(thread);
    const auto kept = last ? files().find(last.mapped()) : files().end();
    if (kept != files().end()) kept->second.left = undo::FileState::at(AT_FDCWD, kept->first);
}

} // namespace cordon::sandbox
