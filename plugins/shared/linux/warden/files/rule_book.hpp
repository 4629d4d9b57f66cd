#pragma once

#include "cordon/private_tmp.hpp"
#include "linux/common/link_ledger.hpp"
#include "linux/common/orders.hpp"
#include "platform/posix/same_names.hpp"

namespace cordon::sandbox {

/// What the policy's rules say about a path as the sandbox sees it. The same file can have other
/// paths: under a private folder's name, in another letter case, or through a link in the ledger. A
/// rule that closes any of them holds.
class RuleBook {
public:
    RuleBook(const Orders& orders, const Evaluator& evaluator, LinkLedger& ledger);

    [[nodiscard]] const Evaluator& evaluator() const { return evaluator_; }

    /// What the policy calls `path`: the private /tmp is $TMP, for example.
    [[nodiscard]] AbsolutePath policy_path(const AbsolutePath& path) const;
    [[nodiscard]] bool is_private(const AbsolutePath& path) const {
        return is_within(policy_path(path), temp_dir_);
    }

    struct Ruling {
        Decision decision;
        AbsolutePath path; ///< As the rule that decided spells it.
    };

    /// With a `move`, `path` is where something is about to arrive.
    [[nodiscard]] Ruling rule_on(Action action, const AbsolutePath& path,
                                 const posix::Move* move = nullptr) const;
    /// The rules that match `path` as it is spelled, and those that may match beneath it.
    [[nodiscard]] PathIndex::Cursor cursor_at(const AbsolutePath& path) const;
    /// The other ways in which rules spell `path`, in folders that ignore case.
    [[nodiscard]] AbsolutePaths other_spellings(const AbsolutePath& path) const;

    /// Whether the link that `entry` is about may still be there.
    [[nodiscard]] bool is_current(const LedgerEntry& entry) const;

    /// A link at `path` would stand between some rule and what it is about. Returns such a path.
    [[nodiscard]] std::optional<AbsolutePath> diverted_by_link(const AbsolutePath& path) const;
    /// Whether a later launch must look into the folder at `path` to bind the policy.
    [[nodiscard]] bool leads_to_rule(const AbsolutePath& path) const;
    /// Whether `path` is a missing folder on the way to one that may be written.
    [[nodiscard]] bool leads_to_grant(const AbsolutePath& path) const;

private:
    struct Folder {
        PathIndex::Cursor cursor;
        bool has_lookalike = false; ///< A rule spells one of its names in another way.
    };

    [[nodiscard]] const Folder& folder_at(const AbsolutePath& named) const;
    /// Empty where only the given spelling matters, which is nearly always.
    [[nodiscard]] std::vector<posix::Reading> readings_of(const AbsolutePath& named,
                                                          const posix::Move* move) const;
    [[nodiscard]] Ruling rule_on_named(Action action, AbsolutePath named,
                                       const posix::Move* move) const;
    [[nodiscard]] std::optional<AbsolutePath> diverted_as_spelled(const AbsolutePath& path) const;

    const Orders& orders_;
    AbsolutePath temp_dir_;
    LinkLedger& ledger_;
    const Evaluator& evaluator_;
    std::optional<PrivateTmp> private_tmp_;
    posix::SameNames same_names_;
    mutable std::map<AbsolutePath, Folder> folders_;
};

} // namespace cordon::sandbox
