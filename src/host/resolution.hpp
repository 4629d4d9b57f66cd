#pragma once

#include "cordon/resolution.hpp"
#include "os/files.hpp"

#include <unordered_map>

namespace cordon {

/// Resolves paths on this host. It remembers what it has seen, since a policy's paths share most of
/// their folders. Keep one only for one task, on one thread.
class PathResolver {
public:
    /// `path` must start at the root. Every link is followed, unless `may_follow` says no.
    [[nodiscard]] Resolution resolve(std::string_view path,
                                     const LinkFilter& may_follow = {}) const;

private:
    const PathEntry& look_at(const AbsolutePath& path) const;

    struct TextHash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    /// No key has a link before its last name.
    mutable std::unordered_map<std::string, PathEntry, TextHash, std::equal_to<>> entries_;
};

/// For a single look-up.
inline Resolution resolve_path(std::string_view path) { return PathResolver().resolve(path); }
inline AbsolutePath real_path(std::string_view path) { return resolve_path(path).path; }
inline bool path_exists(std::string_view path) { return resolve_path(path).exists; }

} // namespace cordon
