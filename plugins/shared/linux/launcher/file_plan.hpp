#pragma once

#include "cordon/plugin/request.hpp"
#include "linux/common/orders.hpp"

namespace cordon::sandbox {

/// How the policy's file rules map onto whole trees, which is all that mounts and Landlock know.
struct FilePlan {
    FileGrants grants;
    /// Symbolic links on the way to a granted path and outside every tree, with their text.
    std::map<std::string, std::string> links;
    /// Folders that get a copy in their place, whether or not the host has them.
    Paths private_copies;
    /// Grants that hold only for what is there at launch.
    std::set<const Rule*> fixed_at_launch;
    /// A rule that hides something in a readable tree, and so makes the broker judge reads.
    const Rule* hides_inside_grant = nullptr;
    /// Another plan would be the same for as long as none of the first is made, removed or
    /// replaced, and no name comes or goes in the second.
    Paths looked_at;
    Paths listed;
};

struct FileAbilities {
    bool has_namespaces;
    bool has_landlock;
};

/// Looks only at the paths that rules name, so its cost does not depend on the size of a tree.
FilePlan plan_files(const plugin::Request& request, FileAbilities abilities,
                    Paths private_copies = {});

} // namespace cordon::sandbox
