#pragma once

#include "cordon/path.hpp"
#include "os/files.hpp"

#include <functional>
#include <unordered_map>

/// Finds which file a written path names, as the kernel would, and where parts of it are absent, as
/// the kernel will once they have been made as folders.
namespace cordon {

struct Resolution {
    /// Where the path leads. It holds a link only if that one was not to be followed.
    AbsolutePath path;
    bool exists = false;
    bool left_a_link = false;
    /// A `..` came after a file, or after a link that was left. No system call could get past that,
    /// so `path` is only what the text suggests.
    bool is_guess = false;
    /// How the path read at each link on the way.
    AbsolutePaths aliases;
    /// Each link that was followed, and each folder that a `..` stepped out of. A new link at one
    /// of these would lead the same text somewhere else.
    AbsolutePaths depends_on;

    /// The aliases, and then the path.
    [[nodiscard]] AbsolutePaths spellings() const;
};

/// Remembers what it has seen of the disk, since a policy's paths share most of their folders. Keep
/// one only for one task, on one thread.
class PathResolver {
public:
    using LinkFilter = std::function<bool(const AbsolutePath& link)>;

    /// `path` must start at the root. Every link is followed, unless `may_follow` says no.
    [[nodiscard]] Resolution resolve(std::string_view path,
                                     const LinkFilter& may_follow = {}) const;

private:
    struct Entry {
        AbsolutePath path; ///< With its last name as the folder stores it.
        os::Kind kind = os::Kind::missing;
        std::string link_text;
    };

    const Entry& look_at(const AbsolutePath& path) const;

    mutable std::unordered_map<std::string, Entry> entries_;
};

/// For a single look-up.
inline Resolution resolve_path(std::string_view path) { return PathResolver().resolve(path); }
inline AbsolutePath real_path(std::string_view path) { return resolve_path(path).path; }
inline bool path_exists(std::string_view path) { return resolve_path(path).exists; }

} // namespace cordon
