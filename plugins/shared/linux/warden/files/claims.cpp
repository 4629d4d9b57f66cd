#include "linux/warden/files/claims.hpp"

#include "linux/warden/failure.hpp"

namespace cordon::sandbox {
namespace {

/// How finely each level of a path divides its folder's range. The first names are the same for
/// most of a user's paths, and what lies deeper than this shares its folder's range.
constexpr auto bits_by_depth = std::to_array<unsigned>({1, 2, 5, 7, 7, 7, 6, 5, 4, 3, 3, 2, 2});

struct Hashed {
    Span tree;
    std::uint64_t hash = 0;
    bool is_certain = true; ///< Otherwise the path may be any in `tree`.
};

Hashed hashed(const AbsolutePath& path) {
    constexpr std::uint64_t odd_mixer = 0x9E3779B97F4A7C15;
    Hashed found;
    for (std::size_t depth = 0; const std::string_view name : split(path, "/")) {
        // Each spelling that a disk might take for the same name must get the same range.
        found.is_certain = !posix::may_be_short_name(name);
        if (!found.is_certain) break;
        found.hash = (found.hash + std::hash<std::string>()(posix::folded(name))) * odd_mixer;
        if (depth == bits_by_depth.size()) continue;
        const unsigned bits = bits_by_depth.at(depth++);
        const std::uint64_t size = (found.tree.end - found.tree.start) >> bits;
        found.tree.start += size * (found.hash >> (64 - bits));
        found.tree.end = found.tree.start + size;
    }
    return found;
}

} // namespace

Span span_of_tree(const AbsolutePath& path) { return hashed(path).tree; }

Span span_of_name(const AbsolutePath& path) {
    const auto [tree, hash, is_certain] = hashed(path);
    const std::uint64_t start = tree.start + hash % (tree.end - tree.start);
    return is_certain ? Span{start, start + 1} : tree;
}

bool ClaimTable::try_take(Span span, const void* owner) {
    const std::scoped_lock lock(mutex_);
    const auto is_in_the_way = [&](const Entry& entry) {
        return entry.owner != owner && entry.span.overlaps(span);
    };
    if (std::ranges::any_of(entries_, is_in_the_way) || !file_.try_lock(span)) return false;
    entries_.push_back({span, owner});
    return true;
}

void ClaimTable::wait_and_take(Span span, const void* owner) {
    std::unique_lock lock(mutex_);
    const auto own = entries_.insert(entries_.end(), {span, owner});
    released_.wait(lock, [&] {
        return std::none_of(entries_.begin(), own,
                            [&](const Entry& older) { return older.span.overlaps(span); });
    });
    lock.unlock();
    if (file_.wait_and_lock(span)) return;
    const int error = errno;
    release({}, owner);
    throw Failure{error};
}

void ClaimTable::release(const std::vector<Span>& spans, const void* owner) {
    const std::scoped_lock lock(mutex_);
    for (const Span& span : spans) {
        file_.unlock(span);
        if (span.end - span.start > 1) ++moves_;
    }
    entries_.remove_if([&](const Entry& entry) { return entry.owner == owner; });
    released_.notify_all();
}

void Claims::release() {
    is_changing_ = false;
    ledger_.end_repository_change();
    if (!held_.empty()) table_.release(held_, this);
    held_.clear();
}

bool Claims::name(const AbsolutePath& path) {
    return is_changing_ && take(span_of_name(rules_.policy_path(path)));
}

bool Claims::tree(const AbsolutePath& path) {
    return is_changing_ && take(span_of_tree(rules_.policy_path(path)));
}

bool Claims::take(Span span) {
    if (std::ranges::any_of(held_, [&](const Span& held) { return held.holds(span); }))
        return false;
    if (!table_.try_take(span, this)) throw Taken{span};
    held_.push_back(span);
    ledger_.refresh();
    return true;
}

void Claims::wait_for(Span span) {
    table_.wait_and_take(span, this);
    held_.push_back(span);
    ledger_.refresh();
}

} // namespace cordon::sandbox
