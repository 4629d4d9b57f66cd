#pragma once

#include "linux/common/channel.hpp"
#include "linux/warden/filter.hpp"

namespace cordon::sandbox {

struct StartedCommand {
    pid_t pid;
    Fd calls; ///< The seccomp listener.
    Filter filter;
    Fd spawner = {}; ///< In a live sandbox, where `pid` is that process.
};

/// Forks the command and confines it. It goes on to exec only once `launcher` has heard that it
/// started, and this throws if it never will. Must be called while the warden has one thread.
/// With no `argv`, all of that is only tried.
StartedCommand start_command(const Orders& orders, const std::vector<Fd>& cgroups,
                             const Channel& launcher);

/// The last step in a command's own process.
[[noreturn]] void execute(const Orders& orders, const Launch& launch);

} // namespace cordon::sandbox
