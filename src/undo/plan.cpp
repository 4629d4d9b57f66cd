#include "undo/plan.hpp"

#include "platform/linux/undo/content.hpp"
#include "platform/posix/folder.hpp"
#include "undo/no_links.hpp"

namespace cordon::undo {
namespace {

constexpr const char* changed_since = "has been changed since";

/// Those within `only`, and those that they cannot go back without.
std::vector<Change> select(std::vector<Change> changes, const AbsolutePaths& only) {
    std::multimap<std::string_view, const Change*> by_from;
    std::multimap<std::string_view, const Change*> by_to;
    std::vector<const Change*> pending;
    for (const Change& change : changes) {
        by_from.emplace(change.from, &change);
        by_to.emplace(change.to, &change);
        const auto is_named = [&](const std::string& path) {
            return !path.empty() && is_within_any(path, only);
        };
        if (is_named(change.from) || is_named(change.to)) pending.push_back(&change);
    }
    std::set<const Change*> chosen;
    const auto add_all = [&](const auto& by_path, std::string_view path) {
        for (auto [at, end] = by_path.equal_range(path); at != end; ++at) {
            if (at->second->from != at->second->to || at->second->is_moved)
                pending.push_back(at->second);
        }
    };
    while (!pending.empty()) {
        const Change& change = *pending.back();
        pending.pop_back();
        if (!chosen.insert(&change).second) continue;
        // Its folders must be back, and its place free.
        for (std::string_view path = change.from; path.size() > 1; path = parent_of(path)) {
            add_all(by_from, path);
            add_all(by_to, path);
        }
        // A folder that goes away takes along what the steps did in it.
        if (change.to.empty() || change.from == change.to) continue;
        const std::string inside = change.to + '/';
        for (auto at = by_to.lower_bound(inside);
             at != by_to.end() && at->first.starts_with(inside); ++at)
            pending.push_back(at->second);
    }
    std::vector<Change> selected;
    for (const Change* change : chosen) selected.push_back(*change);
    return selected;
}

class Planner {
public:
    Planner(const std::vector<Step>& steps, const EffectivePolicy* policy) : policy_(policy) {
        for (const Step& step : steps) {
            if (step.is_sealed()) continue;
            constexpr std::int64_t slack = 2'000'000'000;
            cut_off_at_ = std::max(cut_off_at_.value_or(0),
                                   FileState::at(AT_FDCWD, step.journal()).modified + slack);
        }
    }

    Plan run(std::vector<Change> changes) {
        for (const Change& change : changes) {
            if (change.from.empty() || change.is_moved) arrived_.insert(change.to);
        }
        for (Change& change : changes) {
            if (check_what_is_there(change) && check_content(change))
                plan_.changes.push_back(std::move(change));
        }
        for (const Change& change : plan_.changes) {
            if (change.from.empty() || change.is_moved) leaving_.insert(change.to);
            if (change.to.empty() || change.is_moved) returning_.insert(change.from);
            if (change.is_moved) moved_back_.emplace(change.from, change.to);
        }
        for (const Change& change : plan_.changes) {
            if (change.from.empty()) check_new_folder(change);
            if (change.to.empty() || change.is_moved) check_old_place(change);
            if (policy_ == nullptr) continue;
            if (change.is_moved) check_guards_on_move(change.to, change.from);
            if (!change.from.empty() && change.is_visible()) check_repository_guards(change.from);
        }
        return std::move(plan_);
    }

private:
    void add_obstacle(const std::string& path, std::string why, bool yields = true) {
        if (in_the_way_.insert(path + why).second)
            plan_.obstacles.push_back({path, std::move(why), yields});
    }

    /// Returns false if there is nothing to take back.
    bool check_what_is_there(Change& change) {
        Object& object = *change.object;
        if (object.is_disturbed && change.is_visible())
            add_obstacle(change.path(), "was changed by something else between the steps");
        if (is_back_already(change)) return false;
        if (change.to.empty()) {
            if (object.is_written && !object.itself_at.empty() &&
                !FileState::at(AT_FDCWD, object.itself_at).looks_like(object.after))
                add_obstacle(change.from, "has been changed since, through another name");
            return !was_never_made(change);
        }
        const auto now = state_at(change.to);
        if (!now || !object.after) plan_.quiet_folders.insert(&object);
        if (!now) return true; // It is in a closed folder. Whatever is replaced there is kept.
        if (!*now) return check_missing(change);
        if (now->is(S_IFDIR) && object.after.is(S_IFDIR) && now->modified == object.after.modified)
            plan_.quiet_folders.insert(&object);
        if (!change.is_visible()) return now->is(S_IFDIR);
        const bool is_as_left =
            object.after ? now->looks_like(object.after) : !is_newer_than_steps(*now);
        if (!is_as_left) add_obstacle(change.to, changed_since);
        const bool is_other_type =
            object.before && (now->mode & S_IFMT) != (object.before.mode & S_IFMT);
        if (is_other_type && !change.from.empty()) return check_missing(change);
        return true;
    }

    /// As after an undo of a part of the step.
    [[nodiscard]] bool is_back_already(const Change& change) const {
        const Object& object = *change.object;
        const bool is_edit = change.from == change.to && !change.is_moved &&
                             object.before.is(S_IFREG) && object.after &&
                             !object.after.looks_like(object.before);
        if (change.from.empty() || !(change.to.empty() || is_edit)) return false;
        if (!state_at(change.from).value_or(FileState{}).looks_like(object.before)) return false;
        for (std::string path = change.from; path != "/"; path = std::string(parent_of(path))) {
            if (arrived_.contains(path)) return false;
        }
        return true;
    }

    /// A step that was killed may have recorded a change and not made it.
    [[nodiscard]] bool was_never_made(const Change& change) const {
        const auto there = cut_off_at_ ? state_at(change.from) : std::nullopt;
        return there && there->is_same_file(change.object->before) &&
               there->looks_like(change.object->before);
    }

    bool check_missing(Change& change) {
        if (change.from.empty() || !change.is_visible() || was_never_made(change)) return false;
        add_obstacle(change.to, "has been removed or replaced since");
        change.to.clear();
        change.is_moved = false;
        return change.object->kept == Kept::whole || change.object->kept == Kept::blocks;
    }

    [[nodiscard]] bool is_newer_than_steps(const FileState& file) const {
        return cut_off_at_ && !file.is(S_IFDIR) && file.touched > *cut_off_at_;
    }

    /// Returns false if it cannot go back at all.
    bool check_content(Change& change) {
        Object& object = *change.object;
        const bool is_needed = object.before.is(S_IFREG) && change.is_visible() &&
                               (object.is_written || (change.to.empty() && !change.from.empty()));
        if (!is_needed || has_content(change)) return true;
        if (!change.from.empty()) add_obstacle(change.from, "could not be kept");
        object.is_written = false;
        return !change.to.empty() && (change.is_moved || change.from.empty());
    }

    static bool has_content(const Change& change) {
        const Object& object = *change.object;
        if (!object.is_written && !object.itself_at.empty()) return true;
        switch (object.kept) {
        case Kept::whole:
            return object.before.size == 0 ||
                   FileState::at(AT_FDCWD, object.kept_at).size >= object.before.size;
        case Kept::blocks:
            return static_cast<bool>(FileState::at(AT_FDCWD, object.kept_at + ".base"));
        case Kept::in_place:
            return !change.to.empty() &&
                   checksum_of_end(
                       open_to_read(open_without_links(parent_of(change.to), O_PATH).get(),
                                    std::string(last_name_of(change.to))),
                       object.before.size) == object.checksum;
        case Kept::nothing:
        case Kept::lost: break;
        }
        return false;
    }

    void check_new_folder(const Change& change) {
        const Fd folder = open_without_links(change.to, O_PATH | O_DIRECTORY);
        for (const auto& entry :
             folder ? posix::entries_of(path_through(folder)) : std::vector<posix::FolderEntry>{}) {
            const std::string path = join_path(change.to, entry.name);
            if (!leaving_.contains(path)) add_obstacle(path, "has been added since");
        }
    }

    /// Where what will be at `path` after the undo is now. Unset inside a folder that is to be
    /// made.
    [[nodiscard]] std::optional<std::string> place_now(const std::string& path) const {
        for (std::string folder(parent_of(path)); folder != "/";
             folder = std::string(parent_of(folder))) {
            if (const auto moved = moved_back_.find(folder); moved != moved_back_.end())
                return join_path(moved->second, relative_to(path, folder));
            if (returning_.contains(folder)) return std::nullopt;
        }
        return path;
    }

    void check_old_place(const Change& change) {
        const auto place = place_now(change.from);
        if (!place || leaving_.contains(*place)) return;
        if (state_at(*place).value_or(FileState{}))
            return add_obstacle(*place, "has been added since");
        const std::string folder(parent_of(*place));
        if (const auto there = state_at(folder); there && !there->is(S_IFDIR))
            add_obstacle(folder, "is no longer a folder; make it again first", false);
    }

    /// A later command may have filled the folder with what is guarded at its old place.
    void check_guards_on_move(const std::string& now, const std::string& back) {
        if (leaving_.contains(now) && !returning_.contains(back)) return;
        const Evaluator& rules = policy_->evaluator();
        if (rules.decide({Action::write, back}).is_closed() &&
            !rules.decide({Action::write, now}).is_closed() && !returning_.contains(back))
            return add_obstacle(now, "would become " + ticked(back) + ", which is guarded", false);
        const Fd folder = open_without_links(now, O_PATH | O_DIRECTORY);
        for (const auto& entry :
             folder ? posix::entries_of(path_through(folder)) : std::vector<posix::FolderEntry>{})
            check_guards_on_move(join_path(now, entry.name), join_path(back, entry.name));
    }

    /// The same goes for a folder that has become a repository since.
    void check_repository_guards(const std::string& path) try {
        if (place_now(path) != path || path.contains("/.git/")) return;
        const Access access{Action::write, path};
        if (policy_->evaluator().decide(access).allowed() &&
            policy_->decide_here(access).is_closed())
            add_obstacle(path, "is something that git would now run or obey");
    } catch (const Error&) {
        add_obstacle(path, "is in a closed folder, which could hide a repository");
    }

    const EffectivePolicy* policy_;
    std::optional<std::int64_t> cut_off_at_; ///< If a step was killed, when it last showed life.
    Plan plan_;
    std::set<std::string> arrived_; ///< Paths that the steps filled.
    std::set<std::string> in_the_way_;
    std::set<std::string> leaving_;
    std::set<std::string> returning_;
    std::map<std::string, std::string> moved_back_;
};

} // namespace

Plan plan_undo(const std::vector<Step>& steps, const AbsolutePaths& only,
               const EffectivePolicy* policy) {
    std::vector<Change> changes = net_changes(steps);
    return Planner(steps, policy)
        .run(only.empty() ? std::move(changes) : select(std::move(changes), only));
}

} // namespace cordon::undo
