#include "linux/warden/files/open_calls.hpp"

#include "linux/warden/files/ancestors.hpp"
#include "linux/warden/files/name_calls.hpp"
#include "linux/warden/git/hook_files.hpp"
#include "linux/warden/process/table.hpp"

#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

namespace cordon::sandbox {
namespace {

/// The broker's descriptor never outlives the call, and never becomes its terminal.
constexpr int own_flags = O_CLOEXEC | O_NOCTTY;

bool writes(int flags) { return (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0; }
bool is_unnamed(int flags) { return (flags & O_TMPFILE) == O_TMPFILE; }
bool is_exclusive(int flags) { return (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL); }

/// /dev/tty is whichever terminal the caller has, which need not be the warden's.
std::string terminal_of(const Call& call) {
    const auto caller = process_info(call.thread());
    if (!caller || caller->terminal == 0) throw Failure{ENXIO};
    if (caller->session == ::getsid(0)) return "/dev/tty";
    return "/dev/pts/" + std::to_string(minor(caller->terminal));
}

/// A serial line, for one, opens only when its other end does.
bool may_keep_waiting(const Place& device) {
    return major(device.status->st_rdev) != MEM_MAJOR && device.path != "/dev/tty" &&
           !is_within(device.path, "/dev/pts");
}

} // namespace

Reply OpenCalls::open(const Call& call, PathArgument path, int flags, mode_t mode) {
    std::string text = call.text(path.index);
    if (text == "/dev/null" && kernel_may_open(text, flags)) return Reply::proceed();
    const bool changes = writes(flags) || (flags & O_CREAT) != 0;
    if (!changes && (flags & O_DIRECTORY) != 0) {
        if (Fd ancestor = stand_in_for(call, path.base, text, flags))
            return Reply::opened(std::move(ancestor), flags);
        // Landlock judges it.
        if (!context_.orders.files.brokers_reads) return Reply::proceed();
    }
    // The C library makes `tmpfile` there, whatever $TMPDIR says.
    if (is_unnamed(flags) && text == "/tmp" &&
        !context_.judge.decide(Action::write, AbsolutePath(text)).allowed())
        text = context_.orders.temp_dir;
    const auto attempt = [&] { return try_to_open(call, path.base, text, flags, mode); };
    for (int tries_left = 64; tries_left > 0; --tries_left) {
        if (auto reply = changes ? context_.claims.run(attempt) : attempt())
            return std::move(*reply);
    }
    return Reply::failure(ENOENT);
}

Fd OpenCalls::stand_in_for(const Call& call, int base, const std::string& text, int flags) try {
    if (context_.orders.has_namespaces || !may_name_ancestor(context_.orders, text)) return {};
    const auto follow = (flags & O_NOFOLLOW) == 0 ? Resolver::Follow::yes : Resolver::Follow::no;
    return open_ancestor(context_, context_.resolver.resolve(call, base, text, follow), flags);
} catch (const Failure&) {
    return {};
}

/// Letting the call proceed is safe, because Landlock lets the command open nothing else for
/// writing.
bool OpenCalls::kernel_may_open(const std::string& device, int flags) const {
    const Orders& orders = context_.orders;
    const int access = flags & O_ACCMODE;
    return orders.landlock_abi > 0 && (access == O_WRONLY || access == O_RDWR) &&
           (std::ranges::contains(orders.files.devices, device) ||
            (orders.files.has_private_dev && is_within(device, "/dev/pts")));
}

std::optional<Reply> OpenCalls::try_to_open(const Call& call, int base, const std::string& text,
                                            int flags, mode_t mode) {
    const bool may_create = (flags & O_CREAT) != 0 || is_unnamed(flags);
    const bool follows = text.ends_with('/') ? (flags & O_CREAT) == 0
                                             : (flags & O_NOFOLLOW) == 0 && !is_exclusive(flags);
    Place place = context_.resolver.resolve(call, base, text,
                                            follows ? Resolver::Follow::yes : Resolver::Follow::no);
    const bool creates = is_unnamed(flags) || (may_create && !place.status);
    const Action action = creates || writes(flags) ? Action::write : Action::read;
    if (const int error = context_.judge.unreachable(action, place, (flags & O_CREAT) == 0))
        return Reply::failure(error);
    if (place.wants_folder && place.final_dots.empty() && (flags & O_CREAT) != 0)
        return Reply::failure(EISDIR);
    if (place.status && is_exclusive(flags) && !is_removed_for_git(place))
        return Reply::failure(EEXIST);
    // Whoever redirected a stream to a file meant the command to have it, as /dev/stdout too.
    if (place.is_by_descriptor && !creates &&
        context_.shared.streams.permit(FileId::of(*place.status), flags)) {
        return reopen_stream(call, place, flags);
    }
    if (place.handle) return reopen(call, place, flags);

    const bool is_closed_write =
        action == Action::write && !context_.judge.decide(action, place.path).allowed();
    if (is_closed_write && !is_unnamed(flags) && !place.wants_folder) {
        if (auto reply = begin_draft(call, place, flags, mode)) return reply;
    }
    if (place.status && is_exclusive(flags)) return Reply::failure(EEXIST);
    if (is_closed_write && creates && context_.git.may_make_empty(place.path)) {
        context_.judge.require_spellings(Action::write, place);
        context_.judge.report(Action::write, place.path, Judge::Counts::if_still_empty);
        return create(call, place, flags & ~(O_ACCMODE | O_TRUNC), mode);
    }
    if (!(action == Action::read && context_.judge.is_scaffolding(place)))
        context_.judge.require(action, place);
    if (place.is(S_IFCHR) || place.is(S_IFBLK)) return open_device(call, place, flags);
    if (creates && !is_unnamed(flags)) require_harmless_repository(context_, place);
    if (writes(flags) && place.is(S_IFREG)) prepare_writing(place, flags);
    Reply reply = creates ? create(call, place, flags, mode) : open_existing(call, place, flags);
    // Something outside has made or removed the file since it was judged.
    const bool is_outdated = (flags & O_CREAT) != 0 && !is_exclusive(flags) &&
                             reply.value == (creates ? -EEXIST : -ENOENT);
    return is_outdated ? std::nullopt : std::optional(std::move(reply));
}

/// Git believes that it has removed the file: see whole_or_nothing.cpp.
bool OpenCalls::is_removed_for_git(const Place& place) const {
    const auto& git = context_.recording.git_command();
    return git && git->guarded.lock()->unconfirmed.contains(place.path);
}

std::optional<Drafts::Terms> OpenCalls::terms_for_new(const Call& call, const Place& place) {
    using Kind = Drafts::Terms::Kind;
    if (auto content = context_.worktrees.content_for(place.path))
        return {{Kind::fixed, std::move(*content)}};
    if (context_.worktrees.is_registration(place.path)) return {{Kind::worktree_registration}};
    if (context_.git.is_bare_config(place.path)) return {{Kind::bare_config}};
    if (is_lfs_installing(context_, call, place))
        return {{.kind = Kind::lfs_hook, .is_hook = true}};
    if (place.name == ".git" && context_.recording.git_command() &&
        context_.judge.is_guarded_by_default(place.path))
        return {{Kind::submodule_pointer}};
    return std::nullopt;
}

std::optional<Drafts::Terms> OpenCalls::terms_for_existing(const Call& call, const Place& place,
                                                           int flags, mode_t mode) {
    using Kind = Drafts::Terms::Kind;
    if (!place.is(S_IFREG)) return std::nullopt;
    if (place.name == ".git" && context_.recording.git_command() &&
        context_.submodules.module_named(place.path, text_at(place.path)))
        return {{Kind::submodule_pointer}};
    const bool is_checked_out = is_removed_for_git(place);
    if (is_checked_out && ((mode ^ place.status->st_mode) & S_IXUSR) != 0)
        context_.judge.refuse(Action::write, place.path);
    if (!is_checked_out && !is_hook_reinstalled(context_, call, place, flags)) return std::nullopt;
    return plain_file_at(place.path).transform([&](Worktrees::Content content) {
        return Drafts::Terms{Kind::fixed, std::move(content), !is_checked_out};
    });
}

/// Unset unless the file is one that is judged by what it holds.
std::optional<Reply> OpenCalls::begin_draft(const Call& call, const Place& place, int flags,
                                            mode_t mode) {
    auto terms =
        place.status ? terms_for_existing(call, place, flags, mode) : terms_for_new(call, place);
    if (!terms) return std::nullopt;
    if (!place.status) context_.judge.require_spellings(Action::write, place);
    const bool links_worktree = terms->kind == Drafts::Terms::Kind::fixed &&
                                RepositoryGuards::may_complete_repository(place.name);
    const ActingAs caller(call);
    Reply reply = Reply::opened(
        context_.shared.drafts.begin(context_, place, flags, mode, std::move(*terms)), flags);
    reply.is_watched_for_close = true;
    if (links_worktree) context_.ledger.note_repository_change();
    return reply;
}

void OpenCalls::prepare_writing(Place& place, int flags) {
    context_.hard_links.prepare_change(place, HardLinks::Needs::write_access);
    const bool only_appends = (flags & (O_APPEND | O_TRUNC)) == O_APPEND;
    context_.recording.before_writing(place, only_appends ? Recording::Writing::at_end
                                                          : Recording::Writing::anywhere);
}

Reply OpenCalls::create(const Call& call, const Place& place, int flags, mode_t mode) {
    if (is_device_path(place.path)) return Reply::failure(EACCES);
    const ActingAs caller(call);
    const int how = flags | own_flags | O_NOFOLLOW | (is_unnamed(flags) ? 0 : O_EXCL);
    const auto open = [&] { return ::openat(place.folder.get(), place.name.c_str(), how, mode); };
    Reply reply = Reply::opened(
        Fd(is_unnamed(flags) ? open() : context_.recording.create(place, open)), flags);
    reply.may_be_changed = writes(flags);
    if (reply.fd && !is_unnamed(flags)) reply.made_path = place.path;
    return reply;
}

Reply OpenCalls::open_existing(const Call& call, const Place& place, int flags) {
    if (place.wants_folder && !place.is(S_IFDIR)) return Reply::failure(ENOTDIR);
    if (place.is(S_IFDIR) && (flags & O_CREAT) != 0) return Reply::failure(EISDIR);
    // It was judged as a file that exists, so it must not be created if it has just gone.
    const int existing = (flags | own_flags) & ~O_CREAT;
    const std::string name = place.handle ? path_through(place.handle) : place.name;
    const int how = place.handle ? existing & ~O_NOFOLLOW : existing | O_NOFOLLOW;
    const bool is_named_pipe = place.is(S_IFIFO) && !place.description.starts_with("pipe:");
    if (is_named_pipe) context_.shared.waits.end_abandoned();
    if (is_named_pipe && (flags & O_NONBLOCK) == 0 && (flags & O_ACCMODE) != O_RDWR) {
        // Held by its inode, since the name may mean something else by the time the other end
        // comes.
        Fd fifo(or_fail(
            ::openat(place.folder.get(), name.c_str(), O_PATH | O_CLOEXEC | (how & O_NOFOLLOW))));
        context_.claims.release();
        return context_.shared.waits.run(
            call, Waits::Expected::lasting, std::move(fifo), [&](const Fd& held) {
                return Reply::opened(Fd(::open(path_through(held).c_str(), existing & ~O_NOFOLLOW)),
                                     flags);
            });
    }
    const bool truncates = (flags & O_TRUNC) != 0 && (flags & O_ACCMODE) != O_RDONLY &&
                           !place.handle && place.is(S_IFREG) && place.status->st_size > 0;
    Reply reply = Reply::opened(
        Fd(::openat(place.folder.get(), name.c_str(), truncates ? how & ~O_TRUNC : how)), flags);
    reply.truncates = truncates;
    reply.may_be_changed = writes(flags) && !place.is_by_descriptor;
    return reply;
}

Reply OpenCalls::reopen_stream(const Call& call, const Place& place, int flags) {
    Reply reply = open_existing(call, place, flags);
    if (!reply.is_failure(EACCES)) return reply;
    // Landlock keeps the warden from opening a file that a later command has brought along.
    Fd same = context_.shared.streams.copy(FileId::of(*place.status), flags);
    return same ? Reply::opened(std::move(same), flags) : std::move(reply);
}

/// /dev/stdout, /proc/self/fd/N and the like, where they lead to no path.
Reply OpenCalls::reopen(const Call& call, Place& place, int flags) {
    if (is_unnamed(flags)) return Reply::failure(ENOENT);
    if (!may_use_unnamed(context_, place, writes(flags) ? Action::write : Action::read))
        return Reply::failure(EACCES);
    if (writes(flags) && place.is(S_IFREG)) prepare_writing(place, flags);
    return open_existing(call, place, flags);
}

Reply OpenCalls::open_device(const Call& call, const Place& place, int flags) {
    const Orders& orders = context_.orders;
    // Some drivers tie a descriptor to whoever opens it.
    if (kernel_may_open(place.path, flags))
        return may_keep_waiting(place) ? Reply::proceed().interruptible() : Reply::proceed();
    if (place.path == "/dev/tty")
        return Reply::opened(Fd(::open(terminal_of(call).c_str(), (flags | own_flags) & ~O_CREAT)),
                             flags);
    if (orders.files.has_private_dev) return open_existing(call, place, flags);
    if (last_name_of(place.path) == "ptmx") return open_new_terminal(place, flags);
    if (is_within(place.path, "/dev/pts") &&
        !context_.shared.streams.include(FileId::of(*place.status))) {
        struct stat made{};
        const auto terminals = context_.shared.terminals.lock();
        const auto known = terminals->find(place.path);
        if (known == terminals->end() || ::fstat(known->second.get(), &made) != 0 ||
            made.st_nlink == 0)
            return Reply::failure(EACCES);
    }
    return open_existing(call, place, flags);
}

Reply OpenCalls::open_new_terminal(const Place& place, int flags) {
    Fd master(or_fail(::open(place.path.c_str(), (flags | own_flags | O_NOFOLLOW) & ~O_CREAT)));
    unsigned number = 0;
    or_fail(::ioctl(master.get(), TIOCGPTN, &number));
    const std::string path = "/dev/pts/" + std::to_string(number);
    (*context_.shared.terminals.lock())[path] = Fd(::open(path.c_str(), O_PATH | O_CLOEXEC));
    return Reply::opened(std::move(master), flags);
}

} // namespace cordon::sandbox
