#include "run/summary.hpp"

#include "review/explanation.hpp"

#include <cctype>
#include <span>

namespace cordon {
namespace {

bool is_plainly_ungranted(const Refusal& refusal) {
    return takes_paths(refusal.access.action) &&
           refusal.decision.reason == Decision::Reason::not_granted;
}

/// As a process id, or what `mktemp` and its like put in a name.
bool looks_made_up(std::string_view part) {
    if (std::ranges::all_of(part, is_digit)) return true;
    const auto is_odd = [](unsigned char c) {
        return std::isdigit(c) != 0 || std::isupper(c) != 0;
    };
    return part.size() >= 6 &&
           (part.starts_with("tmp") || std::ranges::any_of(part.substr(1), is_odd));
}

/// Where the made-up part of `name` starts, if it has one.
std::optional<std::size_t> made_up_from(std::string_view name) {
    for (const std::string_view part : split(name, ".-")) {
        if (!looks_made_up(part)) continue;
        // Python has `_` among its eight random characters, so only one before those is a prefix's.
        const std::size_t prefix_end =
            part.size() > 8 ? part.rfind('_', part.size() - 9) : std::string_view::npos;
        return static_cast<std::size_t>(part.data() - name.data()) +
               (prefix_end == std::string_view::npos ? 0 : prefix_end + 1);
    }
    return std::nullopt;
}

bool is_narrow(const std::string& folder, const Places& places) {
    const std::string shown = places.speller.shorten(folder);
    return split(shown, "/").size() > 1 && shown != "/var/tmp" &&
           !is_within(places.workspace, folder);
}

/// What the program keeps of the name, and a wildcard. It then covers the file's final name too.
/// Empty where it keeps so little that the pattern would match much else.
std::string pattern_for(const std::string& path, std::size_t made_up_start) {
    const std::string_view name = last_name_of(path);
    const auto starting = [&](std::size_t length) {
        return Glob::escape(join_path(parent_of(path), name.substr(0, length)));
    };
    constexpr std::size_t shortest = 3;
    const std::size_t stem = name.substr(0, made_up_start).find_last_not_of(".-_") + 1;
    if (stem >= shortest) return starting(stem) + "*";
    if (!name.substr(made_up_start).starts_with("tmp")) return {};
    const std::size_t kept = made_up_start + shortest;
    return starting(kept) + std::string(name.size() - kept, '?');
}

/// One statement for each action.
std::string fixes_for_rest(std::span<const Refusal> refusals, const Places& places,
                           bool is_for_agent) {
    constexpr std::size_t most_named = 40;
    std::map<Action, std::string> targets;
    std::set<std::string> statements;
    for (const Refusal& refusal : refusals.first(std::min(refusals.size(), most_named))) {
        const std::string grant = refusal.grant(places);
        const std::string head = "allow " + word_for(refusal.access.action);
        if (grant.starts_with(head)) {
            targets[refusal.access.action] += grant.substr(head.size());
        } else if (!grant.empty()) {
            statements.insert(grant);
        }
    }
    for (const auto& [action, list] : targets)
        statements.insert("allow " + word_for(action) + list);
    std::string text;
    for (const std::string& statement : statements)
        text += "  fix: " + (is_for_agent ? request_for(statement) : statement) + "\n";
    return text;
}

} // namespace

std::vector<Refusal> generalised(std::vector<Refusal> refusals, const Places& places,
                                 const std::string& command_line) {
    const auto folder_of = [](const Refusal& r) {
        return std::pair(r.access.action, std::string(parent_of(r.access.subject)));
    };
    std::map<std::pair<Action, std::string>, std::size_t> neighbours;
    for (const Refusal& refusal : refusals)
        neighbours[folder_of(refusal)] += is_plainly_ungranted(refusal) ? 1U : 0U;
    std::set<std::pair<Action, std::string>> seen;
    std::vector<Refusal> merged;
    for (Refusal& refusal : refusals) {
        std::string& path = refusal.access.subject;
        if (is_plainly_ungranted(refusal)) {
            const auto folder = folder_of(refusal);
            const bool may_be_made_up = refusal.access.action == Action::write && !host_has(path) &&
                                        !command_line.contains(last_name_of(path));
            const auto made_up = may_be_made_up ? made_up_from(last_name_of(path)) : std::nullopt;
            if ((made_up || neighbours[folder] >= 3) && is_narrow(folder.second, places)) {
                path = folder.second;
            } else if (made_up) {
                refusal.pattern = pattern_for(path, *made_up);
            }
        }
        const std::string target = refusal.pattern.value_or(refusal.access.target());
        if (seen.emplace(refusal.access.action, target).second)
            merged.push_back(std::move(refusal));
    }
    return merged;
}

std::string summary_of(std::vector<Refusal> refusals, const Places& places, bool is_for_agent) {
    // A client tries each of localhost's addresses.
    std::set<std::uint16_t> local_ports;
    std::erase_if(refusals, [&](const Refusal& r) {
        return r.access.address && is_loopback(*r.access.address) &&
               !local_ports.insert(r.access.port).second;
    });
    const std::size_t shown = std::min<std::size_t>(refusals.size(), 3);
    std::string text;
    for (const Refusal& refusal : std::span(refusals).first(shown)) {
        const auto& [access, decision] = std::tie(refusal.access, refusal.decision);
        std::string fix = refusal.grant(places);
        if (refusal.pattern == "") {
            fix = "have the program make its file in $TMPDIR, or in a folder that you can grant";
        } else if (is_for_agent && !fix.empty() && decision.reason != Decision::Reason::asked) {
            fix = request_for(fix);
        } else if (is_for_agent || fix.empty()) {
            fix = (is_for_agent ? fix_for_agent : fix_for)(access, decision, places);
        }
        const char* what = access.action == Action::env ? "withheld" : "refused";
        text += fmt::format("cordon: {} {}\n  {}\n  fix: {}\n", what, describe(access, places),
                            reason_for(access, decision), fix);
    }
    if (shown == refusals.size()) return text;
    return text +
           fmt::format("cordon: and {} more{}\n", refusals.size() - shown,
                       is_for_agent ? "" : "; `--report FILE` lists them all") +
           fixes_for_rest(std::span(refusals).subspan(shown), places, is_for_agent);
}

} // namespace cordon
