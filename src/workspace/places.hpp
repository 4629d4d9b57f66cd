#pragma once

#include "cordon/spelling.hpp"
#include "host/settings.hpp"
#include "workspace/git_layout.hpp"
#include "workspace/tool_caches.hpp"

namespace cordon {

/// The folders that a policy's paths and variables stand for in one run.
struct Places {
    AbsolutePath workspace;
    bool is_workspace_fixed = false; ///< It was named, or a policy was found in it.
    AbsolutePath temp_dir;
    std::optional<AbsolutePath> session_dir;
    AbsolutePath cache_dir;
    AbsolutePath cache_root; ///< Holds every workspace's cache, and what all runs share.
    AbsolutePath copies_dir; ///< Holds the changes to private folders.
    AbsolutePath undo_dir;   ///< Holds the steps that can be undone.
    GitLayout git;
    Paths tools;
    std::vector<ToolCache> tool_caches;
    /// Cordon's own files, which a later launch obeys.
    Paths own_inputs;
    /// The paths by which these places were found. A later launch must be led the same way.
    Paths routes;
    /// Another sandbox can write these, so no grant follows a link in them.
    AbsolutePaths others_folders;
    PathSpeller speller;
};

/// `session` may be empty. Nothing is created but the folder for caches.
Places locate_places(const Host& host, const Settings& settings, const AbsolutePath& workspace,
                     const std::string& session);

AbsolutePath session_folder(const Host& host, const AbsolutePath& workspace,
                            const std::string& session);
PathSpeller speller_for(const Host& host, const Places& places);

} // namespace cordon
