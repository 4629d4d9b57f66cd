#pragma once

#include "cordon/path.hpp"
#include "linux/warden/call.hpp"

namespace cordon::sandbox {

/// The folder at which a caller's relative path starts. The broker normally goes by its path, which
/// is quicker. A caller can also work in a folder that no path reaches, because one above it is
/// closed or the path is too long, and the broker then starts from the folder itself.
class StartingFolder {
public:
    /// The root.
    StartingFolder() = default;
    /// `base` is one of the caller's descriptors, or AT_FDCWD. A removed folder can only be left,
    /// so for one of those this takes the first `..` off `path`.
    StartingFolder(const Call& call, int base, std::string_view& path);

    [[nodiscard]] const std::string& path() const { return path_; }

    /// From now on, route() starts at the folder itself.
    void hold();
    [[nodiscard]] bool is_held() const { return static_cast<bool>(held_); }
    /// Whether it has been moved since its path was read.
    [[nodiscard]] bool has_moved() const;

    /// The descriptor and the text with which an *at call reaches `place`.
    [[nodiscard]] std::pair<int, std::string> route(const AbsolutePath& place) const;

private:
    std::string link_; ///< In /proc.
    std::string path_ = "/";
    Fd held_;
};

/// The guards find a repository by its path. Throws if `folder`, at `path`, may lie in one that
/// they cannot find.
void require_no_unseen_repository(const Fd& folder, AbsolutePath path);
/// Whether a path this long leaves no room for the names that those guards add to it.
bool is_too_long_to_inspect(std::string_view path);

} // namespace cordon::sandbox
