#pragma once

#include "platform/posix/fd.hpp"

#include <sys/wait.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <csignal>
#include <vector>

namespace cordon::mxc {

/// Those of its first thread, oldest first; none on a system without /proc.
inline std::vector<pid_t> children_of(pid_t parent) {
    const std::string id = std::to_string(parent);
    const std::string list = posix::read_file("/proc/" + id + "/task/" + id + "/children");
    std::vector<pid_t> children;
    for (const std::string_view word : split(list, " ")) {
        if (const auto child = parse_number<pid_t>(word)) children.push_back(*child);
    }
    return children;
}

inline bool is_bwrap(pid_t process) {
    return posix::read_file("/proc/" + std::to_string(process) + "/comm") == "bwrap\n";
}

/// On Linux the executor returns before its sandbox's first process has ended. While this exists,
/// that process falls to Cordon, and not to a container's first process, which may reap nothing.
class Orphans {
public:
    Orphans() { set_adopting(true); }
    Orphans(const Orphans&) = delete;
    Orphans& operator=(const Orphans&) = delete;
    ~Orphans() {
        end_orphans();
        set_adopting(false);
    }

    void end_orphans() const {
        // Ending one bwrap may orphan the next.
        for (bool has_found = true; std::exchange(has_found, false);) {
            for (const pid_t child : children_of(::getpid())) {
                if (std::ranges::contains(earlier_children_, child) || !is_bwrap(child)) continue;
                ::kill(child, SIGKILL);
                has_found |= ::waitpid(child, nullptr, 0) == child;
            }
        }
    }

private:
    static void set_adopting([[maybe_unused]] bool adopts) {
#ifdef __linux__
        ::prctl(PR_SET_CHILD_SUBREAPER, adopts ? 1 : 0);
#endif
    }

    std::vector<pid_t> earlier_children_ = children_of(::getpid());
};

} // namespace cordon::mxc
