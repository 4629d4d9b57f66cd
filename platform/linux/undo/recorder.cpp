#include "platform/linux/undo/recorder.hpp"

#include "cordon/path.hpp"
#include "platform/linux/undo/content.hpp"
#include "platform/posix/folder.hpp"

#include <sys/file.h>
#include <sys/statvfs.h>

namespace cordon::undo {
namespace {

/// The kernel gives no lease on a file that any process has open, or mapped, for writing.
bool may_be_open_for_writing(const std::string& path, bool if_unknown = true) {
    const Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    return ::fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && (errno == EAGAIN || if_unknown);
}

bool release_reserve(const Fd& step) {
    return ::unlinkat(step.get(), join_path("../..", reserve_name).c_str(), 0) == 0;
}

template <class Visit>
void for_each_in(const Spot& folder, Visit visit) {
    if (!folder.state.is(S_IFDIR)) return;
    const Fd opened = open_to_read(folder.folder, folder.name);
    for (const auto& entry : posix::entries_of("/proc/self/fd/" + std::to_string(opened.get())))
        visit(Spot{opened.get(), entry.name, join_path(folder.path, entry.name),
                   FileState::at(opened.get(), entry.name)});
}

} // namespace

std::uint64_t spare_bytes_on(const Fd& folder) {
    struct statvfs disk{};
    if (::fstatvfs(folder.get(), &disk) != 0 || disk.f_blocks == 0) return UINT64_MAX;
    const std::uint64_t reserve =
        std::min<std::uint64_t>(disk.f_blocks * disk.f_frsize / 20, 1 << 30);
    const std::uint64_t free = disk.f_bavail * disk.f_frsize;
    return free - std::min(free, reserve);
}

Recorder::Recorder(Fd step, std::uint64_t most_bytes, Fd hosts_root)
    : step_(std::move(step)), hosts_root_(std::move(hosts_root)),
      journal_(::openat(step_.get(), journal_name, O_WRONLY | O_APPEND | O_CLOEXEC)),
      most_bytes_(most_bytes) {
    ::flock(journal_.get(), LOCK_EX); // It shows that the step is going on.
}

std::uint64_t Recorder::write(const Header& header, std::string_view path, std::string_view other) {
    const std::string bytes = bytes_of(header, path, other);
    const std::scoped_lock lock(mutex_);
    if (!append(bytes)) return UINT64_MAX;
    totals_.lost += header.kept == Kept::lost ? 1 : 0;
    return entries_++;
}

bool Recorder::append(std::string_view bytes) {
    if (is_closed_) return false;
    while (!posix::write_all(journal_.get(), bytes)) {
        is_closed_ = ::ftruncate(journal_.get(), static_cast<off_t>(journal_bytes_)) != 0;
        if (!is_closed_ && release_reserve(step_)) continue;
        has_gaps_ = true;
        return false;
    }
    journal_bytes_ += bytes.size();
    totals_.bytes += bytes.size();
    return true;
}

Recorder::Known::Has Recorder::known_of(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    const auto found = known_.find(path);
    return found == known_.end() ? Known::Has::nothing : found->second.has;
}

void Recorder::note(const std::string& path, Known::Has has) {
    const std::scoped_lock lock(mutex_);
    Known& known = known_[path];
    if (known.settled) write({Event::settled}, path);
    known.has = std::max(known.has, has);
    known.settled = {};
    unsettled_.insert(path);
}

void Recorder::enter_folder_of(const Spot& spot) {
    const std::string folder(parent_of(spot.path));
    const std::scoped_lock lock(mutex_);
    if (known_of(folder) == Known::Has::nothing)
        write({.event = Event::entered, .state = FileState::at(spot.folder, "")}, folder);
    note(folder, Known::Has::state);
}

long Recorder::attempt(const Change& change, const Numbers& written) {
    const long result = change();
    const int error = errno;
    for (std::size_t i = 0; result < 0 && i < written.size(); ++i)
        write({.event = Event::cancelled, .number = written[i]}, {});
    errno = error;
    return result;
}

long Recorder::create(const Spot& spot, const Change& change) {
    enter_folder_of(spot);
    const long result = attempt(change, {write({Event::created}, spot.path)});
    if (result >= 0) note(spot.path, Known::Has::made);
    return result;
}

long Recorder::link(const Spot& existing, const Spot& spot, const Change& change) {
    enter_folder_of(spot);
    const long result = attempt(change, {write({.event = Event::linked, .state = existing.state},
                                               spot.path, existing.path)});
    if (result >= 0) note(spot.path, known_of(existing.path));
    return result;
}

long Recorder::remove(const Spot& spot, const Change& change) {
    enter_folder_of(spot);
    const std::uint64_t entry = write_removal(spot);
    const long result = attempt(change, {entry});
    if (result >= 0) forget_tree(spot.path);
    return result;
}

long Recorder::move(const Spot& from, const Spot& to, bool exchanged, const Change& change) {
    // The kernel leaves two names of one file as they are.
    if (to.state && to.state.is_same_file(from.state)) return change();
    enter_folder_of(from);
    enter_folder_of(to);
    Numbers written;
    if (to.state && !exchanged) written.push_back(write_removal(to));
    if (exchanged) before_changing_metadata(to);
    written.push_back(
        write({.event = exchanged ? Event::exchanged : Event::moved, .state = from.state},
              from.path, to.path));
    const long result = attempt(change, written);
    if (result >= 0) move_known(from.path, to.path, exchanged);
    return result;
}

long Recorder::replace_tree(const Spot& leaving, const Spot& arriving, const Change& change) {
    enter_folder_of(leaving);
    Numbers written;
    std::vector<std::string> made;
    if (leaving.state) write_tree_removal(leaving, written);
    if (arriving.state) write_tree_creation(arriving, leaving.path, written, made);
    const long result = attempt(change, written);
    if (result < 0) return result;
    forget_tree(leaving.path);
    for (const std::string& path : made) note(path, Known::Has::made);
    return result;
}

void Recorder::write_tree_removal(const Spot& spot, Numbers& written) {
    for_each_in(spot, [&](const Spot& inner) { write_tree_removal(inner, written); });
    written.push_back(write_removal(spot));
}

void Recorder::write_tree_creation(const Spot& spot, const std::string& path, Numbers& written,
                                   std::vector<std::string>& made) {
    written.push_back(write({Event::created}, made.emplace_back(path)));
    for_each_in(spot, [&](const Spot& inner) {
        write_tree_creation(inner, join_path(path, inner.name), written, made);
    });
}

std::uint64_t Recorder::write_removal(const Spot& spot) {
    Header header{.event = Event::removed, .state = spot.state};
    const Known::Has has = known_of(spot.path);
    // What was written to a file with other names can be taken back only through the file itself.
    if (has < Known::Has::content || (has == Known::Has::content && spot.state.links > 1)) {
        if (spot.state.is(S_IFREG)) header = keep(Event::removed, spot, true);
        const std::scoped_lock lock(mutex_);
        ++totals_.removed;
    }
    return write(header, spot.path,
                 spot.state.is(S_IFLNK) ? posix::read_link(spot.name, spot.folder).value_or("")
                                        : "");
}

void Recorder::before_writing(const Spot& spot, Writing how) {
    const bool length_will_do = how == Writing::at_end && spot.state.size > large_file_bytes;
    const Known::Has needed = length_will_do ? Known::Has::length : Known::Has::content;
    if (known_of(spot.path) < needed) {
        const Fd file = length_will_do ? open_to_read(spot.folder, spot.name) : Fd();
        write(file ? Header{.event = Event::changed,
                            .kept = Kept::in_place,
                            .number = checksum_of_end(file, spot.state.size),
                            .state = spot.state}
                   : keep(Event::changed, spot, how == Writing::to_a_copy),
              spot.path);
    }
    note(spot.path, needed);
}

void Recorder::before_changing_metadata(const Spot& spot) {
    const std::scoped_lock lock(mutex_);
    Known& known = known_[spot.path];
    if (known.has != Known::Has::made && !std::exchange(known.has_new_metadata, true))
        write({.event = Event::changed, .state = spot.state}, spot.path);
    note(spot.path, Known::Has::state);
}

Header Recorder::keep(Event event, const Spot& spot, bool may_link) {
    Header header{.event = event, .kept = Kept::whole, .state = spot.state};
    if (spot.state.size == 0) return header;
    std::unique_lock lock(mutex_);
    header.number = ++kept_files_;
    header.kept = has_room_for(spot.state.size) ? Kept::whole : Kept::lost;
    if (header.kept == Kept::lost) return header;
    totals_.bytes += spot.state.size;
    lock.unlock();

    const std::string name = std::to_string(header.number);
    if (may_link && ::linkat(hosts_root_ ? hosts_root_.get() : spot.folder,
                             hosts_root_ ? spot.path.c_str() + 1 : spot.name.c_str(), step_.get(),
                             name.c_str(), 0) == 0) {
        if (FileState::at(step_.get(), name).is_same_file(spot.state)) return header;
        ::unlinkat(step_.get(), name.c_str(), 0);
    }
    const Fd file = open_to_read(spot.folder, spot.name);
    KeptContent content = keep_content(file, spot.state, step_, header.number);
    if (content.kept == Kept::lost && spare_bytes_on(step_) == 0 && release_reserve(step_))
        content = keep_content(file, spot.state, step_, header.number);
    header.kept = content.kept;
    lock.lock();
    totals_.bytes -= spot.state.size - content.bytes;
    return header;
}

bool Recorder::has_room_for(std::uint64_t bytes) {
    // On a full disk, a user removes large files to make room. Small ones are worth more than
    // theirs.
    constexpr std::uint64_t small_bytes = 1 << 16;
    constexpr std::uint64_t between_looks = 16 << 20;
    if (is_closed_) return false;
    // So that one huge file does not cost the step the many small ones that come after it.
    const std::uint64_t limit = bytes <= small_bytes ? most_bytes_ + most_bytes_ / 4 : most_bytes_;
    if (totals_.bytes + bytes > limit) return false;
    if (bytes > room_) room_ = std::min(spare_bytes_on(step_), bytes + between_looks);
    if (bytes > room_) return bytes <= small_bytes;
    room_ -= bytes;
    return true;
}

void Recorder::forget_tree(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    extract_tree(known_, path);
    extract_tree(unsettled_, path);
}

void Recorder::move_known(const std::string& from, const std::string& to, bool exchanged) {
    const std::scoped_lock lock(mutex_);
    const auto take = [&](const std::string& path) {
        return std::pair(extract_tree(known_, path), extract_tree(unsettled_, path));
    };
    const auto put = [&](auto taken, const std::string& old_path, const std::string& new_path) {
        for (auto& node : taken.first) {
            node.key().replace(0, old_path.size(), new_path);
            known_.insert(std::move(node));
        }
        for (auto& node : taken.second)
            unsettled_.insert(node.value().replace(0, old_path.size(), new_path));
        note(new_path, Known::Has::nothing);
    };
    auto going = take(from);
    auto in_the_way = take(to);
    put(std::move(going), from, to);
    if (exchanged) put(std::move(in_the_way), to, from);
}

bool Recorder::is_changed_by_others(const Spot& spot) {
    const std::scoped_lock lock(mutex_);
    const auto found = known_.find(spot.path);
    // The step itself may have changed a file with several names, through another.
    return found != known_.end() && found->second.settled && spot.state.is(S_IFREG) &&
           spot.state.links == 1 && found->second.settled.links == 1 &&
           !spot.state.looks_like(found->second.settled);
}

bool Recorder::settle_some() {
    constexpr int most_at_once = 100;
    const std::scoped_lock lock(mutex_);
    auto at = unsettled_.upper_bound(settling_from_);
    for (int left = most_at_once; left > 0 && at != unsettled_.end(); --left) {
        settling_from_ = *at;
        // In this order, since a file that is closed cannot be opened again without this lock.
        const bool is_open =
            FileState::at(AT_FDCWD, *at).is(S_IFREG) && may_be_open_for_writing(*at);
        const FileState state = is_open ? FileState{} : FileState::at(AT_FDCWD, *at);
        if (!state) {
            ++at;
            continue;
        }
        write({.event = Event::settled, .state = state}, *at);
        known_[*at].settled = state;
        at = unsettled_.erase(at);
    }
    if (at != unsettled_.end()) return true;
    settling_from_.clear();
    // If the step is killed, this time tells its last writes from later ones.
    if (!unsettled_.empty()) ::futimens(journal_.get(), nullptr);
    return false;
}

bool Recorder::has_unsettled() {
    const std::scoped_lock lock(mutex_);
    return !unsettled_.empty();
}

std::map<std::string, Recorder::Writing> Recorder::files_being_written() {
    const std::scoped_lock lock(mutex_);
    std::map<std::string, Writing> files;
    for (const std::string& path : unsettled_) {
        const Known::Has has = known_of(path);
        if (has >= Known::Has::length && FileState::at(AT_FDCWD, path).is(S_IFREG) &&
            may_be_open_for_writing(path, false))
            files.emplace(path, has == Known::Has::length ? Writing::at_end : Writing::anywhere);
    }
    return files;
}

void Recorder::seal() {
    const std::scoped_lock lock(mutex_);
    std::string bytes;
    for (const std::string& path : std::exchange(unsettled_, {})) {
        if (const FileState state = FileState::at(AT_FDCWD, path))
            bytes += bytes_of({.event = Event::settled, .state = state}, path, {});
    }
    if (append(bytes) && !has_gaps_) append(bytes_of(seal_of(totals_), {}, {}));
    is_closed_ = true;
    ::flock(journal_.get(), LOCK_UN);
}

} // namespace cordon::undo
