#pragma once

#include "linux/common/locked.hpp"
#include "linux/warden/git/git_commands.hpp"
#include "linux/warden/git/worktrees.hpp"

#include <atomic>
#include <list>

namespace cordon::sandbox {

struct FileContext;

/// Lets a command write a guarded file that is judged by what it holds, such as a bare repository's
/// config. The host must never see text that has not been judged, so the command writes to a file
/// in memory, and the real file stays as it is until that is closed.
///
/// No call is left to fail by then. So a refusal fails the git that wrote it, or else the command.
class Drafts {
public:
    struct Terms {
        enum class Kind { fixed, bare_config, worktree_registration, submodule_pointer, lfs_hook };

        Kind kind;
        /// For a fixed one: what the file has or is made with, and the command must write too.
        Worktrees::Content content = {};
        bool is_hook = false;
    };

    /// Creates the file at `place` unless it is there, and returns the descriptor for the command.
    Fd begin(FileContext& context, const Place& place, int flags, mode_t mode, Terms terms);
    /// Puts each draft that has been closed in its place, or else reports it. Hold no claim.
    void settle_closed(FileContext& context);
    [[nodiscard]] bool are_open() const { return unsettled_ > 0; }
    /// Whether the file came from a draft, so that its times and mode are the command's to set.
    [[nodiscard]] bool has_made(FileContext& context, const Place& place);

private:
    struct Draft {
        Fd text;
        Fd folder; ///< It may be moved meanwhile.
        std::string name;
        message::CommandNumber command;
        Terms terms;
        std::shared_ptr<GitCommand> git; ///< Null unless git writes it.
        bool is_new;
    };

    static void settle_one(FileContext& context, const Draft& draft);
    static void put_in_place(FileContext& context, const Draft& draft, const AbsolutePath& path);

    Locked<std::list<Draft>> open_;
    Locked<std::set<AbsolutePath>> made_;
    std::atomic<std::size_t> unsettled_ = 0;
    std::mutex settling_; ///< A call that follows a close must find the draft in place.
};

} // namespace cordon::sandbox
