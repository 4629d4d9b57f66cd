#include "run/refusals.hpp"

#include "cordon/repository_guard.hpp"
#include "review/explanation.hpp"
#include "run/watchers.hpp"

namespace cordon {
namespace {

constexpr std::size_t most_kept = 20'000;
constexpr std::size_t most_shown = 8;

bool matches_any(const std::string& path, std::initializer_list<std::string_view> patterns) {
    return std::ranges::any_of(
        patterns, [&](std::string_view pattern) { return PathPattern(pattern).matches(path); });
}

/// Java, Node and Python make these writes as they start, so they never explain a failure.
bool is_start_up_write(const Access& access) {
    return access.action == Action::write &&
           matches_any(access.subject, {"/proc/*/coredump_filter", "/tmp/hsperfdata_*",
                                        "/tmp/node-compile-cache", "/usr/**/__pycache__"});
}

/// The C library tries these in every lookup, so they are not even recorded.
bool is_background_noise(const Access& access) {
    return access.action == Action::socket &&
           matches_any(access.subject,
                       {"/**/run/nscd", "/**/run/.nscd_socket", "/run/systemd", "/var/lib/sss",
                        "/dev/log", "/**/run/avahi-daemon", "/**/run/dbus"});
}

/// Three or more ungranted paths in one folder are better fixed by granting the folder.
void merge_neighbours(std::vector<Refusal>& refusals, const Places& places) {
    const auto key_of = [](const Refusal& r) {
        return std::pair(r.access.action, std::string(parent_of(r.access.subject)));
    };
    const auto is_plain = [](const Refusal& r) {
        return takes_paths(r.access.action) && r.decision.reason == Decision::Reason::not_granted;
    };
    std::map<std::pair<Action, std::string>, std::size_t> counts;
    for (const Refusal& refusal : refusals) counts[key_of(refusal)] += is_plain(refusal) ? 1U : 0U;
    std::set<std::pair<Action, std::string>> seen;
    std::vector<Refusal> merged;
    for (Refusal& refusal : refusals) {
        const auto key = key_of(refusal);
        const std::string shown = places.speller.shorten(key.second);
        if (is_plain(refusal) && counts[key] >= 3 && shown != "~" && split(shown, "/").size() > 1)
            refusal.access.subject = key.second;
        if (seen.emplace(refusal.access.action, refusal.access.target()).second)
            merged.push_back(std::move(refusal));
    }
    refusals = std::move(merged);
}

} // namespace

bool is_harmless_probe(const Access& access) {
    // tmux starts a server of its own then, and the host's would run anything unconfined.
    if (access.action == Action::socket) return matches_any(access.subject, {"/tmp/tmux-*"});
    return access.action == Action::write &&
           matches_any(access.subject,
                       {"/**/__pycache__", "/tmp/.java_pid*", "/proc", "/sys", "/**/.*_history*",
                        "/**/.lesshst", "/**/.viminf*", "/**/.wget-hsts", "/**/.pyenv/shims",
                        "/**/.rustup/tmp", "/**/.npm/_logs", "/var/tmp/etilqs_*"});
}

void tell_watchers(const Project& project, const std::string& record, const std::string& command) {
    Json refusal = parse_json(record);
    refusal.update({{"workspace", os::to_native(project.places.workspace)}, {"command", command}});
    Watchers(project.host).tell(refusal);
}

ReportWriter open_report(const Host& host, const std::string& path) {
    if (path.empty()) return {};
    const auto file =
        std::make_shared<os::LineFile>(host.absolute(path), os::LineFile::Mode::replace);
    return [file](const std::string& line) { return file->write(line); };
}

std::optional<std::string> RefusalLog::add(const Access& access, const Decision& decision) {
    if (is_background_noise(access)) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    if (refusals_.size() >= most_kept || !seen_.emplace(access.action, access.target()).second)
        return std::nullopt;
    refusals_.push_back({access, decision});
    const std::string line = json_text(
        {{"action", word_for(access.action)},
         {"target", takes_paths(access.action) ? os::to_native(access.subject) : access.target()},
         {"rule", decision.rule != nullptr ? Json(decision.rule->origin.place()) : Json()},
         {"fix", fix_for(access, decision, places_)},
         {"reason", reason_for(access, decision)}});
    if (report_ && !report_(line)) report_is_incomplete_ = true;
    return line;
}

Decision RefusalLog::decision_for(const std::string& because, bool yields) {
    const std::scoped_lock lock(mutex_);
    Rule& rule = backends_reasons_[because];
    if (rule.because.empty()) {
        rule.because = because;
        rule.origin = repository_guard().origin;
    }
    return {yields ? Decision::Reason::guarded : Decision::Reason::denied, &rule};
}

void RefusalLog::add_failure(const std::string& target, const std::string& why) {
    const std::scoped_lock lock(mutex_);
    if (failures_.size() < most_shown) failures_.emplace(target, why);
}

std::vector<Refusal> RefusalLog::all() const {
    const std::scoped_lock lock(mutex_);
    return refusals_;
}

bool RefusalLog::is_notable(const Refusal& refusal, bool command_succeeded) const {
    const Access& access = refusal.access;
    // Reads are seen only under some policies, and most that miss are mere searching.
    const bool is_search = access.action == Action::read && !refusal.decision.is_closed();
    return !is_start_up_write(access) &&
           !(command_succeeded && (is_search || is_harmless_probe(access))) &&
           std::ranges::none_of(
               expected_, [&](const Glob& target) { return target.matches(access.target()); });
}

std::vector<Refusal> RefusalLog::notable(bool command_succeeded) const {
    std::vector<Refusal> refusals = all();
    std::erase_if(refusals,
                  [&](const Refusal& refusal) { return !is_notable(refusal, command_succeeded); });
    std::stable_partition(refusals.begin(), refusals.end(), [](const Refusal& r) {
        return r.access.action != Action::read && !is_harmless_probe(r.access);
    });
    merge_neighbours(refusals, places_);
    return refusals;
}

std::string RefusalLog::summary(bool command_succeeded, bool is_for_agent) const {
    std::vector<Refusal> refusals = notable(command_succeeded);
    // A client tries each of localhost's addresses.
    std::set<std::uint16_t> local_ports;
    std::erase_if(refusals, [&](const Refusal& r) {
        return r.access.address && is_loopback(*r.access.address) &&
               !local_ports.insert(r.access.port).second;
    });
    std::string text;
    std::map<const Rule*, std::size_t> by_rule;
    std::size_t shown = 0;
    for (const auto& [access, decision] : refusals) {
        if (shown == most_shown || (decision.rule != nullptr && ++by_rule[decision.rule] > 3))
            continue;
        ++shown;
        const auto fix = is_for_agent ? fix_for_agent : fix_for;
        text += fmt::format("cordon: refused {}\n  {}\n  fix: {}\n", describe(access, places_),
                            reason_for(access, decision), fix(access, decision, places_));
    }
    if (shown < refusals.size())
        text += fmt::format("cordon: and {} more{}\n", refusals.size() - shown,
                            is_for_agent ? "" : "; `--report FILE` lists them all");
    const std::scoped_lock lock(mutex_);
    for (const auto& [target, why] : failures_) {
        if (!command_succeeded)
            text +=
                fmt::format("cordon: {} is allowed, but {}\n", printable(target), printable(why));
    }
    return report_is_incomplete_ ? text + "cordon: the report could not be written in full\n"
                                 : text;
}

} // namespace cordon
