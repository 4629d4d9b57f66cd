#include "session/session.hpp"

#include "host/upstream.hpp"
#include "session/excess.hpp"

namespace cordon::session {
namespace {

constexpr std::size_t most_rooms = 16;

/// Joins texts so that no two lists give the same result.
class Key {
public:
    Key& operator<<(std::string_view part) {
        (text += part) += '\0';
        return *this;
    }
    Key& operator<<(const std::vector<std::string>& parts) {
        for (const std::string& part : parts) *this << part;
        return *this << "";
    }
    std::string text;
};

std::string key_of(const BoundPolicy& policy) {
    // Named one by one, so that a new member of BoundPolicy does not compile until it is compared.
    [[maybe_unused]] const auto& [rules, variables, secrets, limits, ignores_case, requirements] =
        policy;
    Key key;
    for (const Rule& rule : rules) {
        key << word_for(rule.effect) << word_for(rule.action)
            << (rule.is_for_private_folder ? "private" : "") << rule.origin.tolerated_on;
        for_each_target(rule, [&](const Hit& hit) {
            key << (hit.is_exception ? "-" : "+") << text_of(*hit.target);
        });
    }
    for (const Setting& variable : variables) key << "set" << variable.name;
    for (const Secret& secret : secrets) {
        key << "secret" << secret.name << secret.file << secret.command << secret.login;
        for (const HostPattern& host : secret.hosts) key << host.text();
    }
    for (const Limit& limit : limits)
        key << word_for(limit.resource) << std::to_string(limit.value) << limit.origin.tolerated_on;
    for (const BackendRequirement& requirement : requirements)
        key << "require" << requirement.names;
    return std::move(key.text);
}

std::string notice_about(const std::map<std::int64_t, std::string>& ended, const std::string& why) {
    constexpr std::size_t most_shown = 5;
    constexpr std::size_t longest_line = 100;
    if (ended.empty()) return {};
    std::string notice =
        fmt::format("cordon: ended {} of this session's processes: {}\n", ended.size(), why);
    for (std::size_t shown = 0; const auto& [id, line] : ended) {
        if (shown++ < most_shown)
            notice += fmt::format("  {} {}\n", id, printable(line.substr(0, longest_line)));
    }
    return notice;
}

} // namespace

Session::Terms Session::terms_of(const SharedPolicy& policy, const std::string& backend) {
    const PolicyOptions& given = policy->project().options;
    Key options;
    options << given.policy << given.rules << (given.read_only ? "read-only" : "")
            << (given.bypass ? "bypass" : "");

    const Settings& settings = policy->settings();
    Key setup;
    setup << (backend.empty() ? settings.backend : backend) << settings.plugin_folders
          << (settings.undo.is_enabled ? "undo" : "") << settings.proxy_url.value_or("unset")
          << settings.proxy_exceptions.value_or(Paths());
    for (const auto& [name, table] : settings.of_backend) {
        for (const auto& [setting, value] : table) setup << name << setting << value;
    }
    for (const auto& [name, value] : policy->host().environment) {
        if (Upstream::is_proxy_variable(name)) setup << name << value;
    }
    return {policy, key_of(policy->bound()), std::move(options.text), std::move(setup.text)};
}

Session::Admission Session::admit(const SharedPolicy& policy, const std::string& backend,
                                  const Backends& backends, Account& account) {
    const Terms terms = terms_of(policy, backend);
    const std::scoped_lock lock(mutex_);
    if (has_ended_) throw Error("the session has just ended", "run the command again");
    std::string notice;
    if (!top_fits(terms)) {
        std::vector<Manifest> candidates = backends();
        notice = narrow_to(terms);
        try {
            if (!top_fits(terms)) add_room(terms, std::move(candidates));
        } catch (const Error& error) {
            if (notice.empty()) throw;
            throw Error(error.what() + ("\n" + std::string(trim(notice))), error.help());
        }
    }
    return {std::make_unique<Room::Visit>(floors_.back().room, account), std::move(notice)};
}

void Session::keep_as_ground() {
    const std::scoped_lock lock(mutex_);
    ground_ = std::move(floors_.back().room);
    floors_.clear();
}

bool Session::top_fits(const Terms& terms) const {
    if (floors_.empty()) return false;
    // A room on others keeps their view of private folders, which is as old as they are.
    if (floors_.size() > 1 && std::ranges::all_of(floors_, &Floor::is_empty)) return false;
    const auto& [room, held] = floors_.back();
    return held.rules == terms.rules && held.setup == terms.setup && !room->why_ended() &&
           room->sandbox().is_current(terms.policy->host().working_dir);
}

std::string Session::narrow_to(const Terms& terms) {
    const EffectivePolicy& now = *terms.policy;
    for (std::size_t floor = 0; floor < floors_.size(); ++floor) {
        auto& [room, held] = floors_[floor];
        if (const auto why = room->why_ended()) return end_from(floor, *why);
        const Excess excess = excess_of(*held.policy, now);
        const bool may_follow = held.options == terms.options && held.setup == terms.setup &&
                                (excess.what.empty() || excess.is_only_new_guards);
        if (may_follow && room->update(now)) {
            held = terms;
        } else if (!excess.what.empty()) {
            return end_from(floor, "a later command's policy " + excess.what);
        }
    }
    return {};
}

std::string Session::end_from(std::size_t floor, const std::string& why) {
    std::map<std::int64_t, std::string> ended;
    for (; floors_.size() > floor; floors_.pop_back()) {
        Room& room = *floors_.back().room;
        if (!room.why_ended() && !room.is_empty()) ended.merge(room.sandbox().list());
        room.end(why);
    }
    return notice_about(ended, why);
}

void Session::add_room(const Terms& terms, std::vector<Manifest> backends) {
    while (!floors_.empty() && floors_.back().is_empty()) end_from(floors_.size() - 1, "");
    // The lowest one stays, since its end would be that of the namespaces.
    for (std::size_t floor = floors_.size(); floor-- > 1;) {
        if (!floors_[floor].is_empty()) continue;
        floors_[floor].room->end("");
        floors_.erase(floors_.begin() + static_cast<std::ptrdiff_t>(floor));
    }
    std::shared_ptr<Room> beneath = floors_.empty() ? ground_ : floors_.back().room;
    if (beneath) {
        const std::string& name = beneath->backend().name;
        const char* way_on = "end what runs in it with `cordon session end`";
        std::erase_if(backends, [&](const Manifest& manifest) { return manifest.name != name; });
        if (backends.empty())
            throw Error("this session runs on the backend " + ticked(name), way_on);
        if (floors_.size() == most_rooms)
            throw Error(
                fmt::format("this session has processes under {} policies already", most_rooms),
                way_on);
    }
    floors_.push_back({std::make_shared<Room>(terms.policy, backends, std::move(beneath)), terms});
}

std::map<std::int64_t, std::string> Session::processes() const {
    const std::scoped_lock lock(mutex_);
    std::map<std::int64_t, std::string> all;
    for (const Floor& floor : floors_) {
        if (!floor.room->why_ended()) all.merge(floor.room->sandbox().list());
    }
    return all;
}

std::string Session::backend() const {
    const std::scoped_lock lock(mutex_);
    return floors_.empty() ? "" : floors_.back().room->backend().name;
}

void Session::end(const std::string& why) {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
    for (; !floors_.empty(); floors_.pop_back()) floors_.back().room->end(why);
    if (ground_) ground_->end(why);
}

} // namespace cordon::session
