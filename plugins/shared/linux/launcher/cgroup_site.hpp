#pragma once

#include "cordon/vocabulary.hpp"

namespace cordon::sandbox {

/// Where a run's control group may go.
struct CgroupSite {
    /// Under version 2 the run's group often has to stand beside the caller's, and so outside its
    /// limit on processes. All of that caller's runs then share a group that has what was left.
    struct Allowance {
        std::string callers_name;
        std::uint64_t processes = 0;
    };

    std::string parent;
    bool is_unified = false; ///< Version 2.
    std::optional<Allowance> allowance;
};

/// Where this user may make a group for `resource`, without leaving a limit that already holds.
std::optional<CgroupSite> find_cgroup_site(Resource resource);
/// The same, given the text of /proc/self/cgroup and the folder at which the groups are mounted.
std::optional<CgroupSite> find_cgroup_site(Resource resource, std::string_view memberships,
                                           const std::string& mount);

} // namespace cordon::sandbox
