#include "linux/warden/files/drafts.hpp"

#include "linux/warden/files/file_context.hpp"
#include "platform/posix/folder.hpp"

#include <sys/file.h>
#include <sys/mman.h>

#include <thread>

namespace cordon::sandbox {
namespace {

void admit_config(FileContext& context, const Place& config, const std::string& text) {
    if (!context.git.is_bare_config(config.path)) context.judge.require(Action::write, config);
    for (const std::string& remote : context.git.admit_new_config(config.path, text))
        context.links.admit_remote(config.path, remote);
}

} // namespace

Fd Drafts::begin(FileContext& context, const Place& place, int flags, mode_t mode,
                 std::optional<Worktrees::Content> content) {
    constexpr std::size_t most_open = 64;
    if (unsettled_ >= most_open) throw Failure{ENFILE};
    Draft draft{Fd(or_fail(::memfd_create("draft", MFD_CLOEXEC))), place.folder.copy(), place.name,
                context.judge.command(), std::move(content)};
    Fd given(or_fail(
        ::open(path_through(draft.text).c_str(), (flags & (O_ACCMODE | O_APPEND)) | O_CLOEXEC)));
    // The broker is not told of a close, but this lock ends with the last one.
    or_fail(::flock(given.get(), LOCK_EX));
    const Fd real(or_fail(context.recording.create(place, [&] {
        return ::openat(place.folder.get(), place.name.c_str(),
                        O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        (draft.content ? draft.content->mode : mode) | S_IRUSR | S_IWUSR);
    })));
    if (draft.content && !posix::write_all(real.get(), draft.content->text)) throw Failure{errno};
    struct stat status{};
    or_fail(::fstat(real.get(), &status));
    or_fail(::fchmod(draft.text.get(), status.st_mode & 0777));

    Fd watched = draft.text.copy();
    open_.lock()->push_back(std::move(draft));
    ++unsettled_;
    if (place.name == "config") made_.lock()->insert(place.path);
    std::thread([this, &shared = context.shared, text = std::move(watched)] {
        ::flock(text.get(), LOCK_SH);
        try {
            FileContext own(shared);
            settle_closed(own);
        } catch (const std::exception&) { // NOLINT(*-empty-catch): the next call tries again.
        }
    }).detach();
    return given;
}

void Drafts::settle_closed(FileContext& context) {
    if (!are_open()) return;
    const std::scoped_lock turn(settling_);
    std::vector<Draft> closed;
    open_.lock()->remove_if([&](Draft& draft) {
        if (::flock(draft.text.get(), LOCK_SH | LOCK_NB) != 0) return false;
        closed.push_back(std::move(draft));
        return true;
    });
    for (const Draft& draft : closed) {
        context.judge.serve_instead(draft.command);
        try {
            context.claims.run([&] { put_in_place(context, draft); });
        } catch (const Failure&) {        // NOLINT(*-empty-catch): no call is left to fail.
        } catch (const std::exception&) { // NOLINT(*-empty-catch)
        }
        context.release();
        context.judge.serve_instead(std::nullopt);
        --unsettled_;
    }
}

void Drafts::put_in_place(FileContext& context, const Draft& draft) {
    Place place{.path = AbsolutePath(posix::read_link(path_through(draft.folder)).value_or("/")) /
                        draft.name};
    if (draft.content) {
        const std::string& kept = draft.content->text;
        if (posix::read_all(draft.text.get(), kept.size() + 1) == kept) return;
        context.judge.refuse_because(
            place.path, "in a worktree it must be as in the workspace, so it has been made so",
            true);
    }
    context.claims.name(place.path);
    settle(place);
    // It has been removed or replaced meanwhile.
    if (!place.is(S_IFREG) || place.status->st_size != 0 || place.status->st_nlink != 1) return;
    const int folder = place.folder.get();
    const char* name = draft.name.c_str();
    const bool is_registration = draft.name == "gitdir";
    try {
        ::lseek(draft.text.get(), 0, SEEK_SET); // This may be a second try.
        const std::string text = posix::read_all(draft.text.get(), GitRules::largest_config);
        is_registration ? context.worktrees.admit_registration(place.path, text)
                        : admit_config(context, place, text);
        context.recording.before_writing(place, Recording::Writing::anywhere);
        const Fd file(
            or_fail(::openat(folder, name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)));
        if (!posix::write_all(file.get(), text)) context.judge.refuse(Action::write, place.path);
        struct stat written{};
        or_fail(::fstat(draft.text.get(), &written));
        ::fchmod(file.get(), (written.st_mode & 0777) | S_IRUSR);
        ::futimens(file.get(), std::array{written.st_atim, written.st_mtim}.data());
    } catch (const Failure&) {
        // An empty file would pass for what the command wrote.
        if (context.worktrees.is_registration(place.path) || context.git.is_bare_config(place.path))
            context.recording.remove(place, [&] { return ::unlinkat(folder, name, 0); });
        throw;
    }
}

bool Drafts::has_made(FileContext& context, const Place& place) {
    const bool is_made = made_.lock()->contains(place.path);
    return is_made && place.is(S_IFREG) && context.git.is_bare_config(place.path);
}

} // namespace cordon::sandbox
