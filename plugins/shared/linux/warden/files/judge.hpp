#pragma once

#include "cordon/evaluator.hpp"
#include "linux/common/orders.hpp"
#include "linux/warden/files/resolver.hpp"

#include <unordered_set>

namespace cordon::sandbox {

/// Applies the policy to paths as the sandbox sees them, and reports what it refuses.
class Judge {
public:
    using Counts = message::Refused::Counts;

    Judge(const Orders& orders, std::vector<Rule> rules, const Channel& launcher);

    [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }

    /// What the policy calls `path`: the private /tmp is $TMP, for example.
    [[nodiscard]] std::string policy_path(const std::string& path) const;
    [[nodiscard]] Decision decide(Action action, const std::string& path) const;
    [[nodiscard]] bool is_private(const std::string& path) const {
        return is_within(policy_path(path), orders_.temp_dir);
    }

    /// Reports a refusal and throws EACCES.
    [[noreturn]] void refuse(Action action, const std::string& target);
    void report(Action action, const std::string& target, Counts counts = Counts::always);

    /// Refuses unless the access is allowed, by the real path and by every link on the way.
    void require(Action action, const Place& place);
    void require_spellings(Action action, const Place& place);
    /// The errno for a place that cannot be reached, or zero. Where that only means that the path
    /// is not mounted, it is a refusal. Searches miss often, so this does not throw for them.
    int unreachable(Action action, const Place& place, bool must_exist);
    void require_reachable(Action action, const Place& place, bool must_exist) {
        if (const int error = unreachable(action, place, must_exist)) throw Failure{error};
    }
    /// Whether `place` is a folder that exists only to lead to the sandbox's mounts.
    [[nodiscard]] bool is_scaffolding(const Place& place) const;

    /// A link at `path` would stand between some rule and what it is about. Returns such a path.
    [[nodiscard]] std::optional<std::string> diverted_by_link(const std::string& path) const;
    /// Whether `path` is a missing folder on the way to one that may be written.
    [[nodiscard]] bool leads_to_grant(const std::string& path) const;

private:
    [[nodiscard]] bool is_mounted(const std::string& path) const;
    [[nodiscard]] const PathIndex::Cursor& cursor_of_folder(std::string_view folder) const;

    const Orders& orders_;
    const Channel& launcher_;
    Evaluator evaluator_;
    std::set<std::string, std::less<>> host_folders_in_tmp_;
    std::unordered_set<std::string> reported_;
    mutable std::map<std::string, PathIndex::Cursor, std::less<>> folders_;
};

} // namespace cordon::sandbox
