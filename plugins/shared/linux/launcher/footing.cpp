#include "linux/launcher/footing.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

namespace cordon::sandbox {

Footing::Footing(const FilePlan& plan) {
    std::set<std::string> held;
    for (const Paths* paths :
         {&plan.grants.readable, &plan.grants.writable, &plan.grants.holes, &plan.private_copies})
        held.insert(paths->begin(), paths->end());
    for (const std::string& path : held) held_.push_back({path, false});
    for (const std::string& path : plan.looked_at) {
        if (!held.contains(path)) seen_.push_back({path, false});
    }
    for (const std::string& path : plan.listed) seen_.push_back({path, true});
}

Footing::Identity Footing::identity_of(const std::string& path, bool is_listed) {
    struct statx status{};
    if (::statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME | STATX_MTIME,
                &status) != 0)
        return {};
    const statx_timestamp time = is_listed ? status.stx_mtime : status.stx_btime;
    return {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
            time.tv_sec * 1'000'000'000 + time.tv_nsec};
}

bool Footing::are_unchanged(const std::vector<Known>& paths) {
    return std::ranges::all_of(paths, [](const Known& known) {
        return identity_of(known.path, known.is_listed) == known.identity;
    });
}

} // namespace cordon::sandbox
