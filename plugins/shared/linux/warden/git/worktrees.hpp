#pragma once

#include "linux/warden/files/judge.hpp"

namespace cordon::sandbox {

/// Lets `git worktree` add and remove linked worktrees of the workspace's repository. Their guarded
/// files are judged by what they hold: git's pointers must lead to this repository, and any other
/// must be the same as its twin in the workspace's own tree.
class Worktrees {
public:
    /// What a guarded file is made with, whatever the command goes on to write.
    struct Content {
        std::string text;
        mode_t mode = 0644;

        bool operator==(const Content&) const = default;
    };

    /// The tops of the worktrees that this run has made.
    using Made = Locked<std::set<AbsolutePath>>;

    Worktrees(const Orders& orders, Judge& judge, Claims& claims, Made& made);

    /// Whether `path` is the file in which the repository names a new worktree's folder.
    [[nodiscard]] bool is_registration(const AbsolutePath& path) const;
    /// Refuses unless `text` names an empty folder that the command may write.
    void admit_registration(const AbsolutePath& path, const std::string& text);
    /// Unset unless a guarded file may be made at `path`.
    std::optional<Content> content_for(const AbsolutePath& path);

    [[nodiscard]] bool may_make_folder(const AbsolutePath& path) const;
    [[nodiscard]] bool may_make_link(const AbsolutePath& path, const std::string& text) const;
    [[nodiscard]] bool may_remove(const AbsolutePath& path) const;
    /// Refuses unless all of the worktree that holds `path` may be removed.
    void require_removable(const AbsolutePath& path);
    /// When `git worktree add` fails, it removes the repository's side first. For such a `path`,
    /// this gives the worktree's `.git`, which must go before it: left alone, that would come to
    /// life again with another worktree of the same name.
    [[nodiscard]] std::optional<AbsolutePath>
    pointer_that_depends_on(const AbsolutePath& path) const;

private:
    struct Worktree {
        AbsolutePath git_dir;
        AbsolutePath top;
    };

    /// Whether `folder` is where the repository keeps a worktree other than the workspace's.
    [[nodiscard]] bool is_others_git_dir(const AbsolutePath& folder) const;
    [[nodiscard]] std::optional<AbsolutePath> top_named_in(const std::string& registration) const;
    [[nodiscard]] std::optional<Worktree> holding(const AbsolutePath& path) const;
    /// The guarded file in the workspace's own tree that `path` stands for.
    [[nodiscard]] std::optional<AbsolutePath> twin_of(const AbsolutePath& path) const;
    void require_all_removable(const AbsolutePath& folder);

    const Orders& orders_;
    Judge& judge_;
    Claims& claims_;
    Made& made_;
};

/// Claims `folder`, and says whether it has no entry but `name`. What was there before a folder
/// became a work tree has not been judged as part of one.
bool holds_only(Claims& claims, const AbsolutePath& folder, std::string_view name);

/// Unset unless `path` is a file, and is reached through no link.
std::optional<Worktrees::Content> plain_file_at(const AbsolutePath& path);
/// Empty in that case.
std::string text_at(const AbsolutePath& path);

} // namespace cordon::sandbox
