#pragma once

#include "linux/common/channel.hpp"
#include "linux/warden/files/rule_book.hpp"

#include <chrono>

namespace cordon::sandbox {

/// Finds the repositories that lie around a path, other than the workspace's own, and what is
/// guarded in each: see cordon/repository_guard.hpp. Nothing walks the tree at launch. A folder is
/// looked at when something is first written in it, and the host reads the settings that it finds.
class RepositoryGuards {
public:
    RepositoryGuards(const Orders& orders, const RuleBook& rules, const LinkLedger& ledger,
                     const Channel& launcher)
        : orders_(orders), rules_(rules), ledger_(ledger), launcher_(launcher) {}

    /// The repository that keeps `path` from being written, although the rules allow it.
    [[nodiscard]] std::optional<AbsolutePath> closing(const AbsolutePath& path) const;
    /// A guarded path that a link at `path` would lead elsewhere.
    [[nodiscard]] std::optional<AbsolutePath> diverted_by_link(const AbsolutePath& path) const;

    /// Whether the policy guards a repository at `folder`, and has no patterns that do it already.
    [[nodiscard]] bool watches(const AbsolutePath& folder) const;
    /// Asks the host. If it cannot tell, all of the folder is guarded.
    [[nodiscard]] AbsolutePaths guarded_in(const AbsolutePath& folder) const;

    /// Whether `folder` is a bare repository, or with `new_name`, would be one once it has that.
    static bool is_bare(const AbsolutePath& folder, std::string_view new_name = {});
    /// Whether a new entry of this name can turn its folder into a repository.
    static bool may_complete_repository(std::string_view name);

private:
    struct Repository {
        AbsolutePath top;
        mutable std::optional<AbsolutePaths> guarded = {}; ///< Asked for when first needed.
    };
    using Repositories = std::vector<std::shared_ptr<const Repository>>;

    /// Those at `folder` and above it.
    [[nodiscard]] const Repositories& around(const AbsolutePath& folder) const;
    /// Calls `visit(top, guarded)` until it returns true.
    template <class Visit>
    void find_guarded_around(const AbsolutePath& path, Visit visit) const;

    const Orders& orders_;
    const RuleBook& rules_;
    const LinkLedger& ledger_;
    const Channel& launcher_;
    mutable std::map<AbsolutePath, Repositories> by_folder_;
    mutable std::uint64_t ledger_version_ = 0;
    mutable std::chrono::steady_clock::time_point known_until_;
};

} // namespace cordon::sandbox
