#pragma once

#include "linux/launcher/file_plan.hpp"

#include <sys/types.h>

namespace cordon::sandbox {

/// The host's files as they were when a plan was made. Mounts and Landlock rules stay with the
/// files that they were given, whatever the paths lead to later, so a live sandbox can go stale.
class Footing {
public:
    explicit Footing(const FilePlan& plan);

    /// Whether the paths of the kernel's grants still lead where they did.
    [[nodiscard]] bool holds_same_files() const { return are_unchanged(held_); }
    /// Whether, besides, the same policy would give the same plan.
    [[nodiscard]] bool is_unchanged() const { return holds_same_files() && are_unchanged(seen_); }

private:
    /// All zero for a path that is missing.
    struct Identity {
        dev_t device = 0;
        std::uint64_t inode = 0;
        std::int64_t time = 0; ///< Of its birth, since inode numbers are reused; or of its listing.
        bool operator==(const Identity&) const = default;
    };
    struct Known {
        std::string path;
        bool is_listed;
        Identity identity = identity_of(path, is_listed);
    };

    static Identity identity_of(const std::string& path, bool is_listed);
    static bool are_unchanged(const std::vector<Known>& paths);

    std::vector<Known> held_;
    std::vector<Known> seen_;
};

} // namespace cordon::sandbox
