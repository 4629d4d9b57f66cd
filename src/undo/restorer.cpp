// An undo goes in four rounds. It rewrites what must keep its inode. It takes out, deepest first,
// what the steps made or moved. It puts back, outermost first, what they removed or moved. Then it
// sets modes and times. It reaches each name through its folder, which it opens with no link on the
// way.
#include "undo/restorer.hpp"

#include "platform/linux/undo/content.hpp"
#include "platform/posix/folder.hpp"
#include "undo/no_links.hpp"

namespace cordon::undo {
namespace {

/// A name, held by its folder.
struct Name {
    std::shared_ptr<Fd> folder;
    std::string name;
    std::string path;

    [[nodiscard]] int at() const { return folder->get(); }
    [[nodiscard]] Spot spot() const { return {at(), name, path, FileState::at(at(), name)}; }
    [[nodiscard]] Spot vacant_spot() const { return {at(), name, path, {}}; }
};

void require(long result, std::string_view doing, const std::string& path) {
    if (result < 0) throw posix::failure(doing, path);
}

std::array<timespec, 2> times_of(const FileState& state) {
    constexpr std::int64_t second = 1'000'000'000;
    const std::int64_t fraction = (state.modified % second + second) % second;
    return {timespec{0, UTIME_OMIT}, timespec{(state.modified - fraction) / second, fraction}};
}

class Restorer {
public:
    Restorer(const Plan& plan, Recorder& recorder) : plan_(plan), recorder_(recorder) {}

    void run() {
        std::vector<const Change*> changes;
        for (const Change& change : plan_.changes) changes.push_back(&change);
        for (const Change* change : changes) {
            if (!change->to.empty() && is_rewritten(*change)) rewrite(*change->object, change->to);
        }
        std::ranges::sort(changes, std::greater(), &Change::to);
        for (const Change* change : changes) take_out(*change);
        std::ranges::sort(changes, {}, &Change::from);
        for (const Change* change : changes) {
            if (!change->from.empty() && !change->to.empty() && !is_replaced(*change))
                names_.emplace(change->object.get(), change);
        }
        for (const Change* change : changes) put_back(*change);
        set_modes_and_times();
    }

private:
    static bool has_new_content(const Change& change) {
        return change.object->is_written && change.object->before.is(S_IFREG) &&
               change.is_visible();
    }

    /// In place, for a file that was appended to, or that has names which the steps never saw.
    [[nodiscard]] bool is_rewritten(const Change& change) {
        if (!has_new_content(change) || change.to.empty()) return false;
        const Object& object = *change.object;
        const auto [known, is_new] = is_rewritten_.try_emplace(&object);
        if (is_new) {
            known->second =
                object.kept == Kept::in_place ||
                (state_at(change.to).value_or(FileState{}).is_same_file(object.before) &&
                 object.before.links > 1);
        }
        return known->second;
    }

    bool is_replaced(const Change& change) {
        return has_new_content(change) && !change.to.empty() && !is_rewritten(change);
    }

    std::shared_ptr<Fd> folder_at(const std::string& path) {
        if (last_folder_ && last_folder_path_ == path) return last_folder_;
        Fd folder = open_without_links(path, O_PATH | O_DIRECTORY);
        if (!folder && errno == EACCES && path != "/") {
            open_up(std::string(parent_of(path)));
            folder = open_without_links(path, O_PATH | O_DIRECTORY);
        }
        require(folder.get(), "open", path);
        last_folder_path_ = path;
        is_last_folder_open_ = false;
        return last_folder_ = std::make_shared<Fd>(std::move(folder));
    }

    Name name_at(const std::string& path) {
        const std::string folder(parent_of(path));
        if (!last_folder_ || last_folder_path_ != folder || !is_last_folder_open_) open_up(folder);
        Name name{folder_at(folder), std::string(last_name_of(path)), path};
        is_last_folder_open_ = true;
        return name;
    }

    /// Lets its owner use a folder, until set_modes_and_times.
    void open_up(const std::string& path) {
        const std::shared_ptr<Fd> folder = folder_at(path);
        const FileState state = FileState::at(folder->get(), "");
        folders_as_found_.try_emplace(path, state);
        if ((state.mode & S_IRWXU) == S_IRWXU) return;
        recorder_.before_changing_metadata({folder->get(), "", path, state});
        ::chmod(path_through(*folder).c_str(), state.mode | S_IRWXU);
    }

    void rewrite(const Object& object, const std::string& path) {
        const Name name = name_at(path);
        const Spot spot = name.spot();
        recorder_.before_writing(spot, Recorder::Writing::anywhere);
        const Fd held(::openat(name.at(), name.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
        if (!FileState::at(held.get(), "").is(S_IFREG))
            throw Error(ticked(path) + " is no longer a file");
        ::chmod(path_through(held).c_str(), spot.state.mode | S_IWUSR);
        const Fd file(::open(path_through(held).c_str(), O_WRONLY | O_CLOEXEC));
        require(::ftruncate(file.get(), static_cast<off_t>(object.before.size)), "write", path);
        if (object.kept != Kept::in_place) fill(file, object, path);
        finish_file(file, object.before);
    }

    static void fill(const Fd& file, const Object& object, const std::string& path) {
        if (object.before.size > 0 &&
            !restore_content(object.kept_at, object.kept, object.before.size, file))
            throw posix::failure("write", path);
    }

    static void finish_file(const Fd& file, const FileState& state) {
        ::fchmod(file.get(), state.mode & 07777);
        ::futimens(file.get(), times_of(state).data());
    }

    void take_out(const Change& change) {
        if (change.to.empty()) return;
        if (change.from.empty() || is_replaced(change)) return remove(change.to, false);
        if (!change.is_moved) return;
        const std::string parked =
            join_path(change.steady_folder, ".cordon-undo-" + os::random_text(8));
        move(change.to, parked);
        parked_[&change] = parked;
    }

    /// Unless `with_content`, a folder that holds somebody else's files stays.
    void remove(const std::string& path, bool with_content) {
        const FileState state = name_at(path).spot().state;
        if (!state) return;
        if (state.is(S_IFDIR) && with_content) {
            open_up(path);
            for (const auto& entry : posix::entries_of(path_through(*folder_at(path))))
                remove(join_path(path, entry.name), true);
        }
        const Name name = name_at(path);
        const long result = recorder_.remove({name.at(), name.name, path, state}, [&] {
            return ::unlinkat(name.at(), name.name.c_str(), state.is(S_IFDIR) ? AT_REMOVEDIR : 0);
        });
        if (result < 0 && errno == ENOTEMPTY) return;
        require(result, "remove", path);
        folders_as_found_.erase(path);
        if (state.is(S_IFDIR)) last_folder_.reset();
    }

    void move(const std::string& old_path, const std::string& new_path) {
        const Name from = name_at(old_path);
        const bool is_folder = from.spot().state.is(S_IFDIR);
        if (is_folder) open_up(old_path); // Its `..` is written.
        const Name to = name_at(new_path);
        require(recorder_.move(from.spot(), to.vacant_spot(), false,
                               [&] {
                                   return ::renameat(from.at(), from.name.c_str(), to.at(),
                                                     to.name.c_str());
                               }),
                "move", old_path);
        if (!is_folder) return;
        last_folder_.reset();
        for (auto& node : extract_tree(folders_as_found_, old_path)) {
            node.key().replace(0, old_path.size(), new_path);
            folders_as_found_.insert(std::move(node));
        }
    }

    void put_back(const Change& change) {
        const bool is_parked = parked_.contains(&change);
        if (change.from.empty() || !(is_parked || change.to.empty() || is_replaced(change))) return;
        const FileState& before = change.object->before;
        // Only a forced undo finds anything in the way.
        if (const FileState there = name_at(change.from).spot().state) {
            if (!is_parked && there.is(S_IFDIR) && before.is(S_IFDIR)) return;
            remove(change.from, true);
        }
        if (is_parked) return move(parked_.at(&change), change.from);
        if (before.is(S_IFREG)) return make_file(change);
        if (before.is(S_IFSOCK)) return; // It would lead to no server.
        const Name name = name_at(change.from);
        const char* text = name.name.c_str();
        require(recorder_.create(
                    name.vacant_spot(),
                    [&] {
                        return before.is(S_IFDIR) ? ::mkdirat(name.at(), text, S_IRWXU)
                               : before.is(S_IFLNK)
                                   ? ::symlinkat(change.object->link_text.c_str(), name.at(), text)
                                   : ::mknodat(name.at(), text, before.mode & S_IFMT, 0);
                    }),
                "create", change.from);
    }

    void make_file(const Change& change) {
        const Object& object = *change.object;
        if (link_to_other_name(change)) return;
        const Name name = name_at(change.from);
        // A file that has other names is still there, and this name belongs with them.
        const auto link_back = [&] {
            return ::linkat(AT_FDCWD, object.itself_at.c_str(), name.at(), name.name.c_str(), 0);
        };
        if (!object.itself_at.empty()) {
            // As a link, so that what is then written to it counts as a change to the other names
            // too.
            const Spot itself{AT_FDCWD, object.itself_at, object.itself_at,
                              FileState::at(AT_FDCWD, object.itself_at)};
            if (recorder_.link(itself, name.vacant_spot(), link_back) == 0) {
                if (object.is_written) rewrite(object, change.from);
                return;
            }
        }
        const Fd file(recorder_.create(name.vacant_spot(), [&] {
            return ::openat(name.at(), name.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                            0600);
        }));
        require(file.get(), "create", change.from);
        fill(file, object, change.from);
        finish_file(file, object.before);
        names_.emplace(&object, &change);
    }

    bool link_to_other_name(const Change& change) {
        const auto other = names_.find(change.object.get());
        if (other == names_.end() || change.object->before.links < 2) return false;
        // Names go back in the order of their paths, so a later one is still where it was put
        // aside.
        const Change& holder = *other->second;
        const bool is_yet_to_return = holder.from > change.from && parked_.contains(&holder);
        if (holder.from > change.from && !is_yet_to_return && holder.from != holder.to)
            return false;
        const Name existing = name_at(is_yet_to_return ? parked_.at(&holder) : holder.from);
        const Name name = name_at(change.from);
        return recorder_.link(existing.spot(), name.vacant_spot(), [&] {
            return ::linkat(existing.at(), existing.name.c_str(), name.at(), name.name.c_str(), 0);
        }) == 0;
    }

    void set_modes_and_times() {
        struct Wanted {
            std::optional<mode_t> mode;
            const FileState* times = nullptr;
        };
        for (const Change& change : plan_.changes) {
            const bool may_be_set =
                change.object->has_new_metadata || change.object->before.is(S_IFDIR);
            if (may_be_set && !change.from.empty() && !state_at(change.from)) name_at(change.from);
        }
        // In this order, a folder comes after what is in it.
        std::map<std::string, Wanted, std::greater<>> by_path;
        for (const auto& [path, state] : folders_as_found_) by_path[path] = {state.mode, &state};
        for (const Change& change : plan_.changes) {
            const Object& object = *change.object;
            const bool is_made = change.to.empty();
            const bool is_done = object.before.is(S_IFREG) && (is_made || has_new_content(change));
            if (!object.before || object.before.is(S_IFSOCK) || change.from.empty() ||
                (is_done && !object.has_new_metadata))
                continue;
            const bool is_reset = is_made || object.has_new_metadata;
            if (is_reset) by_path[change.from].mode = object.before.mode;
            const bool has_old_time = object.before.is(S_IFDIR)
                                          ? is_made || plan_.quiet_folders.contains(&object)
                                          : is_reset;
            by_path[change.from].times = has_old_time ? &object.before : nullptr;
        }
        for (const auto& [path, wanted] : by_path)
            set_mode_and_times(path, wanted.mode, wanted.times);
    }

    void set_mode_and_times(const std::string& path, std::optional<mode_t> mode,
                            const FileState* times) {
        const Fd held = open_without_links(path, O_PATH | O_NOFOLLOW);
        const FileState now = FileState::at(held.get(), "");
        const bool sets_mode = mode && now.mode != *mode &&
                               (now.mode & S_IFMT) == (*mode & S_IFMT) && !now.is(S_IFLNK);
        const bool sets_times = times != nullptr && now.modified != times->modified;
        if (!held || (!sets_mode && !sets_times)) return;
        recorder_.before_changing_metadata({held.get(), "", path, now});
        if (sets_mode)
            require(::chmod(path_through(held).c_str(), *mode & 07777), "set the mode of", path);
        // Only the owner may set a time, and a folder that is shared is no reason to fail.
        if (sets_times)
            ::utimensat(held.get(), "", times_of(*times).data(),
                        AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
    }

    const Plan& plan_;
    Recorder& recorder_;
    std::shared_ptr<Fd> last_folder_;
    std::string last_folder_path_;
    bool is_last_folder_open_ = false;
    std::map<const Object*, bool> is_rewritten_;
    std::map<const Change*, std::string> parked_;
    std::map<const Object*, const Change*> names_; ///< One name of each file that is there.
    /// A folder that the steps left alone must end up as it was.
    std::map<std::string, FileState> folders_as_found_;
};

} // namespace

void restore(const Plan& plan, Recorder& recorder) { Restorer(plan, recorder).run(); }

} // namespace cordon::undo
