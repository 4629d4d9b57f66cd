#include "linux/warden/files/link_guards.hpp"

#include "platform/posix/folder.hpp"

#include <deque>

namespace cordon::sandbox {
namespace {

constexpr const char* cannot_tell = "Cordon cannot tell what this link would show on the host";

/// /proc/PID/cwd and /proc/PID/root lead each process somewhere else.
bool depends_on_process(const AbsolutePath& path) {
    static const PathPattern folder("/proc/**/cwd");
    static const PathPattern root("/proc/**/root");
    return folder.matches(path) || root.matches(path);
}

} // namespace

AbsolutePath LinkGuards::on_disk(const AbsolutePath& named, const posix::Move* move) const {
    const AbsolutePath temp_dir(orders_.temp_dir);
    const bool is_in_tmp = orders_.files.has_private_tmp && is_within(named, temp_dir);
    const AbsolutePath path = is_in_tmp ? named.moved(temp_dir, AbsolutePath("/tmp")) : named;
    return move != nullptr && is_within(path, move->to) ? path.moved(move->to, move->from) : path;
}

Resolution LinkGuards::follow(const AbsolutePath& folder, std::string_view text,
                              const posix::Move* move) const {
    std::deque<PathEntry> seen;
    const auto look_at = [&](const AbsolutePath& path) -> const PathEntry& {
        // The link's own folders are real, and most of a relative link's path.
        if (is_within(folder, path)) return seen.emplace_back(PathEntry{path, true, true});
        const AbsolutePath place = on_disk(path, move);
        const mode_t type = posix::type_of(place);
        const std::string link = type == S_IFLNK ? posix::read_link(place).value_or("") : "";
        return seen.emplace_back(PathEntry{path, type != 0, type == S_IFDIR, link});
    };
    return resolve_links(text.starts_with('/') ? std::string(text) : join_path(folder, text),
                         look_at);
}

std::set<const Rule*> LinkGuards::guards_beneath(const AbsolutePath& path) const {
    const PathIndex::Cursor cursor = judge_.evaluator().paths().at(path);
    std::set<const Rule*> guards;
    PathIndex::for_each_beneath(cursor, [&](const Hit& hit, const PathIndex::Node& node) {
        if (node.is_any_depth && hit.rule->effect == Effect::guard && !hit.is_exception)
            guards.insert(hit.rule);
    });
    for (const Hit& hit : cursor.hits) {
        if (hit.is_exception) guards.erase(hit.rule);
    }
    return guards;
}

bool LinkGuards::is_less_guarded(const AbsolutePath& real, const AbsolutePath& seen_as) const {
    // A run's own $TMP is gone before anybody could follow a link to it.
    if (!orders_.in_session && is_within(real, orders_.temp_dir)) return false;
    const Hits hits = judge_.evaluator().hits({Action::write, real});
    if (std::ranges::none_of(hits, &Hit::is_exception)) return false;
    const std::set<const Rule*> guards = guards_beneath(seen_as);
    return decide({Action::write}, hits).allowed() &&
           std::ranges::any_of(
               hits, [&](const Hit& hit) { return hit.is_exception && guards.contains(hit.rule); });
}

std::vector<LedgerEntry> LinkGuards::trace(const AbsolutePath& cause, const AbsolutePath& seen_as,
                                           const AbsolutePath& folder, std::string_view text,
                                           const posix::Move* move) {
    std::vector<LedgerEntry> entries;
    const Resolution target = follow(folder, text, move);
    for (const AbsolutePath& real : target.spellings()) {
        if (is_less_guarded(real, seen_as)) entries.push_back({cause, seen_as, real});
    }
    const bool is_for_each_process = depends_on_process(target.path) ||
                                     std::ranges::any_of(target.depends_on, depends_on_process);
    const auto names = split(text, "/");
    const auto is_dots = [](std::string_view name) { return name == "." || name == ".."; };
    const bool turns_back =
        std::find(std::ranges::find_if_not(names, is_dots), names.end(), "..") != names.end();
    if (!(is_for_each_process || turns_back) || guards_beneath(seen_as).empty()) return entries;
    if (is_for_each_process) judge_.refuse_because(seen_as, cannot_tell, false);
    for (const AbsolutePath& turn : target.depends_on) {
        if (!is_within(folder, turn)) entries.push_back({cause, std::nullopt, turn});
    }
    return entries;
}

void LinkGuards::add_entries(std::vector<LedgerEntry>& entries, const AbsolutePath& cause,
                             const AbsolutePath& seen_as, const AbsolutePath& folder,
                             std::string_view text, const posix::Move* move) {
    // Where the link leads may have changed by the time that it is claimed.
    for (;;) {
        const std::vector<LedgerEntry> found = trace(cause, seen_as, folder, text, move);
        bool has_new_claim = false;
        for (const LedgerEntry& entry : found)
            has_new_claim |= entry.seen_as ? claims_.tree(entry.real) : claims_.name(entry.real);
        if (has_new_claim) continue;
        entries.insert(entries.end(), found.begin(), found.end());
        return;
    }
}

std::vector<LedgerEntry> LinkGuards::entries_for(const AbsolutePath& path, const std::string& text,
                                                 const posix::Move* move) {
    const RuleBook& rules = judge_.rules();
    const AbsolutePath named = rules.policy_path(path);
    std::vector<LedgerEntry> entries;
    if (!rules.is_private(path)) add_entries(entries, named, named, named.parent(), text, move);

    // The new link may lie behind an older one, or on the way to where an older one leads.
    std::vector<LedgerEntry> older = ledger_.holding(named);
    std::ranges::move(ledger_.beneath(named), std::back_inserter(older));
    for (const LedgerEntry& entry : older) {
        if (entry.cause == named || !rules.is_current(entry)) continue;
        const bool is_on_the_way = is_within(entry.real, named);
        if (!entry.seen_as) {
            if (is_on_the_way)
                judge_.refuse_because(
                    path, "it would lead the link " + entry.cause.text() + " elsewhere", false);
        } else if (is_on_the_way) {
            add_entries(entries, entry.cause, *entry.seen_as, named.parent(),
                        join_path(text, relative_to(entry.real, named)), move);
        } else {
            add_entries(entries, entry.cause, named.moved(entry.real, *entry.seen_as),
                        named.parent(), text, move);
        }
    }
    return entries;
}

void LinkGuards::inspect(const LedgerEntry& entry, std::vector<LedgerEntry>& pending,
                         std::size_t& budget, const posix::Move* move) {
    const RuleBook& rules = judge_.rules();
    const AbsolutePath& seen_as = *entry.seen_as;
    const AbsolutePath place = on_disk(entry.real, move);
    const mode_t type = posix::type_of(place);
    if (type == 0 && posix::is_known_absent(place)) return;
    if (type == 0 || budget-- == 0) judge_.refuse_because(entry.cause, cannot_tell, false);
    // What is closed where it really lies is not of a command's making.
    if (rules.rule_on(Action::write, seen_as).decision.is_closed() &&
        judge_.evaluator().allows(Action::write, entry.real))
        judge_.refuse(Action::write, seen_as);

    if (type == S_IFLNK) {
        judge_.require_link_allowed(seen_as);
        add_entries(pending, entry.cause, seen_as, entry.real.parent(),
                    posix::read_link(place).value_or(""), move);
    }
    if (type != S_IFDIR) return;
    if (RepositoryGuards::is_bare(place) && !judge_.repositories().watches(place))
        admit_bare_repository(place, place);
    const auto names = posix::list_folder(place);
    if (!names) judge_.refuse_because(entry.cause, cannot_tell, false);
    for (const posix::FolderEntry& inner : *names)
        inspect({entry.cause, seen_as / inner.name, entry.real / inner.name}, pending, budget,
                move);
}

void LinkGuards::admit(const std::vector<LedgerEntry>& entries, const posix::Move* move) {
    std::size_t budget = 1'000'000; // Names. More would hold up the calls beneath it for long.
    std::vector<LedgerEntry> all = entries;
    std::set<AbsolutePath> inspected;
    // Links that are found on the way add to the list.
    for (std::size_t next = 0; next < all.size(); ++next) {
        const LedgerEntry entry = all[next];
        if (entry.seen_as && inspected.insert(entry.real).second) inspect(entry, all, budget, move);
    }
    for (const LedgerEntry& entry : all) ledger_.add(entry);
}

void LinkGuards::admit_remote(const AbsolutePath& config, const std::string& folder) {
    const AbsolutePath git_dir = judge_.rules().policy_path(config).parent();
    const AbsolutePath top = git_dir.name() == ".git" ? git_dir.parent() : git_dir;
    std::vector<LedgerEntry> entries;
    // Git tries the name with this ending too.
    for (const std::string& text : {folder, folder + ".git"})
        add_entries(entries, git_dir / "config", top / "(remote)", top, text, nullptr);
    admit(entries);
}

void LinkGuards::admit_bare_repository(const AbsolutePath& on_disk, const AbsolutePath& path) {
    if (!admitting_.insert(path).second) return;
    try {
        for (const std::string& folder : git_.admit_bare_repository(on_disk, path))
            admit_remote(path / "config", folder);
    } catch (...) {
        admitting_.erase(path);
        throw;
    }
    admitting_.erase(path);
}

} // namespace cordon::sandbox
