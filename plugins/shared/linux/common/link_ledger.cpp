// Each field ends with a zero byte. An entry is the word `link` and three paths, `turn` and two, or
// `change` alone. No word starts with `/`, so an entry that was cut short spoils no other.
#include "linux/common/link_ledger.hpp"

#include "platform/posix/folder.hpp"

namespace cordon::sandbox {
namespace {

constexpr std::string_view change_mark{"\0change\0", 8};

std::string bytes_of(const LedgerEntry& entry) {
    std::string bytes(1, '\0');
    (bytes += entry.seen_as ? "link" : "turn") += '\0';
    (bytes += entry.cause.text()) += '\0';
    if (entry.seen_as) (bytes += entry.seen_as->text()) += '\0';
    return (bytes += entry.real.text()) += '\0';
}

std::vector<LedgerEntry> entries_in(std::string_view bytes) {
    // A field that is still being written does not count yet.
    bytes = bytes.substr(0, bytes.rfind('\0') + 1);
    std::vector<LedgerEntry> entries;
    std::string_view word;
    AbsolutePaths paths;
    for (const std::string_view field : split(bytes, {"\0", 1})) {
        if (!field.starts_with('/')) {
            word = field;
            paths.clear();
            continue;
        }
        paths.emplace_back(field);
        if (word == "link" && paths.size() == 3) entries.push_back({paths[0], paths[1], paths[2]});
        if (word == "turn" && paths.size() == 2) entries.push_back({paths[0], {}, paths[1]});
    }
    return entries;
}

} // namespace

std::pair<off_t, long> LinkLedger::stamp() const {
    struct stat status{};
    posix::checked(::fstat(file_.get(), &status), "read the ledger of links");
    return {status.st_size, status.st_size == 0 ? 0 : status.st_mtim.tv_nsec};
}

void LinkLedger::refresh() {
    const auto now = stamp();
    if (now == read_at_) return;
    std::string bytes(static_cast<std::size_t>(now.first), '\0');
    bytes.resize(static_cast<std::size_t>(posix::checked(
        ::pread(file_.get(), bytes.data(), bytes.size(), 0), "read the ledger of links")));
    // Unless it has been pruned, only its end is new. The last entry may have been half written.
    const std::size_t last_entry = bytes_.rfind(std::string_view("\0\0", 2));
    const bool has_grown = bytes.starts_with(bytes_) && last_entry != std::string::npos;
    if (!has_grown) by_real_.clear();
    for (const LedgerEntry& entry :
         entries_in(std::string_view(bytes).substr(has_grown ? last_entry : 0))) {
        if (!has(entry)) by_real_.emplace(entry.real, entry);
    }
    bytes_ = std::move(bytes);
    read_at_ = now;
    ++version_;
}

bool LinkLedger::has(const LedgerEntry& entry) const {
    const auto [first, end] = by_real_.equal_range(entry.real.text());
    return std::any_of(first, end, [&](const auto& known) { return known.second == entry; });
}

std::vector<LedgerEntry> LinkLedger::holding(const AbsolutePath& path) const {
    std::vector<LedgerEntry> found;
    for (std::string_view at = path; !empty() && at != "/"; at = parent_of(at)) {
        for (auto [entry, end] = by_real_.equal_range(at); entry != end; ++entry)
            found.push_back(entry->second);
    }
    return found;
}

std::vector<LedgerEntry> LinkLedger::beneath(const AbsolutePath& path) const {
    std::vector<LedgerEntry> found;
    const std::string start = path.text() + "/";
    for (auto entry = by_real_.lower_bound(start);
         entry != by_real_.end() && entry->first.starts_with(start); ++entry)
        found.push_back(entry->second);
    return found;
}

void LinkLedger::append(std::string_view bytes) {
    if (!posix::write_all(file_.get(), bytes))
        throw Error("cannot write the ledger of links: " + posix::error_text());
    refresh();
}

void LinkLedger::add(const LedgerEntry& entry) {
    if (!has(entry)) append(bytes_of(entry));
}

void LinkLedger::note_repository_change() {
    if (!std::exchange(is_changing_, true)) append(change_mark);
}

void LinkLedger::end_repository_change() {
    // If this fails, the mark from before the change still stands.
    if (std::exchange(is_changing_, false)) posix::write_all(file_.get(), change_mark);
}

bool LinkLedger::is_current(const LedgerEntry& entry) {
    const mode_t type = posix::type_of(entry.cause);
    return type == 0 ? !posix::is_known_absent(entry.cause) : type != S_IFDIR;
}

bool LinkLedger::is_overgrown() const {
    constexpr off_t most_bytes = 1 << 16;
    return stamp().first > most_bytes;
}

void LinkLedger::prune() {
    refresh();
    std::string kept;
    for (const auto& entry : by_real_) {
        if (is_current(entry.second)) kept += bytes_of(entry.second);
    }
    if (std::ssize(kept) == read_at_.first) return;
    // In place, since other runs hold the file open.
    const int flags = ::fcntl(file_.get(), F_GETFL);
    ::fcntl(file_.get(), F_SETFL, flags & ~O_APPEND);
    if (::pwrite(file_.get(), kept.data(), kept.size(), 0) == std::ssize(kept))
        posix::checked(::ftruncate(file_.get(), std::ssize(kept)), "shorten the ledger of links");
    ::fcntl(file_.get(), F_SETFL, flags);
}

} // namespace cordon::sandbox
