#pragma once

#include "undo/net_changes.hpp"

namespace cordon::undo {

/// A path that keeps an undo from being whole.
struct Obstacle {
    std::string path;
    std::string why;
    bool yields_to_force = true;
};

/// The changes that an undo takes back, once they have been held against the disk as it is now.
struct Plan {
    std::vector<Change> changes;
    std::vector<Obstacle> obstacles;
    /// Folders that nothing else has touched since, so that their times can go back too.
    std::set<const Object*> quiet_folders;
};

/// With `only`, it leaves out all that those paths do not need. It changes nothing on the disk.
/// Where there are obstacles, the changes are those for a forced undo. Without a `policy`, it does
/// not check that what comes back is harmless where it lands.
Plan plan_undo(const std::vector<Step>& steps, const AbsolutePaths& only,
               const EffectivePolicy* policy);

} // namespace cordon::undo
