#pragma once

#include "linux/launcher/file_plan.hpp"

namespace cordon::sandbox {

/// The file system of a sandbox with namespaces, whoever builds it. A folder comes before what is
/// mounted in it. Unless `uses_host_temp`, a private /tmp is in memory.
std::vector<Mount> plan_mounts(const plugin::Request& request, const FilePlan& files,
                               bool uses_host_temp);

/// A line for `cordon compile`.
std::string describe_mount(const Mount& mount);

/// Every file that a plan may want as a Mount::Kind::copied_file, whatever the policy.
Paths files_to_copy();

} // namespace cordon::sandbox
