#pragma once

#include "platform/linux/undo/journal.hpp"

#include <functional>
#include <map>
#include <mutex>
#include <set>

namespace cordon::undo {

/// A name that is about to change.
struct Spot {
    int folder;
    const std::string& name;
    const std::string& path; ///< Absolute, and free of links.
    FileState state;
};

/// Beside the workspaces' records. Removing it makes room for a journal on a full disk.
inline constexpr const char* reserve_name = "reserve";

/// Writes one step's journal, and keeps what the step destroys. The broker records a command with
/// it, and `cordon undo` itself. Recording never fails a change: what cannot be kept is counted as
/// lost. Any thread may use this, but only one at a time for the same name.
class Recorder {
public:
    /// Makes the change, and returns as a system call does.
    using Change = std::function<long()>;

    /// `step` is the step's folder. A link cannot cross mounts, so a process with mounts of its own
    /// needs `hosts_root` to reach files as that folder's mount has them.
    Recorder(Fd step, std::uint64_t most_bytes, Fd hosts_root = {});

    long create(const Spot& spot, const Change& change);
    long link(const Spot& existing, const Spot& spot, const Change& change);
    long remove(const Spot& spot, const Change& change);
    /// Whatever is at `to` is replaced, unless they are `exchanged`.
    long move(const Spot& from, const Spot& to, bool exchanged, const Change& change);
    /// For a move across the edge of what is recorded: all of `leaving` goes, and then all of
    /// `arriving`, which lies elsewhere yet, comes to its path. Either may be absent.
    long replace_tree(const Spot& leaving, const Spot& arriving, const Change& change);

    enum class Writing { anywhere, at_end, to_a_copy };
    void before_writing(const Spot& spot, Writing how);
    void before_changing_metadata(const Spot& spot);

    /// Whether something else has changed a file since this step did. A new step must then keep it.
    [[nodiscard]] bool is_changed_by_others(const Spot& spot);
    /// Notes how the step left some of the files that it has closed, so that a later edit by
    /// somebody else shows. Returns whether to call it again at once.
    bool settle_some();
    [[nodiscard]] bool has_unsettled();
    /// Those that a process can go on changing, with no call that the broker sees.
    [[nodiscard]] std::map<std::string, Writing> files_being_written();
    /// Ends the step.
    void seal();

private:
    struct Known {
        /// In rising order.
        enum class Has : std::uint8_t { nothing, state, length, content, made };
        Has has = Has::nothing; ///< Of how it was before the step.
        bool has_new_metadata = false;
        FileState settled = {};
    };
    using Numbers = std::vector<std::uint64_t>; ///< Of entries.

    std::uint64_t write(const Header& header, std::string_view path, std::string_view other = {});
    bool append(std::string_view bytes);
    Known::Has known_of(const std::string& path);
    void note(const std::string& path, Known::Has has);
    void enter_folder_of(const Spot& spot);
    std::uint64_t write_removal(const Spot& spot);
    void write_tree_removal(const Spot& spot, Numbers& written);
    void write_tree_creation(const Spot& spot, const std::string& path, Numbers& written,
                             std::vector<std::string>& made);
    Header keep(Event event, const Spot& spot, bool may_link);
    bool has_room_for(std::uint64_t bytes);
    /// Cancels the entries if the change fails.
    long attempt(const Change& change, const Numbers& written);
    void forget_tree(const std::string& path);
    void move_known(const std::string& from, const std::string& to, bool exchanged);

    const Fd step_;
    const Fd hosts_root_;
    const Fd journal_;
    const std::uint64_t most_bytes_;

    std::recursive_mutex mutex_; ///< For the members below.
    std::uint64_t entries_ = 0;
    std::uint64_t kept_files_ = 0;
    std::uint64_t journal_bytes_ = 0;
    bool is_closed_ = false;
    bool has_gaps_ = false; ///< A full disk has cost entries, so the journal gets no seal.
    Totals totals_;
    std::uint64_t room_ = 0; ///< How much may be kept before the disk is looked at again.
    std::map<std::string, Known> known_;
    std::set<std::string> unsettled_;
    std::string settling_from_;
};

/// Takes the elements for `path` and all beneath it out of a map or set.
template <class ByPath>
std::vector<typename ByPath::node_type> extract_tree(ByPath& by_path, const std::string& path) {
    std::vector<typename ByPath::node_type> nodes;
    if (auto node = by_path.extract(path)) nodes.push_back(std::move(node));
    // `0` is the character after `/`.
    for (auto at = by_path.lower_bound(path + '/'), end = by_path.lower_bound(path + '0');
         at != end;)
        nodes.push_back(by_path.extract(at++));
    return nodes;
}

/// How much can be added to the disk of `folder` before it counts as nearly full.
std::uint64_t spare_bytes_on(const Fd& folder);

} // namespace cordon::undo
