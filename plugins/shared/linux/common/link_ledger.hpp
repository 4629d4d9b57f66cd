#pragma once

#include "cordon/path.hpp"
#include "platform/posix/fd.hpp"

#include <sys/stat.h>

#include <map>

/// The links that commands have made from where guards hold to where they do not, such as $CACHE.
/// All of a user's runs share one file of them, since one run may make a link and another may write
/// behind it. What it says of a path holds while that path is claimed.
namespace cordon::sandbox {

struct LedgerEntry {
    /// The link, or the config that names a remote. The entry counts for as long as this is there.
    AbsolutePath cause;
    /// What a person sees at `seen_as` is really at `real`. Unset where the link's text steps out
    /// of `real` with `..`, so that a link in its place would lead somewhere else.
    std::optional<AbsolutePath> seen_as;
    AbsolutePath real;

    bool operator==(const LedgerEntry&) const = default;
};

class LinkLedger {
public:
    /// Its format's version is part of its name.
    static constexpr std::string_view file_name = "links-1";

    /// `file` is open for reading and appending.
    explicit LinkLedger(posix::Fd file) : file_(std::move(file)) {}

    /// Reads what other runs have added.
    void refresh();
    /// Changes whenever the file has.
    [[nodiscard]] std::uint64_t version() const { return version_; }

    [[nodiscard]] bool empty() const { return by_real_.empty(); }
    /// The entries whose `real` is `path` or above it, and those whose `real` is beneath it.
    [[nodiscard]] std::vector<LedgerEntry> holding(const AbsolutePath& path) const;
    [[nodiscard]] std::vector<LedgerEntry> beneath(const AbsolutePath& path) const;

    /// Throws Error if it cannot write.
    void add(const LedgerEntry& entry);
    /// A repository is about to be made or moved, so what each run knows of folders will be stale.
    void note_repository_change();
    /// Call when a call is over. What anybody learned during such a change is stale too.
    void end_repository_change();

    [[nodiscard]] bool is_overgrown() const;
    /// Drops the entries whose cause has gone. Only the host can see all of those.
    void prune();

    /// Whether something that may be the entry's cause is still there.
    static bool is_current(const LedgerEntry& entry);

private:
    [[nodiscard]] bool has(const LedgerEntry& entry) const;
    void append(std::string_view bytes);
    [[nodiscard]] std::pair<off_t, long> stamp() const;

    posix::Fd file_;
    std::pair<off_t, long> read_at_{0, 0};
    std::string bytes_; ///< What has been read.
    bool is_changing_ = false;
    std::uint64_t version_ = 0;
    std::multimap<std::string, LedgerEntry, std::less<>> by_real_;
};

} // namespace cordon::sandbox
