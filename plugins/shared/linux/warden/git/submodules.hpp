#pragma once

#include "linux/warden/git/git_rules.hpp"

namespace cordon::sandbox {

/// Lets `git submodule` add and initialise submodules. A submodule's `.git` file may point only
/// into its repository's `modules` folder, where config and hooks are guarded. Each module has one
/// such file at most, in the folder that its `core.worktree` names. With a second, that folder
/// could be swapped for a link, and the host's git would check files out wherever it led.
class Submodules {
public:
    /// A nested repository's config can be removed, and with it the trace of a module's `.git`
    /// file. So there, only what this run has seen from the start is trusted.
    struct History {
        std::set<AbsolutePath> begun_empty;            ///< The tops of such repositories.
        std::map<AbsolutePath, AbsolutePath> pointers; ///< By module.
    };

    Submodules(const Orders& orders, Judge& judge, GitRules::NewRepositories& made_in_this_run,
               Locked<History>& history)
        : orders_(orders), judge_(judge), made_in_this_run_(made_in_this_run), history_(history) {}

    /// Call once a `.git` folder has been made in `top`.
    void note_new_repository(const AbsolutePath& top);

    /// The module that a `.git` file at `pointer` would name with `text`, if that is a harmless
    /// one.
    [[nodiscard]] std::optional<AbsolutePath> module_named(const AbsolutePath& pointer,
                                                           std::string_view text) const;
    /// The config that the module must have before the file is written, if it has another now.
    /// Refuses if the module belongs to another folder.
    [[nodiscard]] std::optional<std::string> config_for(const AbsolutePath& module,
                                                        const AbsolutePath& pointer);

    [[nodiscard]] bool may_make_folder(const AbsolutePath& path) const;
    [[nodiscard]] bool may_remove(const AbsolutePath& path) const;

private:
    [[nodiscard]] bool is_new_module(const AbsolutePath& folder) const;

    const Orders& orders_;
    Judge& judge_;
    GitRules::NewRepositories& made_in_this_run_;
    Locked<History>& history_;
};

} // namespace cordon::sandbox
