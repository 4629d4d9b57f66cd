#pragma once

#include "undo/record.hpp"

namespace cordon::undo {

/// A file, folder or link that some steps touched. It may have several names.
struct Object {
    FileState before; ///< Absent if the steps made it.
    FileState after;  ///< As the steps left it. Absent if that is not known.
    bool is_written = false;
    bool has_new_metadata = false;
    /// Something else changed it between two of the steps.
    bool is_disturbed = false;

    // Its earlier content.
    Kept kept = Kept::nothing;
    std::string kept_at;
    std::uint64_t checksum = 0;
    std::string link_text;
    /// The record's link to the very file, if that was removed while it had other names.
    std::string itself_at;

    StepId last_step = 0;
};

/// What became of one name.
struct Change {
    std::string from; ///< Its path before the steps. Empty if they made it.
    std::string to;   ///< Its path after them. Empty if they removed it.
    /// Its own name changed. A move of a folder above it changes only its path.
    bool is_moved = false;
    /// For one that moved: a folder above `from` that the steps left where it was.
    std::string steady_folder;
    std::shared_ptr<Object> object;

    [[nodiscard]] const std::string& path() const { return to.empty() ? from : to; }
    /// Whether more than the time of a folder differs.
    [[nodiscard]] bool is_visible() const;
};

/// What `steps` did together, with all that came and went in between left out. Sorted by path.
std::vector<Change> net_changes(const std::vector<Step>& steps);

} // namespace cordon::undo
