#pragma once

#include "host/host.hpp"

namespace cordon {

/// The nearest folder at or above `start` that has a `.git`. Never the home folder or one above it.
std::optional<AbsolutePath> find_work_tree(const Host& host, AbsolutePath start);

/// What git uses for a workspace. Found by reading files, because running git would obey them.
struct GitLayout {
    std::optional<AbsolutePath> work_tree; ///< Unset outside a repository.
    AbsolutePaths git_dirs;
    /// Those that `.git` names, even if they do not point back. Guards hold there all the same.
    AbsolutePaths named_git_dirs;
    /// Hooks and config files that lie outside the git directories.
    Paths hooks_and_includes;
    Paths user_configs; ///< The user's config, and what it includes.
    Paths user_files;   ///< What that config points to: ignore lists, templates, certificates.
    std::vector<std::string> remote_urls;
    /// The names of the remotes that the user's own config follows or sets up, in any repository.
    std::vector<std::string> users_remotes;
    Paths routes; ///< The paths, as git's files give them, by which all this was found.
};

GitLayout read_git_layout(const Host& host, const AbsolutePath& workspace);

/// What git would run or obey in `folder` that a pattern cannot name: the files that its settings
/// lead to and, unless it has a `.git`, what would make it a harmful bare repository.
AbsolutePaths guarded_in_repository(const Host& host, const AbsolutePath& folder);

} // namespace cordon
