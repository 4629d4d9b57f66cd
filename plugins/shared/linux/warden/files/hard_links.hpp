#pragma once

#include "linux/warden/files/recording.hpp"

/// Keeps a write in the workspace from changing a file that also has names elsewhere, as each file
/// from pnpm's or uv's store does. The name that is written gets a copy of its own first. Names
/// that all lie where the command may write stay joined, as they would outside.
namespace cordon::sandbox {

class HardLinks {
public:
    /// What a run has found out.
    struct Known {
        /// A file whose names are all known to be the command's to write.
        struct Own {
            nlink_t names;
            std::int64_t born; ///< Inode numbers are reused.
        };

        std::map<FileId, Own> own;
        /// Files found to be shared, and the copy that each name was given.
        std::map<FileId, std::map<AbsolutePath, FileId>> copies;
        std::map<dev_t, std::int64_t> counted_at;
    };

    HardLinks(const Orders& orders, const Judge& judge, Claims& claims, Recording& recording,
              Locked<Known>& known)
        : orders_(orders), judge_(judge), claims_(claims), recording_(recording), known_(known) {}

    /// Whether the file may be known by a name other than the one at `place`.
    static bool has_other_names(const Place& place);

    /// What a change asks of whoever makes it.
    enum class Needs { write_access, ownership };

    /// Makes sure that changing the file at `place` changes nothing that the command may not write.
    /// `place` may then lead to a copy.
    void prepare_change(Place& place, Needs needs);

    /// Call these once a name for the file that was at `place` has been made, or taken away.
    void note_new_name(const Place& place);
    void note_lost_name(const Place& place);

private:
    [[nodiscard]] bool is_known_as_own(const Place& place) const;
    [[nodiscard]] bool has_names_elsewhere(const Place& place);
    /// Finds the files that have several names, all of them writable. No call tells where a file's
    /// other names are, so this lists the writable trees, from `start` outwards.
    void count_names(const AbsolutePath& start);

    const Orders& orders_;
    const Judge& judge_;
    Claims& claims_;
    Recording& recording_;
    Locked<Known>& known_;
};

} // namespace cordon::sandbox
