#include "linux/warden/git/put_back.hpp"

#include "linux/warden/files/name_calls.hpp"

#include <cstdio>
#include <ranges>

namespace cordon::sandbox {
namespace {

using EarlierFile = EarlierFiles::File;

void require_done(const Reply& reply) {
    if (reply.value < 0) throw Failure{static_cast<int>(-reply.value)};
}

bool is_unchanged(const Place& place, const EarlierFile& earlier) {
    if (!place.is(earlier.type())) return false;
    if (place.is(S_IFLNK)) return posix::read_link(place.path) == earlier.link_text;
    const timespec& now = place.status->st_ctim;
    const timespec& then = earlier.status.st_ctim;
    return !place.is(S_IFREG) || (FileId::of(*place.status) == FileId::of(earlier.status) &&
                                  place.status->st_size == earlier.status.st_size &&
                                  now.tv_sec == then.tv_sec && now.tv_nsec == then.tv_nsec);
}

void remove_what_is_new(FileContext& context, const Place& place, const EarlierFile& earlier) {
    const bool can_be_replaced = place.is(S_IFREG) && earlier.type() == S_IFREG;
    if (!place.status || can_be_replaced || is_unchanged(place, earlier)) return;
    if (place.name == "config.worktree" && context.git.is_guarded_config(place.path)) {
        context.git.require_harmless_removal(place);
        or_fail(context.recording.remove(
            place, [&] { return ::unlinkat(place.folder.get(), place.name.c_str(), 0); }));
        return;
    }
    const Reply reply = remove_name(context, place, place.is(S_IFDIR) ? AT_REMOVEDIR : 0);
    // Something else has put a file there, which is not git's to take back.
    if (!reply.is_failure(ENOTEMPTY) || earlier.type() != 0) require_done(reply);
}

/// By way of another name, as git itself does it, so that nobody reads half of an index.
void restore_file(FileContext& context, const Place& place, const EarlierFile& earlier) {
    const AbsolutePath beside =
        place.path.parent() / (".cordon-restore-" + std::to_string(earlier.status.st_ino));
    // This may be a second try.
    if (const Place left = claim_place(context, beside); left.status)
        require_done(remove_name(context, left, 0));
    const Place vacant = claim_place(context, beside);
    require_new_name(context, vacant);
    try {
        const Fd copy(or_fail(context.recording.create(vacant, [&] {
            return ::openat(vacant.folder.get(), vacant.name.c_str(),
                            O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        })));
        if (!earlier.copy_to(copy)) throw Failure{EIO};
        ::fchmod(copy.get(), earlier.status.st_mode & 0777);
        ::futimens(copy.get(), std::array{earlier.status.st_atim, earlier.status.st_mtim}.data());
        require_done(move_name(context, claim_place(context, beside), place, 0));
    } catch (const Failure&) {
        remove_name(context, claim_place(context, beside), 0);
        throw;
    }
}

void restore(FileContext& context, const Place& place, const EarlierFile& earlier) {
    if (is_unchanged(place, earlier)) return;
    switch (earlier.type()) {
    case S_IFREG: return restore_file(context, place, earlier);
    case S_IFLNK: return require_done(make_symlink(context, place, earlier.link_text));
    case S_IFDIR:
        return make_folder(context, place, [&] {
            return ::mkdirat(place.folder.get(), place.name.c_str(), earlier.status.st_mode);
        });
    default: return;
    }
}

/// Such an edit is somebody's work, and stays. Git then shows it as a change to the file.
bool is_edited_since(const AbsolutePath& path, const EarlierFile& earlier) {
    const auto now = undo::FileState::at(AT_FDCWD, path);
    return earlier.left && now.is(S_IFREG) && !now.looks_like(*earlier.left);
}

/// Returns whether it worked.
bool try_change(FileContext& context, const std::function<void()>& change) {
    bool has_worked = true;
    try {
        context.claims.run(change);
    } catch (const Failure&) {
        has_worked = false;
    }
    context.release();
    return has_worked;
}

bool move_back(FileContext& context, const AbsolutePath& from, const AbsolutePath& to) {
    return try_change(context, [&] {
        const Place old_place = claim_place(context, from);
        if (old_place.status) return; // The move itself failed.
        require_done(move_name(context, claim_place(context, to), old_place, RENAME_NOREPLACE));
    });
}

bool put_back_files(FileContext& context, std::map<AbsolutePath, EarlierFile> files) {
    bool is_whole = std::erase_if(files, [](const auto& entry) {
                        return is_edited_since(entry.first, entry.second);
                    }) == 0;
    const auto apply = [&](auto step, const auto& entry) {
        is_whole &= try_change(
            context, [&] { step(context, claim_place(context, entry.first), entry.second); });
    };
    // What a `.git` file points to can go only once the file has.
    for (const auto& entry : files) {
        if (entry.first.name() == ".git") apply(remove_what_is_new, entry);
    }
    for (const auto& entry : files | std::views::reverse) apply(remove_what_is_new, entry);
    for (const auto& entry : files) apply(restore, entry);
    return is_whole;
}

} // namespace

bool put_back(FileContext& context, const EarlierFiles& files) {
    bool is_whole = true;
    for (const auto& [changed, move] : files.stretches() | std::views::reverse) {
        // Going on could overwrite what did not move back.
        if (move && !move_back(context, move->first, move->second)) return false;
        is_whole &= put_back_files(context, changed);
    }
    return is_whole;
}

} // namespace cordon::sandbox
