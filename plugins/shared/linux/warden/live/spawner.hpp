#pragma once

#include "linux/common/channel.hpp"
#include "linux/common/orders.hpp"

/// How a live sandbox starts commands. Landlock lets processes see and signal each other only if
/// they descend from the one that it confined, so that one is a **spawner**, which runs no program.
/// It forks a **minder** for each command, ahead of time. The minder starts the command, passes on
/// its signals and its end, and stays for as long as anything that it started does.
///
/// Both are confined as a command is. Neither can be traced, and if either is killed the whole
/// sandbox ends.
namespace cordon::sandbox {

[[noreturn]] void become_spawner(const Orders& orders, const Channel& warden);

} // namespace cordon::sandbox
