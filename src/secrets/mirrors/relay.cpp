#include "secrets/mirrors/relay.hpp"

#include "os/files.hpp"
#include "support/toml_file.hpp"
#include "support/url.hpp"

namespace cordon::mirrors {
namespace {

std::string users_value(const Relay& relay, const char* name, const os::Environment& from_files) {
    const auto in_file = from_files.find(name);
    return relay.may_set(name)
               ? relay.host.first_set({name}, in_file == from_files.end() ? "" : in_file->second)
               : "";
}

} // namespace

std::string Relay::hidden_text(const std::string& path) const {
    const auto is_merely_hidden = [&](const std::string& spelling) {
        const Decision decision = policy.evaluator().decide({Action::read, spelling});
        return !decision.allowed() && decision.reason != Decision::Reason::denied;
    };
    const bool is_wanted = os::kind_of(path) != os::Kind::missing &&
                           std::ranges::all_of(resolve_path(path).spellings(), is_merely_hidden);
    return is_wanted ? std::string(without_bom(os::read_or_empty(path))) : "";
}

std::optional<toml::table> Relay::hidden_toml(const std::string& path) const try {
    const std::string text = hidden_text(path);
    return text.empty() ? std::nullopt : std::optional(parse_toml(text, path));
} catch (const Error&) {
    return std::nullopt;
}

bool Relay::may_set(const std::string& name) const {
    return !variables.contains(name) && !policy.evaluator().decide({Action::env, name}).is_closed();
}

std::string Relay::clean(const std::string& registry, std::string_view address) {
    if (address.starts_with("file:") || address.starts_with('/') || address.starts_with('.'))
        return std::string(address);
    const bool has_scheme = address.contains("://");
    const auto url = Url::parse((has_scheme ? "" : "https://") + std::string(address));
    if (!url || url->target.contains('@')) return nowhere;
    result.hosts[registry].insert(url->rule_target());
    // A path can hold a token too, so it is kept only where the policy lets the host be reached.
    const std::string path = url->target.substr(0, url->target.find_first_of(" \t\r\n;#?"));
    return url->scheme + "://" + url->authority +
           (policy.evaluator().decide(url->connection()).allowed() ? path : "/");
}

std::string Relay::clean_list(const std::string& registry, std::string_view list,
                              std::string_view separators) {
    std::string cleaned;
    while (!list.empty()) {
        const std::string_view word = list.substr(0, list.find_first_of(separators));
        const bool is_keyword = word.empty() || word == "direct" || word == "off";
        // uv may give an index a name: `name=address`.
        const std::size_t equals = word.find('=');
        const std::size_t start =
            equals < word.find_first_of(":/@") && word.contains("://") ? equals + 1 : 0;
        const std::string shown =
            is_keyword ? std::string(word) : clean(registry, word.substr(start));
        // A separator in a password would make its other pieces look like addresses.
        if (shown == nowhere) return nowhere;
        ((cleaned += word.substr(0, start)) += shown) += list.substr(word.size(), 1);
        list.remove_prefix(std::min(word.size() + 1, list.size()));
    }
    return cleaned;
}

void Relay::pass_addresses(const std::string& registry, std::string_view separators,
                           std::initializer_list<const char*> names,
                           const os::Environment& from_files) {
    for (const char* name : names) {
        if (const std::string value = users_value(*this, name, from_files); !value.empty())
            variables[name] = clean_list(registry, value, separators);
    }
}

void Relay::pass_as_they_are(std::initializer_list<const char*> names,
                             const os::Environment& from_files) {
    for (const char* name : names) {
        if (std::string value = users_value(*this, name, from_files); !value.empty())
            variables[name] = std::move(value);
    }
}

} // namespace cordon::mirrors
