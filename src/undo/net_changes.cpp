// Plays journals on a tree in memory that holds just the names which they mention.
#include "undo/net_changes.hpp"

namespace cordon::undo {
namespace {

struct Node {
    /// Null for a name that is known to be vacant.
    std::map<std::string, std::shared_ptr<Node>, std::less<>> children;
    std::shared_ptr<Object> object = std::make_shared<Object>();
    std::string origin; ///< Its path before the steps. Empty if they made it.
    const Node* first_parent = nullptr;
};

class Replay {
public:
    Replay() { root_->origin = "/"; }

    void play(const Entry& entry, const Step& step) {
        step_ = &step;
        switch (entry.event) {
        case Event::created: return attach(entry.path, std::make_shared<Node>());
        case Event::linked: {
            const auto name = std::make_shared<Node>();
            touch(*node_at(entry.other), entry.state);
            name->object = node_at(entry.other)->object;
            return attach(entry.path, name);
        }
        case Event::removed: return remove(entry);
        case Event::changed: return change(entry);
        case Event::moved:
        case Event::exchanged: return move(entry);
        case Event::entered: touch(*node_at(entry.path), entry.state).after = {}; return;
        case Event::settled:
            if (const auto& node = slot_at(entry.path)) node->object->after = entry.state;
            return;
        case Event::cancelled:
        case Event::sealed: break;
        }
    }

    std::vector<Change> changes() && {
        collect(*root_, "/", true);
        for (Change& change : changes_) {
            if (!change.is_moved) continue;
            change.steady_folder = parent_of(change.from);
            while (!steady_folders_.contains(change.steady_folder))
                change.steady_folder = std::string(parent_of(change.steady_folder));
        }
        for (const auto& node : gone_) {
            if (!node->origin.empty())
                changes_.push_back({.from = node->origin, .object = node->object});
        }
        std::ranges::stable_sort(changes_, {}, &Change::path);
        return std::move(changes_);
    }

private:
    /// A name that has not been mentioned yet is as it was before the steps.
    std::shared_ptr<Node>& slot_at(std::string_view path) {
        if (path == "/") return root_;
        Node& folder = *node_at(parent_of(path));
        const auto [slot, is_new] = folder.children.try_emplace(std::string(last_name_of(path)));
        if (is_new && !folder.origin.empty()) {
            slot->second = std::make_shared<Node>();
            slot->second->origin = join_path(folder.origin, slot->first);
            slot->second->first_parent = &folder;
        }
        return slot->second;
    }

    /// For a name that an entry shows to exist. If the steps left it vacant, it is somebody else's
    /// work.
    const std::shared_ptr<Node>& node_at(std::string_view path) {
        std::shared_ptr<Node>& slot = slot_at(path);
        if (!slot) {
            slot = std::make_shared<Node>();
            slot->object->is_disturbed = true;
            slot->object->last_step = step_->id;
        }
        return slot;
    }

    void attach(std::string_view path, std::shared_ptr<Node> node) {
        std::shared_ptr<Node>& slot = slot_at(path);
        // Something else has removed what the steps had left there.
        if (slot && slot->object->last_step != 0) {
            slot->object->is_disturbed = true;
            bury(slot);
        }
        if (node->object->last_step == 0) node->object->last_step = step_->id;
        slot = std::move(node);
    }

    void bury(const std::shared_ptr<Node>& node) {
        gone_.push_back(node);
        for (const auto& child : node->children) {
            if (child.second && child.second->object->last_step != 0) bury(child.second);
        }
        node->children.clear();
    }

    /// `state` is how the step found it.
    Object& touch(Node& node, const FileState& state) {
        if (node.object->last_step == 0 && state.links > 1 && !state.is(S_IFDIR)) {
            auto& shared = by_inode_[{state.device, state.inode}];
            if (shared) node.object = shared;
            shared = node.object;
        }
        Object& object = *node.object;
        if (object.last_step == 0 && !node.origin.empty()) object.before = state;
        object.is_disturbed |=
            object.last_step != step_->id && object.after && !state.looks_like(object.after);
        object.last_step = step_->id;
        return object;
    }

    /// The first content that was kept is the earliest. After a mere append, a later one starts
    /// with it.
    void take_content(Object& object, const Entry& entry) const {
        if (entry.kept == Kept::nothing ||
            (object.kept != Kept::nothing && object.kept != Kept::in_place))
            return;
        if (entry.kept == Kept::in_place) {
            if (object.kept == Kept::nothing) object.checksum = entry.number;
        } else {
            object.kept_at = step_->folder / std::to_string(entry.number);
        }
        object.kept = entry.state.size < object.before.size ? Kept::lost : entry.kept;
    }

    void remove(const Entry& entry) {
        const std::shared_ptr<Node> node = node_at(entry.path);
        Object& object = touch(*node, entry.state);
        take_content(object, entry);
        object.link_text = entry.other;
        if (entry.kept == Kept::whole && entry.state.links > 1) {
            const std::string kept = step_->folder / std::to_string(entry.number);
            if (FileState::at(AT_FDCWD, kept).is_same_file(object.before)) object.itself_at = kept;
        }
        object.after = entry.state;
        bury(node);
        slot_at(entry.path).reset();
    }

    void change(const Entry& entry) {
        Object& object = touch(*node_at(entry.path), entry.state);
        take_content(object, entry);
        (entry.kept == Kept::nothing ? object.has_new_metadata : object.is_written) = true;
        object.after = {};
    }

    void move(const Entry& entry) {
        const std::shared_ptr<Node> going = node_at(entry.path);
        touch(*going, entry.state);
        if (entry.event == Event::exchanged) {
            const std::shared_ptr<Node> other = node_at(entry.other);
            slot_at(entry.path) = other;
            slot_at(entry.other) = going;
            return;
        }
        slot_at(entry.path).reset();
        attach(entry.other, going);
    }

    void collect(const Node& node, const std::string& path, bool is_steady) {
        if (is_steady) steady_folders_.insert(path);
        for (const auto& [name, child] : node.children) {
            if (!child) continue;
            Change change{child->origin, join_path(path, name), false, {}, child->object};
            change.is_moved = !child->origin.empty() &&
                              (child->first_parent != &node || last_name_of(child->origin) != name);
            collect(*child, change.to, is_steady && !child->origin.empty() && !change.is_moved);
            if (change.is_moved || child->object->last_step != 0)
                changes_.push_back(std::move(change));
        }
    }

    std::shared_ptr<Node> root_ = std::make_shared<Node>();
    std::vector<std::shared_ptr<Node>> gone_;
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::shared_ptr<Object>> by_inode_;
    const Step* step_ = nullptr;
    std::vector<Change> changes_;
    std::set<std::string> steady_folders_;
};

} // namespace

bool Change::is_visible() const {
    if (from.empty() || to.empty() || is_moved) return true;
    if (!object->is_written && !object->has_new_metadata) return false;
    // A program can give a file new content and its old time.
    if (object->is_written && object->after.touched != object->before.touched) return true;
    return !object->after || !object->after.looks_like(object->before);
}

std::vector<Change> net_changes(const std::vector<Step>& steps) {
    std::vector<std::pair<Entry, const Step*>> entries;
    for (const Step& step : steps) {
        std::int64_t latest = 0;
        for (Entry& entry : read_journal(step.journal())) {
            latest = entry.time = std::max(latest, entry.time); // The clock may have been set back.
            entries.emplace_back(std::move(entry), &step);
        }
    }
    // Steps can overlap.
    if (steps.size() > 1)
        std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first.time; });
    Replay replay;
    for (const auto& [entry, step] : entries) replay.play(entry, *step);
    return std::move(replay).changes();
}

} // namespace cordon::undo
