#pragma once

#include "platform/linux/undo/journal.hpp"
#include "undo/undo.hpp"

namespace cordon::undo {

/// One step's folder. Besides its journal and what was kept, it holds `about`, in CBOR.
struct Step {
    enum class Kind { command, undo, rollback };

    StepId id = 0;
    AbsolutePath folder;
    std::time_t time = 0; ///< When it began.
    std::string command;
    Kind kind = Kind::command;

    [[nodiscard]] std::string journal() const { return folder / journal_name; }
    [[nodiscard]] bool is_running() const;
    [[nodiscard]] bool is_sealed() const { return read_totals(journal()).has_value(); }
};

/// A workspace's steps. Each is a folder that is named by its id, and ids only rise.
class Record {
public:
    explicit Record(const Project& project) : project_(project), folder_(project.places.undo_dir) {}

    /// Oldest first.
    [[nodiscard]] std::vector<StepId> ids() const;
    [[nodiscard]] std::vector<StepId> ids_newest_first() const;
    /// Throws if it is not there, or is in a format of a later release.
    [[nodiscard]] Step step(StepId id) const;

    [[nodiscard]] Step add(const std::string& command, Step::Kind kind) const;
    /// Makes it the last to be dropped for lack of room.
    static void mark_as_loss(const Step& step);
    /// Counts a step that has ended, and drops old ones if that is due. Returns a line for each
    /// recent one that had to go.
    [[nodiscard]] std::string count(std::uint64_t bytes) const;
    /// Drops, in every workspace, what is too old to be kept.
    void drop_expired() const;

    /// Keeps every other undo, and the dropping of steps, waiting. Empty if there is no record.
    [[nodiscard]] Fd lock_steps(bool may_wait = true) const;

private:
    [[nodiscard]] std::string shrink(std::uint64_t& bytes) const;

    const Project& project_;
    AbsolutePath folder_;
};

} // namespace cordon::undo
