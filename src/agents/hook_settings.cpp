#include "agents/hook_settings.hpp"

#include "cordon/quoting.hpp"
#include "host/resolution.hpp"
#include "tls/loader.hpp"

namespace cordon::agents {
namespace {

bool has_own_options(const Description& agent, const std::string& entry) {
    const std::string start = " hook " + agent.name;
    return std::ranges::none_of(std::array{" || ", " --approve || ", " --after"},
                                [&](const char* rest) { return entry.contains(start + rest); });
}

/// Returns whether nothing is left of `value`, because it was all Cordon's.
bool remove_from(Json& value, const Description& agent, Edited edited) {
    if (value.is_string()) {
        const std::string text = value;
        return last_name_of(text) == stand_in_name(agent) ||
               (mentions_hook(agent, text) &&
                (edited == Edited::goes || !has_own_options(agent, text)));
    }
    if (!value.is_structured() || value.empty()) return false;
    const bool is_handler = value.contains("type");
    for (auto part = value.begin(); part != value.end();) {
        const bool holds_handlers = value.is_object() && part.key() == "hooks" && part->is_array();
        if (!remove_from(*part, agent, edited)) {
            ++part;
        } else if (is_handler || holds_handlers) {
            return true; // What is beside it only says when or how to run it.
        } else {
            part = value.erase(part);
        }
    }
    return value.empty();
}

/// `PreToolUse` as `pre_tool_use`.
std::string snake_case(std::string_view name) {
    std::string result;
    for (const char c : name) {
        if (c >= 'A' && c <= 'Z' && !result.empty()) result += '_';
        result += c;
    }
    return lowercase(result);
}

} // namespace

bool is_stand_in(const Description& agent, const std::string& path) {
    return path.starts_with('/') && last_name_of(path) == stand_in_name(agent) &&
           real_path(path) == os::own_program();
}

Json hook_settings(const Home& home, const std::string& stand_in, bool is_for_whole_agent) {
    const Description& agent = home.agent;
    const std::string line = shell_word(os::own_program()) + " hook " + agent.name;
    Home with_lines = home;
    // Any failure but status 2 would let the tool run bare.
    with_lines.define("BEFORE", line + " || exit 2");
    with_lines.define("AFTER", line + " --after");
    with_lines.define("STAND_IN", stand_in);
    with_lines.define("TOOLS", is_for_whole_agent && !agent.shell.other_tools.empty()
                                   ? agent.shell.other_tools
                                   : ".*");
    return with_lines.filled_in(agent.hook.settings);
}

bool mentions_hook(const Description& agent, const std::string& text) {
    return text.contains("cordon") && text.contains(" hook " + agent.name);
}

void add_hook(const Description& agent, Json& settings, const Json& additions) {
    if (settings.is_null()) {
        settings = additions;
    } else if (additions.is_structured() && settings.type() != additions.type()) {
        throw Error("the agent's settings have " + ticked(json_text(settings)) +
                    " where its hooks belong");
    } else if (additions.is_object()) {
        for (const auto& item : additions.items())
            add_hook(agent, settings[item.key()], item.value());
    } else if (additions.is_array() && !mentions_hook(agent, json_text(settings))) {
        settings.insert(settings.end(), additions.begin(), additions.end());
    }
}

void remove_hook(const Description& agent, Json& settings, Edited edited) {
    for (const auto& item : agent.hook.settings.items()) {
        if (settings.contains(item.key()) && remove_from(settings[item.key()], agent, edited))
            settings.erase(item.key());
    }
}

void trust_hooks(const Description& agent, const Json& hooks, const std::string& original,
                 const std::string& copy, Json& trust) {
    Json& state = trust["hooks"]["state"];
    const Json users = state;
    for (const auto& item : users.items()) {
        if (item.key().starts_with(original + ":"))
            state[copy + item.key().substr(original.size())] = item.value();
    }
    const auto tls = load_tls_module("");
    for (const auto& event : hooks.at("hooks").items()) {
        for (const auto& group : event.value().items()) {
            if (!mentions_hook(agent, json_text(group.value()))) continue;
            // With the defaults filled in, and the keys in order.
            const Json handler{{"async", false},
                               {"command", group.value()["hooks"][0]["command"]},
                               {"timeout", 600},
                               {"type", "command"}};
            const Json identity{{"event_name", snake_case(event.key())},
                                {"hooks", Json::array({handler})},
                                {"matcher", group.value()["matcher"]}};
            state[fmt::format("{}:{}:{}:0", copy, snake_case(event.key()), group.key())] = {
                {"trusted_hash", "sha256:" + tls->sha256(identity.dump())}};
        }
    }
}

} // namespace cordon::agents
