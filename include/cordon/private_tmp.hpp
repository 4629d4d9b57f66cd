#pragma once

#include "cordon/evaluator.hpp"

namespace cordon {

/// A /tmp of the command's own, which rules know as $TMP. What the policy grants in the host's /tmp
/// shows through it, and keeps its own name.
class PrivateTmp {
public:
    /// False if the policy needs the host's own /tmp, or does not grant $TMP. `is_folder` says what
    /// exists, since a grant for anything less than a whole folder needs the folder around it.
    template <class IsFolder>
    static bool is_possible(const Evaluator& rules, const AbsolutePath& temp_dir,
                            IsFolder is_folder) {
        bool needs_hosts = false;
        for_each_grant(rules.policy(), temp_dir, [&](const Rule& rule, const PathPattern& target) {
            if (rule.action == Action::socket) return;
            const bool writes = rule.action == Action::write;
            AbsolutePath folder(target.root());
            if (writes || (!target.is_literal() && is_within(folder, "/tmp"))) {
                while (!folder.is_root() && !is_folder(folder)) folder = folder.parent();
            }
            needs_hosts |= (folder == "/tmp" || (writes && folder.is_root())) &&
                           rules.allows(Action::read, target.example());
        });
        return !needs_hosts && rules.allows(Action::write, temp_dir);
    }

    PrivateTmp(const BoundPolicy& policy, AbsolutePath temp_dir) : temp_dir_(std::move(temp_dir)) {
        for_each_grant(policy, temp_dir_, [&](const Rule& /*rule*/, const PathPattern& target) {
            if (const std::string root = target.root(); root.starts_with("/tmp/"))
                hosts_folders_.emplace(top_folder_of(root));
        });
    }

    /// `/tmp/a` for `/tmp/a/b`.
    static std::string_view top_folder_of(std::string_view path) {
        return path.substr(0, path.find('/', std::string_view("/tmp/").size()));
    }

    /// What the policy calls the command's `path`. The folders that lead to a grant count as the
    /// host's, so that a write there does not seem to work and then vanish.
    [[nodiscard]] AbsolutePath policy_path(const AbsolutePath& path) const {
        const bool is_own =
            is_within(path, "/tmp") && !hosts_folders_.contains(top_folder_of(path));
        return is_own ? temp_dir_ / relative_to(path, "/tmp") : path;
    }

private:
    template <class Visit>
    static void for_each_grant(const BoundPolicy& policy, const AbsolutePath& temp_dir,
                               Visit visit) {
        for (const Rule& rule : policy.rules) {
            if (!takes_paths(rule.action) || !grants(rule.effect)) continue;
            for (const Target& target : rule.targets) {
                const auto& pattern = std::get<PathPattern>(target);
                if (!is_within(pattern.root(), temp_dir)) visit(rule, pattern);
            }
        }
    }

    AbsolutePath temp_dir_;
    std::set<std::string, std::less<>> hosts_folders_;
};

} // namespace cordon
