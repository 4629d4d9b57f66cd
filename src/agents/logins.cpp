#include "agents/logins.hpp"

#include "agents/documents.hpp"
#include "cordon/quoting.hpp"
#include "os/process.hpp"
#include "policy/helpers.hpp"
#include "secrets/values.hpp"
#include "support/digest.hpp"
#include "support/url.hpp"

namespace cordon::agents {
namespace {

using namespace std::chrono_literals;
using WallClock = std::chrono::system_clock;

/// One provider that is in use.
struct Destination { // NOLINT(*-exception-escape): Json's moves do not throw.
    const Provider* provider;
    Found within;
    Texts hosts = {};
    Texts plain_hosts = {}; ///< Those of them that the user has named with `http:`.
};

std::optional<Url> address_in(const Found& found) {
    return found.text().contains("://") ? Url::parse(found.text()) : std::nullopt;
}

std::vector<Destination> destinations_of(const Home& home) {
    std::vector<Destination> destinations;
    for (const Provider& provider : home.agent.providers) {
        // One that is not chosen has no hosts, and its keys are withheld all the same.
        const bool is_chosen = provider.when.empty() || !home.find(provider.when).empty();
        for (Found& within :
             provider.each.empty() ? std::vector<Found>(1) : home.find({provider.each})) {
            Destination& to = destinations.emplace_back(Destination{&provider, std::move(within)});
            if (!is_chosen) continue;
            for (const std::string& host : provider.hosts) {
                if (const auto name = home.filled(host)) to.hosts.push_back(*name + ":443");
            }
            for (const Found& address : home.find(provider.addresses, to.within)) {
                const auto url = address_in(address);
                if (!url) continue;
                to.hosts.push_back(join_port(url->host, std::to_string(url->port)));
                if (url->scheme == "http") to.plain_hosts.push_back(to.hosts.back());
            }
        }
    }
    return destinations;
}

/// The same at each launch, so that the agent does not ask again whether to use it. It keeps the
/// words, such as `sk-ant-oat01-`, by which an agent tells what kind of key it has.
std::string placeholder_for(const Found& key) {
    const std::string value = key.text();
    const auto longest_kind = std::min<std::size_t>(value.size() / 3, 13);
    const auto first_random =
        std::min(value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_"), longest_kind);
    return value.substr(0, value.substr(0, first_random).find_last_of("-_") + 1) + "cordon" +
           replace_all(digest_of(key.file + key.place), "-", "");
}

/// A signed token keeps what it says, which the agent reads, and loses its signature.
std::string useless_form_of(const Found& token) {
    const std::string value = token.text();
    return std::ranges::count(value, '.') == 2 ? value.substr(0, value.rfind('.') + 1) + "cordon"
                                               : placeholder_for(token);
}

/// A signed token says when it ends. For another, its file does, in milliseconds.
WallClock::time_point end_of(const std::string& token, const Json& expiry) {
    if (const auto parts = split(token, "."); parts.size() == 3) {
        const Json claims = try_parse_json(
            from_base64(replace_all(replace_all(std::string(parts[1]), "-", "+"), "_", "/")));
        if (claims.is_object() && claims.value("exp", Json()).is_number())
            return WallClock::time_point(std::chrono::seconds(claims["exp"].get<std::int64_t>()));
    }
    return expiry.is_number()
               ? WallClock::time_point(std::chrono::milliseconds(expiry.get<std::int64_t>()))
               : WallClock::time_point::max();
}

/// Gives what `fetch` does, or at a failure what it last gave. Any thread may call the result.
std::function<std::string()> newest_by(std::string first,
                                       std::function<std::string(const std::string& last)> fetch) {
    struct State {
        std::string value;
        std::mutex mutex = {};
    };
    return [state = std::shared_ptr<State>(new State{std::move(first)}), fetch = std::move(fetch)] {
        const std::scoped_lock lock(state->mutex);
        try {
            std::string value = fetch(state->value);
            require_header_safe("the login", value);
            state->value = std::move(value);
        } catch (
            const std::exception&) { // NOLINT(*-empty-catch): the provider says if it is too old.
        }
        return state->value;
    };
}

class Gatherer {
public:
    Gatherer(const Home& home, const EffectivePolicy& policy, std::string program)
        : home_(home), policy_(policy), program_(std::move(program)) {}

    Logins gather() && {
        for (const Destination& to : destinations_of(home_)) {
            const Provider& provider = *to.provider;
            const std::vector<Found> keys = home_.find(provider.keys, to.within);
            for (const Found& key : keys) add_key(key, to);
            for (const Found& helper : home_.find(provider.helpers, to.within))
                add_helper(helper, to);
            for (const Found& token : home_.find(provider.withheld, to.within))
                replace(token, useless_form_of(token));
            if (keys.empty() && provider.keychain) ask_keychain(*provider.keychain, to);
        }
        return std::move(logins_);
    }

private:
    void replace(Found found, Json value) {
        found.value = std::move(value);
        logins_.replacements.push_back(std::move(found));
    }

    void supply(const std::string& name, const Credential& credential, const Destination& to) {
        if (const Decision decision = policy_.evaluator().decide({Action::secret, name});
            decision.reason == Decision::Reason::denied) {
            throw Error("the agent's key " + ticked(name) + " is denied by " +
                            printable(decision.rule->origin.place()),
                        "that rule is " + ticked(decision.rule->origin.statement));
        }
        require_header_safe(name, credential.value);
        for (const std::string& host : to.hosts) {
            logins_.secrets.push_back({"",
                                       {HostPattern::parse(host)},
                                       credential,
                                       std::ranges::contains(to.plain_hosts, host)});
        }
    }

    /// Returns what the agent gets for it.
    std::string protect(const Found& key, const Destination& to,
                        std::function<std::string()> newest = {}) {
        // A word such as `ollama` is no secret, and hiding it would garble the model's answers.
        constexpr std::size_t shortest_key = 16;
        if (key.text().size() < shortest_key) return key.text();
        std::string placeholder = placeholder_for(key);
        logins_.real_values.push_back(key.text());
        supply(key.last_name(), {placeholder, key.text(), std::nullopt, std::move(newest)}, to);
        return placeholder;
    }

    void add_key(const Found& key, const Destination& to) {
        // The agent fills in a variable that is named there.
        if (!key.value.is_string() || key.text().contains("${")) return;
        if (key.place.ends_with("_HEADERS")) return add_headers(key, to);
        const auto& renewal = to.provider->renewal;
        const bool is_renewed = renewal && renewal->key == key.file + "#" + key.place;
        replace(key, protect(key, to, is_renewed ? renewer(key, *renewal) : nullptr));
        if (!is_renewed) return;
        // Otherwise the agent would try to renew it from inside.
        replace({key.file, renewal->expiry.substr(renewal->expiry.find('#') + 1), {}},
                renewal->never);
    }

    /// They are lines of `Name: value`.
    void add_headers(const Found& headers, const Destination& to) {
        const std::string text = headers.text();
        Texts lines;
        for (const std::string_view line : split(text, "\r\n")) {
            const std::string name(line.substr(0, line.find(':')));
            const std::string value(trim(line.substr(std::min(line.size(), name.size() + 1))));
            lines.push_back(name + ": " + protect({headers.file + name, headers.place, value}, to));
        }
        replace(headers, join(lines, "\n"));
    }

    /// The agent outside renews the login, under its own lock and in its own file. So a token is
    /// never spent twice, and no other session is signed out.
    [[nodiscard]] std::function<std::string()> renewer(const Found& key,
                                                       const Provider::Renewal& renewal) const {
        const std::string path = home_.path_of(key.file);
        const auto read = [path, place = key.place,
                           expiry = renewal.expiry.substr(renewal.expiry.find('#') + 1)] {
            const Json file = parse_document(os::read_file(path), path);
            const std::string token = file.at(Json::json_pointer(place));
            return std::pair(token, end_of(token, file.value(Json::json_pointer(expiry), Json())));
        };
        Texts argv = renewal.arguments;
        argv.insert(argv.begin(), program_);
        return newest_by(
            key.text(), [read, argv, &policy = policy_,
                         next_try = WallClock::time_point()](const std::string&) mutable {
                const auto [token, end] = read();
                const auto now = WallClock::now();
                if (end > now + 4min || now < next_try || can_be_tampered_with(policy, argv[0]))
                    return token;
                next_try = now + 20s;
                os::capture(argv, helper_environment(policy), "/", "", true,
                            [now] { return WallClock::now() > now + 60s; });
                return read().first;
            });
    }

    /// The user's line that prints a key runs on the host, where what it needs is.
    void add_helper(const Found& helper, const Destination& to) {
        const auto run = [&policy = policy_,
                          secret = Secret{helper.last_name(), {}, "", helper.text(), "", {}}] {
            return read_secret_value(policy, secret);
        };
        const Found key{helper.file, helper.place, run()};
        auto newest =
            newest_by(key.text(), [run, asked = WallClock::now()](const std::string& last) mutable {
                if (WallClock::now() < asked + 5min) return last;
                asked = WallClock::now();
                return run();
            });
        replace(helper, "echo " + shell_word(protect(key, to, std::move(newest))));
    }

    void ask_keychain(const Provider::Keychain& keychain, const Destination& to) {
        if (!home_.find(keychain.unless).empty()) return;
        const os::Captured asked = os::capture(os::shell_command(keychain.line),
                                               helper_environment(policy_), "/", "", true);
        if (asked.status == 0) add_key({"", keychain.variable, trim(asked.output)}, to);
    }

    const Home& home_;
    const EffectivePolicy& policy_;
    std::string program_;
    Logins logins_;
};

} // namespace

Texts rules_for_providers(const Home& home) {
    Texts hosts;
    for (const Destination& to : destinations_of(home))
        hosts.insert(hosts.end(), to.hosts.begin(), to.hosts.end());
    for (std::string& host : hosts) host = "allow connect " + word(host);
    return hosts;
}

Logins gather_logins(const Home& home, const EffectivePolicy& policy, const std::string& program) {
    return Gatherer(home, policy, program).gather();
}

} // namespace cordon::agents
