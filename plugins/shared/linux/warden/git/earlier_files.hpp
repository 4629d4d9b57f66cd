#pragma once

#include "linux/warden/files/resolver.hpp"

#include <map>

namespace cordon::sandbox {

/// How each path was before one git command first changed it. It lasts only as long as that
/// command, and is kept whether or not undo is on.
class EarlierFiles {
public:
    struct File {
        struct stat status{}; ///< All zero if nothing was there.
        std::string link_text = {};
        std::shared_ptr<const Fd> content = {}; ///< Null if it could not be kept.
        off_t offset = 0;                       ///< Of the file's first byte in `content`.

        [[nodiscard]] mode_t type() const { return status.st_mode & S_IFMT; }
        /// Returns whether it could.
        [[nodiscard]] bool copy_to(const Fd& file) const;
    };

    /// Call before `place` is made, removed, replaced or appended to.
    void keep(const Place& place);
    void keep_before_overwriting(const Place& place);
    void keep_before_move(const Place& from, const Place& to);

    /// Each folder comes before what is in it.
    [[nodiscard]] const std::map<AbsolutePath, File>& all() const { return files_; }

private:
    [[nodiscard]] bool is_shared_object(const AbsolutePath& path) const;
    void set_aside(File& file, const Fd& original);

    std::map<AbsolutePath, File> files_;
    std::shared_ptr<const Fd> copies_; ///< One file in memory, with each copy after the last.
};

} // namespace cordon::sandbox
