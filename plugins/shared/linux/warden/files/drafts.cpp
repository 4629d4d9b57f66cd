#include "linux/warden/files/drafts.hpp"

#include "linux/warden/files/name_calls.hpp"
#include "linux/warden/git/hook_files.hpp"
#include "platform/posix/folder.hpp"

#include <sys/file.h>
#include <sys/mman.h>

#include <thread>

namespace cordon::sandbox {
namespace {

using DraftKind = Drafts::Terms::Kind;

/// For text that has been judged.
Fd put_text(FileContext& context, const Place& place, const std::string& text, mode_t mode) {
    const auto open = [&] {
        const int how = place.status ? O_TRUNC | O_NOFOLLOW | O_NONBLOCK : O_CREAT | O_EXCL;
        return ::openat(place.folder.get(), place.name.c_str(), O_WRONLY | O_CLOEXEC | how, mode);
    };
    if (place.status) context.recording.before_writing(place, Recording::Writing::anywhere);
    Fd file(or_fail(place.status ? open() : context.recording.create(place, open)));
    if (!posix::write_all(file.get(), text)) throw Failure{errno};
    return file;
}

void admit_config(FileContext& context, const Place& config, const std::string& text) {
    if (!context.git.is_bare_config(config.path)) context.judge.require(Action::write, config);
    for (const std::string& remote : context.git.admit_new_config(config.path, text))
        context.links.admit_remote(config.path, remote);
}

void admit_pointer(FileContext& context, const Place& pointer, const std::string& text) {
    context.claims.tree(pointer.path.parent());
    const auto module = context.submodules.module_named(pointer.path, text);
    if (!module || !context.judge.is_guarded_by_default(pointer.path))
        context.judge.refuse(Action::write, pointer.path);
    context.claims.tree(*module);
    // Git writes it a second time, as a relative path.
    if (context.submodules.module_named(pointer.path, text_at(pointer.path)) == module) return;
    if (pointer.status->st_size != 0 || !holds_only(context.claims, pointer.path.parent(), ".git"))
        context.judge.refuse(Action::write, pointer.path);
    if (const auto config = context.submodules.config_for(*module, pointer.path)) {
        if (const Place folder = claim_place(context, *module); !folder.status) {
            make_folder(context, folder,
                        [&] { return ::mkdirat(folder.folder.get(), folder.name.c_str(), 0755); });
        }
        put_text(context, claim_place(context, *module / "config"), *config, 0644);
    }
}

void admit(FileContext& context, DraftKind kind, const Place& place, const std::string& text) {
    switch (kind) {
    case DraftKind::bare_config: return admit_config(context, place, text);
    case DraftKind::worktree_registration:
        return context.worktrees.admit_registration(place.path, text);
    case DraftKind::submodule_pointer: return admit_pointer(context, place, text);
    case DraftKind::lfs_hook:
        if (is_lfs_hook(place.name, text)) return;
        break;
    case DraftKind::fixed: break;
    }
    context.judge.refuse(Action::write, place.path);
}

} // namespace

Fd Drafts::begin(FileContext& context, const Place& place, int flags, mode_t mode, Terms terms) {
    constexpr std::size_t most_open = 64;
    if (unsettled_ >= most_open) throw Failure{ENFILE};
    const bool is_hook = terms.is_hook;
    Draft draft{Fd(or_fail(::memfd_create("draft", MFD_CLOEXEC))), place.folder.copy(), place.name,
                context.judge.command(), std::move(terms),
                // Git goes on to change more, and fails then. git-lfs may not.
                is_hook ? nullptr : context.recording.git_command(), !place.status};
    Fd given(or_fail(
        ::open(path_through(draft.text).c_str(), (flags & (O_ACCMODE | O_APPEND)) | O_CLOEXEC)));
    // The broker is not told of a close, but this lock ends with the last one.
    or_fail(::flock(given.get(), LOCK_EX));
    struct stat status = place.status.value_or({});
    if (draft.is_new) {
        const Worktrees::Content& content = draft.terms.content;
        const mode_t wanted = draft.terms.kind == DraftKind::fixed ? content.mode : mode;
        or_fail(::fstat(put_text(context, place, content.text, wanted | S_IRUSR | S_IWUSR).get(),
                        &status));
    }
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
        settle_one(context, draft);
        context.release();
        context.judge.serve_instead(std::nullopt);
        --unsettled_;
    }
}

void Drafts::settle_one(FileContext& context, const Draft& draft) {
    // What is made for git's sake goes back with the rest. It waits in no call after a close.
    const auto turn = draft.git ? std::unique_lock(draft.git->turn, std::try_to_lock)
                                : std::unique_lock<std::mutex>();
    context.recording.keep_for(turn ? draft.git : nullptr);
    AbsolutePath path;
    const auto note_refusal = [&] {
        if (draft.git) draft.git->guarded.lock()->is_any_refused = true;
        if (!draft.git) context.judge.tell(message::Remark::Kind::dropped_write);
    };
    try {
        context.claims.run([&] {
            path = AbsolutePath(posix::read_link(path_through(draft.folder)).value_or("/")) /
                   draft.name;
            put_in_place(context, draft, path);
        });
    } catch (const Failure&) {
        note_refusal();
    } catch (const std::exception&) {
        note_refusal();
    }
    if (draft.git) draft.git->guarded.lock()->unconfirmed.erase(path);
}

void Drafts::put_in_place(FileContext& context, const Draft& draft, const AbsolutePath& path) {
    ::lseek(draft.text.get(), 0, SEEK_SET); // This may be a second try.
    struct stat written{};
    or_fail(::fstat(draft.text.get(), &written));
    if (draft.terms.kind == DraftKind::fixed) {
        const std::string& wanted = draft.terms.content.text;
        if (posix::read_all(draft.text.get(), wanted.size()) == wanted) return;
        context.judge.refuse(Action::write, path);
    }
    const Place place = claim_place(context, path);
    // It has been removed or replaced meanwhile.
    if (!place.is(S_IFREG) || (draft.is_new && place.status->st_size != 0) ||
        place.status->st_nlink != 1)
        return;
    try {
        const std::string text = posix::read_all(draft.text.get(), GitRules::largest_config);
        admit(context, draft.terms.kind, place, text);
        const Fd file = put_text(context, place, text, 0);
        ::fchmod(file.get(), (written.st_mode & 0777) | S_IRUSR);
        ::futimens(file.get(), std::array{written.st_atim, written.st_mtim}.data());
        if (draft.terms.kind == DraftKind::submodule_pointer)
            context.ledger.note_repository_change();
    } catch (const Failure&) {
        // An empty file would pass for what the command wrote.
        if (draft.is_new && !context.judge.decide(Action::write, path).allowed()) {
            context.recording.remove(
                place, [&] { return ::unlinkat(place.folder.get(), place.name.c_str(), 0); });
        }
        throw;
    }
}

bool Drafts::has_made(FileContext& context, const Place& place) {
    const bool is_made = made_.lock()->contains(place.path);
    return is_made && place.is(S_IFREG) && context.git.is_bare_config(place.path);
}

} // namespace cordon::sandbox
