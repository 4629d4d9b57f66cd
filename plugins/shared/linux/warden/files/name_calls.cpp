#include "linux/warden/files/name_calls.hpp"

#include "cordon/repository_guard.hpp"
#include "linux/common/kernel.hpp"
#include "linux/warden/files/same_content.hpp"
#include "linux/warden/git/hook_files.hpp"
#include "platform/posix/folder.hpp"

#include <sys/syscall.h>

#include <cstdio>

namespace cordon::sandbox {
namespace {

/// A name that exists gives EEXIST before any refusal, which `mkdir -p` relies on.
void require_vacant(FileContext& context, const Place& place) {
    context.judge.require_reachable(Action::write, place, false);
    if (place.status) throw Failure{EEXIST};
    if (is_device_path(place.path)) throw Failure{EACCES};
}

void require_existing(FileContext& context, const Place& place) {
    context.judge.require_reachable(Action::write, place, true);
    if (is_device_path(place.path)) throw Failure{EACCES};
}

/// One side of a move: the entry's path, and the path of what is being moved as a whole.
struct Side {
    AbsolutePath path;
    const AbsolutePath& moved;
};

void prepare_repository_move(FileContext& context, const Side& from, const Side& to) {
    const RepositoryGuards& repositories = context.judge.repositories();
    const bool is_bare = RepositoryGuards::is_bare(from.path);
    if (is_bare && repositories.watches(to.path) && !repositories.watches(from.path))
        context.links.admit_bare_repository(from.path, to.path);
    if (is_bare || posix::type_of(from.path / ".git") != 0) context.ledger.note_repository_change();
}

void require_entry_movable(FileContext& context, const Side& from, const Side& to, unsigned type) {
    Judge& judge = context.judge;
    const posix::Move move{from.moved, to.moved};
    const auto is_open = [&](const Side& side) {
        const bool is_allowed = judge.decide(Action::write, side.path, &move).allowed() ||
                                context.git.moves_with_repository(side.path, side.moved);
        if (!is_allowed && !context.git.may_carry(side.path, side.moved, type == DT_DIR))
            judge.refuse(Action::write, side.path, &move);
        if (type == DT_LNK) judge.require_link_allowed(side.path);
        return is_allowed;
    };
    // Git's guarded files may move only from one guarded place to another.
    const bool was_open = is_open(from);
    if (is_open(to) != was_open) judge.refuse(Action::write, was_open ? to.path : from.path);
    const auto can_connect = [&](const Side& side) {
        return judge.rules().is_private(side.path) ||
               judge.decide(Action::socket, side.path).allowed();
    };
    if (type == DT_SOCK && can_connect(to) && !can_connect(from))
        judge.refuse(Action::socket, from.path);
    if (type == DT_LNK) {
        const auto text = posix::read_link(from.path);
        if (!text) throw Failure{errno};
        context.links.admit(context.links.entries_for(to.path, *text, &move), &move);
    }
    if (type != DT_DIR) return;
    const auto entries = posix::list_folder(from.path);
    if (!entries) throw Failure{EACCES};
    if (::access(from.path.c_str(), X_OK) != 0) judge.require_folder_open(to.path, 0);
    const auto may_be_gits = [](const posix::FolderEntry& entry) {
        return RepositoryGuards::may_complete_repository(entry.name);
    };
    if (std::ranges::any_of(*entries, may_be_gits)) prepare_repository_move(context, from, to);
    for (const auto& entry : *entries) {
        require_entry_movable(context, {from.path / entry.name, from.moved},
                              {to.path / entry.name, to.moved}, entry.type);
    }
}

/// A move takes every entry from one path and puts it at another, so each must be writable at both.
void require_movable(FileContext& context, const Place& from, const Place& to) {
    if (from.is(S_IFDIR) || from.is(S_IFLNK)) {
        context.claims.tree(from.path);
        context.claims.tree(to.path);
    }
    context.judge.require_spellings(Action::write, from);
    context.judge.require_spellings(Action::write, to);
    require_entry_movable(context, {from.path, from.path}, {to.path, to.path},
                          IFTODT(from.status->st_mode));
}

Reply serve_mkdir(FileContext& context, const Call& call, PathArgument path, mode_t mode) {
    const std::string text = call.text(path.index);
    // Installers make each parent of each file, so most of these exist already.
    if (text.starts_with('/') && !is_within(text, "/dev") &&
        kernel::open_without_links(text, O_PATH))
        return Reply::failure(EEXIST);
    const Place place = context.resolver.resolve(call, path.base, text, Resolver::Follow::no);
    if (place.status && place.error == 0) return Reply::failure(EEXIST);
    make_folder(context, place, [&] {
        const ActingAs caller(call);
        return ::mkdirat(place.folder.get(), place.name.c_str(), mode);
    });
    return {};
}

/// The broker has no capabilities, so the kernel makes no real device for it.
Reply make_node(FileContext& context, const Call& call, PathArgument path, mode_t mode,
                dev_t device) {
    const Place place = locate(context, call, path);
    require_new_name(context, place);
    const ActingAs caller(call);
    return Reply::of(context.recording.create(place, [&] {
        return ::mknodat(place.folder.get(), place.spelled_name().c_str(), mode, device);
    }));
}

Reply make_link(FileContext& context, const Call& call, PathArgument from, PathArgument to,
                int flags) {
    if ((flags & ~(AT_EMPTY_PATH | AT_SYMLINK_FOLLOW)) != 0) return Reply::failure(EINVAL);
    const Place source = locate_at(context, call, from, flags, (flags & AT_SYMLINK_FOLLOW) != 0);
    context.judge.require_reachable(Action::read, source, true);
    if (source.wants_folder && !source.is(S_IFDIR)) return Reply::failure(ENOTDIR);
    const Place target = locate(context, call, to);
    require_new_name(context, target);
    if (target.wants_folder) return Reply::failure(ENOENT);
    if (source.is(S_IFDIR) || is_device_path(source.path)) return Reply::failure(EPERM);
    if (source.handle) {
        // Only a file made with O_TMPFILE, which has never had a name, can be linked like this.
        if (source.status->st_nlink > 0) return Reply::failure(EXDEV);
        or_fail(context.recording.create(target, [&] {
            return ::linkat(AT_FDCWD, path_through(source.handle).c_str(), target.folder.get(),
                            target.spelled_name().c_str(), AT_SYMLINK_FOLLOW);
        }));
        context.hard_links.note_new_name(source);
        return {};
    }
    // Tools that link from a read-only store copy instead when they see EXDEV.
    const Decision decision = context.judge.decide(Action::write, source.path);
    if (decision.reason == Decision::Reason::not_granted ||
        (decision.is_closed() && decision.rule->is_for_private_folder))
        return Reply::failure(EXDEV);
    require_movable(context, source, target);
    or_fail(context.recording.link(source, target, [&] {
        return ::linkat(source.folder.get(), source.spelled_name().c_str(), target.folder.get(),
                        target.spelled_name().c_str(), 0);
    }));
    context.hard_links.note_new_name(source);
    return {};
}

/// Removes one of the files that join a worktree to its repository, if the command could have.
void drop_pointer(FileContext& context, const AbsolutePath& path) {
    const Place pointer = claim_place(context, path);
    if (!pointer.is(S_IFREG) || !context.worktrees.may_remove(path)) return;
    context.recording.remove(
        pointer, [&] { return ::unlinkat(pointer.folder.get(), pointer.name.c_str(), 0); });
}

Reply serve_rename(FileContext& context, const Call& call, PathArgument from, PathArgument to,
                   unsigned flags) {
    if ((flags & ~unsigned{RENAME_NOREPLACE | RENAME_EXCHANGE}) != 0) return Reply::failure(EINVAL);
    const Place source = locate(context, call, from);
    // The kernel finds both folders before it looks at either name.
    context.judge.require_reachable(Action::write, source, false);
    const Place target = locate(context, call, to);
    context.judge.require_reachable(Action::write, target, false);
    return move_name(context, source, target, flags);
}

} // namespace

void make_folder(FileContext& context, const Place& place, const Recording::Change& make) {
    require_vacant(context, place);
    context.judge.require_spellings(Action::write, place);
    if (!context.judge.decide(Action::write, place.path).allowed() &&
        !context.git.may_make_folder(place.path) &&
        !context.worktrees.may_make_folder(place.path) &&
        !context.submodules.may_make_folder(place.path) &&
        !context.judge.rules().leads_to_grant(place.path)) {
        context.judge.refuse(Action::write, place.path);
    }
    require_harmless_repository(context, place);
    or_fail(context.recording.create(place, make));
    try {
        // The umask and the parent's access control list both have a say in the mode.
        struct stat made{};
        or_fail(::fstatat(place.folder.get(), place.name.c_str(), &made, AT_SYMLINK_NOFOLLOW));
        context.judge.require_folder_open(place.path, made.st_mode);
        if (place.name == ".git") {
            context.ledger.note_repository_change();
            context.git.admit_work_tree(place.path.parent());
            context.submodules.note_new_repository(place.path.parent());
        }
    } catch (...) {
        ::unlinkat(place.folder.get(), place.name.c_str(), AT_REMOVEDIR);
        throw;
    }
}

Reply make_symlink(FileContext& context, const Place& place, const std::string& text) {
    context.claims.tree(place.path);
    if (context.worktrees.may_make_link(place.path, text)) {
        require_vacant(context, place);
        context.judge.require_spellings(Action::write, place);
    } else {
        require_new_name(context, place);
        context.judge.require_link_allowed(place.path);
        context.links.admit(context.links.entries_for(place.path, text));
    }
    return Reply::of(context.recording.create(place, [&] {
        return ::symlinkat(text.c_str(), place.folder.get(), place.spelled_name().c_str());
    }));
}

Reply remove_name(FileContext& context, const Place& place, int flags) {
    if (const int error = context.judge.unreachable(Action::write, place, true))
        return Reply::failure(error);
    if (!place.final_dots.empty()) {
        const int error_for_folder = place.final_dots == "." ? EINVAL : ENOTEMPTY;
        return Reply::failure((flags & AT_REMOVEDIR) != 0 ? error_for_folder : EISDIR);
    }
    require_existing(context, place);
    // Git prunes empty folders by trying each parent, so what would fail anyway is no refusal.
    if (place.is(S_IFDIR) && !context.judge.decide(Action::write, place.path).allowed() &&
        !posix::entries_of(place.path).empty())
        return Reply::failure((flags & AT_REMOVEDIR) != 0 ? ENOTEMPTY : EISDIR);
    if (is_rewritten_by_husky(context, place)) return {};
    if (const auto pointer = context.worktrees.pointer_that_depends_on(place.path))
        drop_pointer(context, *pointer);
    if (context.git.may_remove(place.path) || context.worktrees.may_remove(place.path) ||
        context.submodules.may_remove(place.path)) {
        context.judge.require_spellings(Action::write, place);
    } else {
        context.judge.require(Action::write, place);
        if (place.is(S_IFLNK)) context.judge.require_link_allowed(place.path);
    }
    const auto remove = [&] {
        return ::unlinkat(place.folder.get(), place.spelled_name().c_str(), flags);
    };
    // Programs find out what a name is by trying each way, and nothing need be kept for the wrong
    // one.
    const bool is_right_way = place.is(S_IFDIR) == ((flags & AT_REMOVEDIR) != 0);
    Reply reply = Reply::of(is_right_way ? context.recording.remove(place, remove) : remove());
    if (reply.value == 0) context.hard_links.note_lost_name(place);
    return reply;
}

Reply move_name(FileContext& context, const Place& source, const Place& target, unsigned flags) {
    if (!source.final_dots.empty()) return Reply::failure(EBUSY);
    if (!target.final_dots.empty())
        return Reply::failure((flags & RENAME_NOREPLACE) != 0 ? EEXIST : EBUSY);
    require_existing(context, source);
    context.judge.require_reachable(Action::write, target, (flags & RENAME_EXCHANGE) != 0);
    if (target.status && (flags & RENAME_NOREPLACE) != 0) return Reply::failure(EEXIST);
    if (is_device_path(target.path)) return Reply::failure(EBUSY);

    if ((flags & RENAME_EXCHANGE) == 0 && context.git.is_guarded_config(target.path)) {
        context.judge.require(Action::write, source);
        context.recording.before_writing(source, Recording::Writing::anywhere);
        context.git.prepare_new_config(source, target, [&](const std::string& folder) {
            context.links.admit_remote(target.path, folder);
        });
        return Reply::of(context.recording.move(source, target, false, [&] {
            return ::renameat(source.folder.get(), source.name.c_str(), target.folder.get(),
                              target.name.c_str());
        }));
    }
    if ((flags & RENAME_EXCHANGE) == 0 && would_change_nothing(context, source, target))
        return remove_name(context, source, 0);
    // Claude Code moves the record of a removed worktree aside, where this would lead elsewhere.
    if (source.is(S_IFDIR) && source.path.parent().name() == "worktrees") {
        for (const char* name : {"commondir", "gitdir"}) drop_pointer(context, source.path / name);
    }
    require_movable(context, source, target);
    if ((flags & RENAME_EXCHANGE) != 0) require_movable(context, target, source);
    if (!target.status) require_harmless_repository(context, target);
    if (target.is(S_IFLNK)) context.judge.require_link_allowed(target.path);
    Reply reply =
        Reply::of(context.recording.move(source, target, (flags & RENAME_EXCHANGE) != 0, [&] {
            return ::renameat2(source.folder.get(), source.spelled_name().c_str(),
                               target.folder.get(), target.spelled_name().c_str(), flags);
        }));
    const bool replaces = (flags & RENAME_EXCHANGE) == 0 && target.status &&
                          FileId::of(*target.status) != FileId::of(*source.status);
    if (reply.value == 0 && replaces) context.hard_links.note_lost_name(target);
    return reply;
}

void require_harmless_repository(FileContext& context, const Place& place) {
    if (!RepositoryGuards::may_complete_repository(place.name)) return;
    const AbsolutePath folder = place.path.parent();
    // Two calls must not each add a part of one repository, unaware of the other's.
    context.claims.tree(folder);
    if (!RepositoryGuards::is_bare(folder, place.name) || RepositoryGuards::is_bare(folder)) return;
    context.ledger.note_repository_change();
    if (!context.judge.repositories().watches(folder)) return;
    if (posix::folded(place.name) == "commondir" &&
        is_closed_in_repository(place.path, context.judge.rules().cursor_at(place.path).hits,
                                place.path))
        context.judge.refuse_because(place.path, repository_guard().because, true);
    context.links.admit_bare_repository(folder, folder);
}

void require_new_name(FileContext& context, const Place& place) {
    require_vacant(context, place);
    context.judge.require(Action::write, place);
    require_harmless_repository(context, place);
}

std::optional<Reply> change_names(FileContext& context, const Call& call) {
    [[maybe_unused]] const auto here = [](std::size_t index) {
        return PathArgument{AT_FDCWD, index};
    };
    const auto at = [&](std::size_t index) { return PathArgument{call.integer(index), index + 1}; };
    switch (call.number()) {
#ifdef SYS_mkdir // Newer architectures have only the *at calls.
    case SYS_mkdir: return serve_mkdir(context, call, here(0), call.mode(1));
    case SYS_mknod:
        return make_node(context, call, here(0), call.mode(1), call.argument(2) & UINT32_MAX);
    case SYS_symlink: return make_symlink(context, locate(context, call, here(1)), call.text(0));
    case SYS_link: return make_link(context, call, here(0), here(1), 0);
    case SYS_unlink: return remove_name(context, locate(context, call, here(0)), 0);
    case SYS_rmdir: return remove_name(context, locate(context, call, here(0)), AT_REMOVEDIR);
    case SYS_rename: return serve_rename(context, call, here(0), here(1), 0);
#endif
#ifdef SYS_renameat
    case SYS_renameat: return serve_rename(context, call, at(0), at(2), 0);
#endif
    case SYS_mkdirat: return serve_mkdir(context, call, at(0), call.mode(2));
    case SYS_mknodat:
        return make_node(context, call, at(0), call.mode(2), call.argument(3) & UINT32_MAX);
    case SYS_symlinkat: return make_symlink(context, locate(context, call, at(1)), call.text(0));
    case SYS_linkat: return make_link(context, call, at(0), at(2), call.integer(4));
    case SYS_unlinkat: return remove_name(context, locate(context, call, at(0)), call.integer(2));
    case SYS_renameat2:
        return serve_rename(context, call, at(0), at(2), static_cast<unsigned>(call.integer(4)));
    default: return std::nullopt;
    }
}

} // namespace cordon::sandbox
