#include "linux/warden/files/hard_links.hpp"

#include "linux/warden/files/private_copy.hpp"
#include "platform/posix/folder.hpp"

namespace cordon::sandbox {
namespace {

std::int64_t nanoseconds(std::int64_t seconds, std::int64_t fraction) {
    return seconds * 1'000'000'000 + fraction;
}

/// Zero on a file system that does not say.
std::int64_t birth_of(int folder, const char* name) {
    struct statx status{};
    ::statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BTIME, &status);
    if ((status.stx_mask & STATX_BTIME) == 0) return 0;
    return nanoseconds(status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

std::int64_t birth_of(const Place& place) {
    return place.handle ? birth_of(place.handle.get(), "")
                        : birth_of(place.folder.get(), place.name.c_str());
}

/// The names on one disk, by inode number. Listing a folder gives those with no look at each file.
class NameIndex {
public:
    explicit NameIndex(dev_t device) : device_(device) {}

    /// Adds what is beneath `top`, and has not been added already.
    void add_tree(const AbsolutePath& top) {
        // Beyond this a search would take seconds. A name that it misses counts as elsewhere.
        constexpr std::size_t most_names = 500'000;
        for (AbsolutePaths pending{top}; !pending.empty() && names_.size() < most_names;) {
            const AbsolutePath folder = std::move(pending.back());
            pending.pop_back();
            struct stat status{};
            // A folder that is mounted twice must not count its names twice.
            if (::lstat(folder.c_str(), &status) != 0 || status.st_dev != device_ ||
                !S_ISDIR(status.st_mode) || !listed_.insert(status.st_ino).second)
                continue;
            folders_.push_back(folder);
            for (posix::FolderEntry& entry : posix::entries_of(folder)) {
                if (entry.type == DT_DIR) {
                    pending.push_back(folder / entry.name);
                } else {
                    names_.push_back({entry.inode, folders_.size() - 1, std::move(entry.name)});
                }
            }
        }
    }

    /// Calls `visit` with the paths of each inode that has several.
    template <class Visit>
    void for_each_group(Visit visit) {
        std::ranges::sort(names_, {}, &Name::inode);
        for (auto first = names_.begin(); first != names_.end();) {
            const auto last = std::find_if(
                first, names_.end(), [&](const Name& name) { return name.inode != first->inode; });
            if (last - first > 1) {
                AbsolutePaths paths;
                for (auto name = first; name != last; ++name)
                    paths.push_back(folders_[name->folder] / name->text);
                visit(paths);
            }
            first = last;
        }
    }

private:
    struct Name {
        ino_t inode;
        std::size_t folder;
        std::string text;
    };

    dev_t device_;
    std::set<ino_t> listed_;
    AbsolutePaths folders_;
    std::vector<Name> names_;
};

} // namespace

bool HardLinks::has_other_names(const Place& place) {
    if (!place.status || place.is(S_IFDIR)) return false;
    // An open file whose name here is gone may still have one elsewhere.
    if (place.handle) return place.description.starts_with('/') && place.status->st_nlink > 0;
    return place.status->st_nlink > 1;
}

bool HardLinks::is_known_as_own(const Place& place) const {
    const std::int64_t born = birth_of(place);
    const auto known = known_.lock();
    const auto own = known->own.find(FileId::of(*place.status));
    return own != known->own.end() && own->second.names == place.status->st_nlink &&
           own->second.born == born;
}

void HardLinks::note_new_name(const Place& place) {
    if (has_other_names(place) && !is_known_as_own(place)) return;
    const Known::Own own{place.status->st_nlink + 1, birth_of(place)};
    known_.lock()->own[FileId::of(*place.status)] = own;
}

void HardLinks::note_lost_name(const Place& place) {
    const auto known = known_.lock();
    const auto own = place.status ? known->own.find(FileId::of(*place.status)) : known->own.end();
    if (own == known->own.end()) return;
    const bool is_current = own->second.names == place.status->st_nlink;
    if (!is_current || --own->second.names == 0) known->own.erase(own);
}

void HardLinks::count_names(const AbsolutePath& start) {
    struct stat disk{};
    or_fail(::lstat(start.c_str(), &disk));
    Paths trees = orders_.files.writable;
    if (orders_.files.has_private_tmp) trees.emplace_back("/tmp");
    // A name that moved during the count would be counted twice.
    for (const std::string& tree : trees) claims_.tree(AbsolutePath(tree));
    NameIndex index(disk.st_dev);
    for (AbsolutePath at = start; is_within_any(at, trees); at = at.parent()) {
        index.add_tree(at);
        if (at.is_root()) break;
    }
    for (const std::string& tree : trees) index.add_tree(AbsolutePath(tree));

    index.for_each_group([&](const AbsolutePaths& paths) {
        struct stat file{};
        if (::lstat(paths[0].c_str(), &file) != 0 || file.st_nlink != paths.size()) return;
        const auto is_writable_name = [&](const AbsolutePath& path) {
            struct stat status{};
            return ::lstat(path.c_str(), &status) == 0 && FileId::of(status) == FileId::of(file) &&
                   judge_.decide(Action::write, path).allowed();
        };
        if (!std::ranges::all_of(paths, is_writable_name)) return;
        const Known::Own own{file.st_nlink, birth_of(AT_FDCWD, paths[0].c_str())};
        known_.lock()->own[FileId::of(file)] = own;
    });
}

bool HardLinks::has_names_elsewhere(const Place& place) {
    if (!has_other_names(place) || is_known_as_own(place)) return false;
    if (place.handle || known_.lock()->copies.contains(FileId::of(*place.status))) return true;
    // A new name changes the file's ctime, so one count serves for all files that are older.
    const timespec changed = place.status->st_ctim;
    const std::int64_t counted_at = known_.lock()->counted_at[place.status->st_dev];
    if (counted_at > nanoseconds(changed.tv_sec, changed.tv_nsec)) return true;
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
    count_names(place.path.parent());
    known_.lock()->counted_at[place.status->st_dev] = nanoseconds(now.tv_sec, now.tv_nsec);
    return !is_known_as_own(place);
}

void HardLinks::prepare_change(Place& place, Needs needs) {
    if (!has_names_elsewhere(place)) return;
    const FileId shared = FileId::of(*place.status);
    if (place.handle) {
        // The descriptor was opened before its name got a copy, and the change belongs there.
        place = Place{.path = former_path(place.description)};
        claims_.name(place.path);
        settle(place);
        const FileId copy = known_.lock()->copies[shared][place.path];
        if (!place.status || copy != FileId::of(*place.status)) throw Failure{EACCES};
        return prepare_change(place, needs);
    }
    // A copy would be the user's own, and so allow what the original does not.
    const bool is_owner = place.status->st_uid == ::geteuid();
    if (needs == Needs::ownership && !is_owner) throw Failure{EPERM};
    if (needs == Needs::write_access)
        or_fail(::faccessat(place.folder.get(), place.name.c_str(), W_OK, 0));
    if (!place.is(S_IFREG)) throw Failure{EPERM};

    recording_.before_writing(place, Recording::Writing::to_a_copy);
    replace_with_copy(place);
    settle(place);
    if (!place.status || FileId::of(*place.status) == shared) throw Failure{EBUSY};
    known_.lock()->copies[shared][place.path] = FileId::of(*place.status);
}

} // namespace cordon::sandbox
