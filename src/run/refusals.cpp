#include "run/refusals.hpp"

#include "cordon/repository_guard.hpp"
#include "review/explanation.hpp"
#include "run/summary.hpp"
#include "run/watchers.hpp"

namespace cordon {
namespace {

constexpr std::size_t most_kept = 20'000;
constexpr std::size_t most_failures = 8;

} // namespace

std::string Refusal::grant(const Places& places) const {
    if (pattern == "") return {};
    if (pattern) return "allow " + word_for(access.action) + " " + places.speller.pattern(*pattern);
    std::string statement = grant_for(access, decision, places);
    return statement == fix_for(access, decision, places) ? statement : "";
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
    if (failures_.size() < most_failures) failures_.emplace(target, why);
}

std::vector<Refusal> RefusalLog::all() const {
    const std::scoped_lock lock(mutex_);
    return refusals_;
}

bool RefusalLog::is_expected(const Access& access) const {
    return std::ranges::any_of(expected_,
                               [&](const Glob& target) { return target.matches(access.target()); });
}

bool RefusalLog::is_notable(const Refusal& refusal, bool command_succeeded) const {
    const Access& access = refusal.access;
    if (is_harmless_probe(access) || is_expected(access)) return false;
    if (command_succeeded && refusal.decision.reason == Decision::Reason::not_granted &&
        is_tools_own_business(places_, access))
        return false;
    // Reads are seen only under some policies, and most that miss are mere searching.
    const bool is_users_rule =
        refusal.decision.is_closed() && !refusal.decision.rule->origin.is_standard;
    if (access.action != Action::read || is_users_rule) return true;
    if (is_mere_search(places_, access) || is_search_for_settings(places_, access)) return false;
    return !command_succeeded || refusal.decision.is_closed();
}

std::vector<Refusal> RefusalLog::notable(bool command_succeeded,
                                         const std::string& command_line) const {
    std::vector<Refusal> refusals = all();
    std::erase_if(refusals, [&](const Refusal& refusal) {
        const Access& access = refusal.access;
        // What the command names, it was after.
        const bool may_matter =
            command_succeeded ? is_tools_own_business(places_, access) && !is_harmless_probe(access)
                              : takes_paths(access.action) && !is_mere_search(places_, access);
        const bool is_named = may_matter && !is_expected(access) &&
                              command_line.contains(last_name_of(access.subject));
        return !is_named && !is_notable(refusal, command_succeeded);
    });
    std::ranges::stable_partition(refusals,
                                  [](const Refusal& r) { return r.access.action != Action::read; });
    return generalised(std::move(refusals), places_, command_line);
}

std::string RefusalLog::other_troubles(bool command_succeeded) const {
    std::string text;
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
