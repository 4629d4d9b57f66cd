#pragma once

#include "linux/warden/git/git_rules.hpp"

namespace cordon::sandbox {

/// Lets `git submodule` add and initialise submodules. A submodule's `.git` file may point only
/// into its repository's `modules` folder, where config and hooks are guarded. Each module has one
/// such file at most, in the folder that its `core.worktree` names. With a second, that folder
/// could be swapped for a link, and the host's git would check files out wherever it led.
class Submodules {
public:
    Submodules(const Orders& orders, Judge& judge, GitRules::NewRepositories& made_in_this_run)
        : orders_(orders), judge_(judge), made_in_this_run_(made_in_this_run) {}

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
};

} // namespace cordon::sandbox
