#pragma once

#include "cordon/resolution.hpp"
#include "linux/warden/git/git_rules.hpp"

/// Some guards make an exception of $CACHE or node_modules, since packages hold files with guarded
/// names. A link could dress such a place up as an ordinary folder, for a person to run git or an
/// agent in. So whatever a link leads to is held to the guards of the place where the link is:
/// what is there must pass them now, and the ledger makes later writes pass them too.
namespace cordon::sandbox {

class LinkGuards {
public:
    LinkGuards(const Orders& orders, Judge& judge, GitRules& git, LinkLedger& ledger,
               Claims& claims)
        : orders_(orders), judge_(judge), git_(git), ledger_(ledger), claims_(claims) {}

    /// What a link at `path` would add to the ledger, which for most is nothing. With a `move`, the
    /// link is about to arrive there.
    [[nodiscard]] std::vector<LedgerEntry> entries_for(const AbsolutePath& path,
                                                       const std::string& text,
                                                       const posix::Move* move = nullptr);

    /// Each of these refuses if something guarded would be brought in.
    void admit(const std::vector<LedgerEntry>& entries, const posix::Move* move = nullptr);
    /// A push runs the hooks of the repository that it goes to, so a remote counts as a link.
    void admit_remote(const AbsolutePath& config, const std::string& folder);
    void admit_bare_repository(const AbsolutePath& on_disk, const AbsolutePath& path);

private:
    /// Where the broker finds what the policy calls `named`.
    [[nodiscard]] AbsolutePath on_disk(const AbsolutePath& named, const posix::Move* move) const;
    [[nodiscard]] Resolution follow(const AbsolutePath& folder, std::string_view text,
                                    const posix::Move* move) const;
    /// The guards that hold beneath `path`.
    [[nodiscard]] std::set<const Rule*> guards_beneath(const AbsolutePath& path) const;
    [[nodiscard]] bool is_less_guarded(const AbsolutePath& real, const AbsolutePath& seen_as) const;
    /// The entries for a link whose `text` starts at `folder`, and that is seen at `seen_as`.
    [[nodiscard]] std::vector<LedgerEntry> trace(const AbsolutePath& cause,
                                                 const AbsolutePath& seen_as,
                                                 const AbsolutePath& folder, std::string_view text,
                                                 const posix::Move* move);
    /// Adds them to `entries`, and claims the places that they are about.
    void add_entries(std::vector<LedgerEntry>& entries, const AbsolutePath& cause,
                     const AbsolutePath& seen_as, const AbsolutePath& folder, std::string_view text,
                     const posix::Move* move);
    void inspect(const LedgerEntry& entry, std::vector<LedgerEntry>& pending, std::size_t& budget,
                 const posix::Move* move);

    const Orders& orders_;
    Judge& judge_;
    GitRules& git_;
    LinkLedger& ledger_;
    Claims& claims_;
    std::set<AbsolutePath> admitting_; ///< Repositories can be each other's remotes.
};

} // namespace cordon::sandbox
