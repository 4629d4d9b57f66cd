#include "linux/warden/files/rule_book.hpp"

namespace cordon::sandbox {

RuleBook::RuleBook(const Orders& orders, const Evaluator& evaluator, LinkLedger& ledger)
    : orders_(orders), temp_dir_(orders.temp_dir), ledger_(ledger), evaluator_(evaluator),
      same_names_(evaluator_.paths()) {
    if (orders.files.has_private_tmp) private_tmp_.emplace(evaluator_.policy(), temp_dir_);
}

AbsolutePath RuleBook::policy_path(const AbsolutePath& path) const {
    const FileGrants& files = orders_.files;
    if (private_tmp_ && is_within(path, "/tmp")) return private_tmp_->policy_path(path);
    if (!files.has_private_dev || !is_within(path, "/dev")) return path;
    const auto is_hosts = [&](const std::string& tree) {
        return tree.starts_with("/dev/shm/") && is_within(path, tree);
    };
    if (is_within(path, "/dev/shm") && std::ranges::none_of(files.readable, is_hosts))
        return temp_dir_ / path;
    return path == "/dev/console" ? AbsolutePath("/dev/tty") : path;
}

const RuleBook::Folder& RuleBook::folder_at(const AbsolutePath& named) const {
    constexpr std::size_t most_remembered = 512;
    if (const auto known = folders_.find(named); known != folders_.end()) return known->second;
    if (folders_.size() >= most_remembered) folders_.clear();
    Folder folder{evaluator_.paths().root()};
    if (!named.is_root()) {
        const Folder& outer = folder_at(named.parent());
        folder = {PathIndex::step(outer.cursor, named.name()),
                  outer.has_lookalike || same_names_.has_lookalike(outer.cursor, named.name())};
    }
    return folders_.emplace(named, std::move(folder)).first->second;
}

std::vector<posix::Reading> RuleBook::readings_of(const AbsolutePath& named,
                                                  const posix::Move* move) const {
    const Folder& folder = folder_at(named.parent());
    if (!folder.has_lookalike && !same_names_.has_lookalike(folder.cursor, named.name())) return {};
    if (is_within(named, temp_dir_)) return {};
    return same_names_.readings_of(named, move);
}

PathIndex::Cursor RuleBook::cursor_at(const AbsolutePath& path) const {
    const AbsolutePath named = policy_path(path);
    const PathIndex::Cursor& folder = folder_at(named.parent()).cursor;
    return named.is_root() ? folder : PathIndex::step(folder, named.name());
}

RuleBook::Ruling RuleBook::rule_on_named(Action action, AbsolutePath named,
                                         const posix::Move* move) const {
    if (const auto readings = readings_of(named, move); !readings.empty()) {
        const posix::Reading& reading = posix::deciding_reading(action, readings);
        return {decide({action}, reading.cursor.hits), reading.path};
    }
    const PathIndex::Cursor& folder = folder_at(named.parent()).cursor;
    const Decision decision = decide(
        {action}, named.is_root() ? folder.hits : PathIndex::step(folder, named.name()).hits);
    return {decision, std::move(named)};
}

RuleBook::Ruling RuleBook::rule_on(Action action, const AbsolutePath& path,
                                   const posix::Move* move) const {
    Ruling ruling = rule_on_named(action, policy_path(path), move);
    if (action != Action::write || !ruling.decision.allowed()) return ruling;
    for (const LedgerEntry& entry : ledger_.holding(ruling.path)) {
        if (!entry.seen_as) continue;
        Ruling through_link =
            rule_on_named(action, ruling.path.moved(entry.real, *entry.seen_as), nullptr);
        if (through_link.decision.is_closed() && is_current(entry)) return through_link;
    }
    return ruling;
}

bool RuleBook::is_current(const LedgerEntry& entry) const {
    const bool can_be_seen =
        !orders_.has_namespaces || is_within_any(entry.cause, orders_.files.readable);
    return !can_be_seen || LinkLedger::is_current(entry);
}

AbsolutePaths RuleBook::other_spellings(const AbsolutePath& path) const {
    AbsolutePaths spellings;
    for (posix::Reading& reading : readings_of(policy_path(path), nullptr)) {
        if (reading.path != path) spellings.push_back(std::move(reading.path));
    }
    return spellings;
}

std::optional<AbsolutePath> RuleBook::diverted_by_link(const AbsolutePath& path) const {
    if (auto diverted = diverted_as_spelled(path)) return diverted;
    for (const AbsolutePath& spelling : other_spellings(path)) {
        if (auto diverted = diverted_as_spelled(spelling)) return diverted;
    }
    const AbsolutePath named = policy_path(path);
    for (const LedgerEntry& entry : ledger_.holding(named)) {
        if (!entry.seen_as || !is_current(entry)) continue;
        if (auto diverted = diverted_as_spelled(named.moved(entry.real, *entry.seen_as)))
            return diverted;
    }
    return std::nullopt;
}

std::optional<AbsolutePath> RuleBook::diverted_as_spelled(const AbsolutePath& path) const {
    const AbsolutePath named = policy_path(path);
    const PathIndex::Cursor outer = folder_at(named.parent()).cursor;
    // The binder follows a link that only this grant could have made, so it must not be made.
    const auto grants_writing = [](const Hit& hit) {
        return grants(hit.rule->effect) && !hit.is_exception && hit.bears_on(Action::write);
    };
    if (std::ranges::none_of(outer.hits, grants_writing)) return path.parent();

    std::optional<AbsolutePath> diverted;
    PathIndex::Cursor cursor = PathIndex::step(outer, named.name());
    // A pattern that is merely waiting in a `**` would forbid every link. It goes by real paths.
    std::erase_if(cursor.nodes, [&](const auto* node) {
        return node->is_any_depth && std::ranges::contains(outer.nodes, node);
    });
    PathIndex::for_each_beneath(cursor, [&](const Hit& hit, const PathIndex::Node& node) {
        if (diverted || !hit.restricts() || !hit.bears_on(Action::write)) return;
        AbsolutePath beneath(std::get<PathPattern>(*hit.target).example(path, node.depth));
        if (!rule_on(Action::write, beneath).decision.allowed()) diverted = std::move(beneath);
    });
    return diverted;
}

bool RuleBook::leads_to_rule(const AbsolutePath& path) const {
    const auto holds_linked_git_dirs = [&](const std::string& git_dir) {
        return is_within(path, join_path(git_dir, "worktrees")) ||
               is_within(path, join_path(git_dir, "modules"));
    };
    bool leads = std::ranges::any_of(orders_.git_dirs, holds_linked_git_dirs);
    const auto look = [&](const AbsolutePath& spelling) {
        PathIndex::for_each_beneath(
            cursor_at(spelling), [&](const Hit& hit, const PathIndex::Node&) {
                leads = leads || is_within(std::get<PathPattern>(*hit.target).root(), spelling);
            });
    };
    look(path);
    std::ranges::for_each(other_spellings(path), look);
    return leads && !is_private(path);
}

bool RuleBook::leads_to_grant(const AbsolutePath& path) const {
    bool leads = false;
    PathIndex::for_each_beneath(cursor_at(path), [&](const Hit& hit, const PathIndex::Node&) {
        const auto& pattern = std::get<PathPattern>(*hit.target);
        if (leads || hit.restricts() || !is_within(pattern.root(), path)) return;
        leads = rule_on(Action::write, AbsolutePath(pattern.example())).decision.allowed();
    });
    // The default guards `.claude` and grants the worktrees in it.
    const Decision own = rule_on(Action::write, path).decision;
    return leads &&
           (!own.is_closed() || (own.reason == Decision::Reason::guarded &&
                                 own.rule->origin.is_standard && path.name() == ".claude"));
}

} // namespace cordon::sandbox
