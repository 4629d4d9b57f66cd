#pragma once

#include "linux/common/locked.hpp"
#include "linux/warden/git/worktrees.hpp"

#include <atomic>
#include <list>

namespace cordon::sandbox {

struct FileContext;

/// Lets a command create a guarded file that is judged by what it holds, such as a bare
/// repository's config. Git on the host must never see text that has not been judged, so the
/// command writes to a file in memory, and the real file stays as it was made until that is closed.
class Drafts {
public:
    /// Creates the file at `place`, and returns the descriptor for the command. The file is empty,
    /// unless there is only one `content` that it may have.
    Fd begin(FileContext& context, const Place& place, int flags, mode_t mode,
             std::optional<Worktrees::Content> content);
    /// Puts each draft that has been closed in its place, or else reports it and removes the file.
    /// Hold no claim.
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
        std::optional<Worktrees::Content> content;
    };

    static void put_in_place(FileContext& context, const Draft& draft);

    Locked<std::list<Draft>> open_;
    Locked<std::set<AbsolutePath>> made_;
    std::atomic<std::size_t> unsettled_ = 0;
    std::mutex settling_; ///< A call that follows a close must find the draft in place.
};

} // namespace cordon::sandbox
