#include "linux/warden/git/whole_or_nothing.hpp"

#include "linux/warden/files/same_content.hpp"
#include "linux/warden/git/put_back.hpp"
#include "platform/posix/folder.hpp"

#include <sys/syscall.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

/// A call by which git changes a name or a file's content.
struct GitChange {
    enum class Kind { open, removal, other };

    Kind kind;
    PathArgument path;
};

std::optional<GitChange> change_in(const Call& call) {
    using Kind = GitChange::Kind;
    const PathArgument at{call.integer(0), 1};
    const auto opening = [&](PathArgument path) {
        const bool writes = (call.integer(path.index + 1) & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0;
        return writes ? std::optional(GitChange{Kind::open, path}) : std::nullopt;
    };
    switch (call.number()) {
#ifdef SYS_open // Newer architectures have only the *at calls.
    case SYS_open: return opening({AT_FDCWD, 0});
    case SYS_unlink: return GitChange{Kind::removal, {AT_FDCWD, 0}};
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_rename: return GitChange{Kind::other, {AT_FDCWD, 0}};
    case SYS_link:
    case SYS_symlink: return GitChange{Kind::other, {AT_FDCWD, 1}};
#endif
    case SYS_openat: return opening(at);
    case SYS_unlinkat: return GitChange{call.integer(2) == 0 ? Kind::removal : Kind::other, at};
#ifdef SYS_renameat
    case SYS_renameat:
#endif
    case SYS_renameat2:
    case SYS_mkdirat: return GitChange{Kind::other, at};
    case SYS_symlinkat: return GitChange{Kind::other, {call.integer(1), 2}};
    case SYS_linkat: return GitChange{Kind::other, {call.integer(2), 3}};
    default: return std::nullopt;
    }
}

/// These end with an error when they are refused. Others, such as `apply`, would end as if all were
/// well, and have to be stopped.
bool fails_by_itself(std::string_view subcommand) {
    constexpr auto known = std::to_array<std::string_view>(
        {"am", "checkout", "cherry-pick", "clean", "clone", "merge", "mv", "pull", "rebase",
         "reset", "restore", "revert", "rm", "stash", "submodule", "switch", "worktree"});
    return std::ranges::contains(known, subcommand);
}

Fd open_nothing() { return Fd(::open("/dev/null", O_WRONLY | O_CLOEXEC)); }

class GitCall {
public:
    GitCall(FileContext& context, const Call& call, GitChange change, GitCommand& git)
        : context_(context), call_(call), change_(change), git_(git) {}

    Reply serve(const std::function<Reply()>& perform) {
        const std::string text = call_.text(change_.path.index);
        if (is_device_path(text)) return perform();
        git_.earlier.note_next_change(call_.thread());
        const bool is_on_index = last_name_of(text) == "index.lock";
        if (!git_.has_failed && must_fail(is_on_index && change_.kind != GitChange::Kind::open))
            fail();
        if (git_.has_failed) return go_on_in_vain();
        if (change_.kind == GitChange::Kind::removal && defers_removal()) return {};
        try {
            if (change_.kind == GitChange::Kind::removal) require_worktree_removable();
            Reply reply = perform();
            if (is_on_index && !reply.made_path.empty()) git_.index_locks.emplace(reply.made_path);
            return reply;
        } catch (const WriteRefused& refusal) {
            if (!is_in_work_tree(refusal.path)) throw;
            const bool will_fail_later = holds_index();
            const bool may_seem_done =
                !git_.earlier.empty() || change_.kind == GitChange::Kind::removal;
            fail();
            if (will_fail_later) return go_on_in_vain();
            if (may_seem_done) stop_unless_it_fails();
            throw;
        }
    }

private:
    [[nodiscard]] bool holds_index() const {
        return std::ranges::any_of(git_.index_locks,
                                   [](const auto& lock) { return posix::type_of(lock) != 0; });
    }

    /// Git works from the top of its work tree, and names each file from there. It reports what
    /// else it is refused, and may succeed without it, as a commit does without its tidying.
    [[nodiscard]] bool is_in_work_tree(const AbsolutePath& path) const {
        const AbsolutePath top(posix::read_link(call_.caller().link_to(AT_FDCWD)).value_or("/"));
        const bool is_named_by_git = is_within(path, top) || is_removing_worktree();
        return is_named_by_git && !path.text().contains("/.git/") &&
               !is_within_any(path, context_.orders.git_dirs) && !RepositoryGuards::is_bare(top);
    }

    [[nodiscard]] bool is_removing_worktree() const {
        return std::ranges::contains_subrange(call_.caller().arguments(),
                                              Paths{"worktree", "remove"});
    }

    /// Its guarded files could not be put back once they had gone, so all are judged first.
    void require_worktree_removable() {
        if (!git_.earlier.empty() || !is_removing_worktree()) return;
        context_.worktrees.require_removable(locate(context_, call_, change_.path).path);
    }

    [[nodiscard]] bool must_fail(bool ends_checkout) {
        const auto guarded = git_.guarded.lock();
        return guarded->is_any_refused || (ends_checkout && !guarded->unconfirmed.empty());
    }

    /// Git removes a file before it writes it, and may well write what was there. So a guarded one
    /// stays, and is compared with what comes.
    bool defers_removal() {
        if (git_.index_locks.empty()) return false;
        const Place place = locate(context_, call_, change_.path);
        if (!may_be_compared(context_, place) || context_.git.may_remove(place.path) ||
            context_.worktrees.may_remove(place.path) || !is_in_work_tree(place.path) ||
            !holds_index())
            return false;
        git_.guarded.lock()->unconfirmed.insert(place.path);
        return true;
    }

    void fail() {
        git_.has_failed = true;
        for (const AbsolutePath& path : std::exchange(git_.guarded.lock()->unconfirmed, {}))
            context_.judge.report_closed(path);
        context_.release();
        context_.recording.keep_for(nullptr);
        const bool is_whole = put_back(context_, std::exchange(git_.earlier, {}));
        context_.judge.tell(is_whole ? message::Remark::Kind::git_put_back
                                     : message::Remark::Kind::git_put_back_in_part);
    }

    void stop_unless_it_fails() const {
        if (!git_.has_ended() && !fails_by_itself(git_.subcommand()))
            ::kill(git_.first_process, SIGTERM);
    }

    /// Changes to the work tree seem to work, so that git gets as far as naming every file that it
    /// needs. It fails when it comes to the index or a ref. What it would say then is misleading.
    Reply go_on_in_vain() {
        static_cast<void>(call_.give(open_nothing(), 0, SECCOMP_ADDFD_FLAG_SETFD, STDERR_FILENO));
        const Place place = locate(context_, call_, change_.path);
        if (!is_in_work_tree(place.path)) {
            stop_unless_it_fails();
            return Reply::failure(EACCES);
        }
        const bool is_pruned_in_vain = place.is(S_IFDIR) && !posix::entries_of(place.path).empty();
        if (!is_pruned_in_vain && !context_.git.may_remove(place.path))
            context_.judge.report_closed(place.path);
        return change_.kind == GitChange::Kind::open ? Reply::opened(open_nothing(), O_CLOEXEC)
                                                     : Reply();
    }

    FileContext& context_;
    const Call& call_;
    GitChange change_;
    GitCommand& git_;
};

} // namespace

Reply keep_git_whole(FileContext& context, const Call& call,
                     const std::function<Reply()>& perform) {
    const auto change = change_in(call);
    const auto git = change ? context.shared.git_commands.of(call.caller()) : nullptr;
    context.recording.keep_for(git);
    if (!git) return perform();
    const std::scoped_lock turn(git->turn);
    return GitCall(context, call, *change, *git).serve(perform);
}

} // namespace cordon::sandbox
