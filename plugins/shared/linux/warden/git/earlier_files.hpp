#pragma once

#include "linux/warden/files/resolver.hpp"
#include "platform/linux/undo/journal.hpp"

#include <map>
#include <set>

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

        /// How git left a file of the work tree, once that is known. All zero if it removed it.
        std::optional<undo::FileState> left = {};

        [[nodiscard]] mode_t type() const { return status.st_mode & S_IFMT; }
        /// Returns whether it could.
        [[nodiscard]] bool copy_to(const Fd& file) const;
    };

    /// The changes between two moves. Each folder comes before what is in it.
    struct Stretch {
        std::map<AbsolutePath, File> files = {};
        /// What ended it: from where and to where. It is moved back, so nothing of it is copied.
        std::optional<std::pair<AbsolutePath, AbsolutePath>> move = {};
    };

    /// Call before `place` is made or appended to.
    void keep(const Place& place);
    void keep_before_removal(const Place& place);
    void keep_before_overwriting(const Place& place);
    void keep_before_move(const Place& from, const Place& to);

    /// Call before each of git's changes. A thread is done with one file when it goes on to the
    /// next.
    void note_next_change(pid_t thread);

    [[nodiscard]] const std::vector<Stretch>& stretches() const { return stretches_; }
    [[nodiscard]] bool empty() const {
        return stretches_.size() == 1 && stretches_[0].files.empty();
    }

private:
    [[nodiscard]] bool is_shared_object(const AbsolutePath& path) const;
    std::map<AbsolutePath, File>& files() { return stretches_.back().files; }
    void set_aside(File& file, const Fd& original);

    std::vector<Stretch> stretches_ = std::vector<Stretch>(1);
    std::set<AbsolutePath> new_object_folders_;
    pid_t thread_ = 0;
    std::map<pid_t, AbsolutePath> in_hand_; ///< The file that each thread changed last.
    std::shared_ptr<const Fd> copies_;      ///< One file in memory, with each copy after the last.
};

} // namespace cordon::sandbox
