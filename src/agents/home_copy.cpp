#include "agents/home_copy.hpp"

#include "agents/documents.hpp"
#include "agents/hook_settings.hpp"
#include "host/resolution.hpp"

namespace cordon::agents {
namespace {

constexpr std::size_t largest_settings = 256 << 20;

/// The user's file as the agent may see it: no key, and nothing of other projects.
Json without_secrets(const Home& home, const std::string& name,
                     const std::vector<Found>& replacements) {
    Json document = home.document(name);
    for (const Found& projects : home.find(home.agent.home.by_project)) {
        if (projects.file != name) continue;
        Json& kept = document[Json::json_pointer(projects.place)] = Json::object();
        for (const auto& item : projects.value.items()) {
            // Trust in a folder reaches down.
            if (is_within(item.key(), home.workspace) || is_within(home.workspace, item.key()) ||
                item.key() == home.repository.text())
                kept[item.key()] = item.value();
        }
    }
    for (const Found& replacement : replacements) {
        const Json::json_pointer place(replacement.file.empty() ? "" : replacement.place);
        const Json& real = replacement.file.empty()
                               ? Json(home.host.variable(replacement.place))
                               : home.document(replacement.file).value(place, Json());
        if (replacement.file == name) document[place] = replacement.value;
        // Claude Code remembers which keys the user has approved by their last characters.
        constexpr std::size_t tail = 20;
        const std::string key = real.is_string() ? real.get<std::string>() : "";
        const std::string shown = replacement.text();
        if (key.size() < tail || shown.size() < tail) continue;
        change_texts(document, [&](Json& text) {
            if (text == key.substr(key.size() - tail)) text = shown.substr(shown.size() - tail);
        });
    }
    return document;
}

Json read_from(const std::string& folder, const std::string& name) {
    try {
        return parse_document(os::text_beneath(folder, name, largest_settings), name);
    } catch (const Error&) {
        return nullptr; // So the user's file takes its place.
    }
}

} // namespace

HomeCopy::HomeCopy(const Home& original, const AbsolutePath& root)
    : home(original), inside(root / "inside"), folder(inside / "home"), records(root / "records") {
    for (const AbsolutePath& own : {root, inside, records}) os::make_private_folder(own);
}

void HomeCopy::update_settings(const std::vector<Found>& replacements) const {
    const Description& agent = home.agent;
    for (const std::string& name : home.entries(agent.home.linked)) {
        if (!std::ranges::contains(agent.home.copied, name))
            os::link_beneath(inside, beneath(name), home.folder / name);
    }
    const AbsolutePath caches = home.host.cache_root.parent();
    for (const std::string& pattern : agent.caches) {
        for (const std::string& name : names_matching(caches, pattern))
            os::link_beneath(inside, name, caches / name);
    }

    std::map<std::string, Json> before;
    std::map<std::string, Json> outside;
    std::map<std::string, Json> after;
    for (const Texts* names : {&agent.home.copied, &agent.home.logins}) {
        for (const std::string& name : home.files(*names)) {
            before[name] = read_from(inside, beneath(name));
            outside[name] = without_secrets(home, name, replacements);
            const bool is_replaced =
                before[name].empty() || (names == &agent.home.logins && !outside[name].empty());
            after[name] = is_replaced
                              ? outside[name]
                              : merged(read_from(records, name), outside[name], before[name]);
            if (agent.home.overrides.contains(name))
                after[name].merge_patch(agent.home.overrides[name]);
        }
    }
    if (!agent.hook.file.empty()) {
        const Json entries = hook_settings(home, inside / stand_in_name(agent), true);
        Json& hooks = after[agent.hook.file];
        remove_hook(agent, hooks, Edited::goes);
        add_hook(agent, hooks, entries);
        if (const std::string& name = agent.hook.trust_file; !name.empty())
            trust_hooks(agent, hooks, home.folder / agent.hook.file, folder / agent.hook.file,
                        after[name]);
    }
    for (const auto& [name, document] : after) {
        // Another run of the agent may be using it.
        if (document != before[name])
            os::put_beneath(inside, beneath(name), document_text(document, name));
        if (outside.contains(name))
            os::put_beneath(records, name, document_text(outside[name], name));
    }
}

} // namespace cordon::agents
