#include "agents/agents.hpp"
#include "cordon/quoting.hpp"
#include "os/files.hpp"
#include "support/toml_file.hpp"

namespace cordon::agents {
namespace {

std::string folder_of(const Agent& agent, const Host& host) {
    return host.absolute(host.first_set({agent.home_variable}, "~/." + std::string(agent.name)));
}

/// Comments are refused, because writing the file back would lose them.
Json read_settings(const std::string& path) {
    const std::string text = os::read_if_present(path).value_or("");
    try {
        Json settings = trim(text).empty() ? Json::object() : parse_json(text);
        if (!settings.is_object()) throw Error(ticked(path) + " does not hold a JSON object");
        return settings;
    } catch (const Json::parse_error& error) {
        throw Error(ticked(path) +
                        " is not plain JSON, so it is left alone: " + printable(error.what()),
                    "remove its comments and trailing commas, or edit it by hand");
    }
}

bool mentions_hook(const Agent& agent, const std::string& text) {
    return text.find("cordon") != std::string::npos &&
           text.find(" hook " + std::string(agent.name)) != std::string::npos;
}

Json hook_entry(const Agent& agent, bool approves) {
    // Any failure but status 2 would let the command run bare.
    const std::string line = fmt::format("{} hook {}{} || exit 2", shell_word(os::own_program()),
                                         agent.name, approves ? " --approve" : "");
    if (agent.name == "copilot") return {{"type", "command"}, {"bash", line}};
    Json hook{{"type", "command"}, {"command", line}};
    if (agent.name == "claude") hook["onFailure"] = "block";
    return {{"matcher", ".*"}, {"hooks", Json::array({hook})}};
}

/// An entry that a person has edited stays as it is.
void add_hook(const Agent& agent, Json& settings, bool approves) {
    if (agent.name == "copilot") settings["version"] = 1;
    Json& entries = settings["hooks"][agent.name == "copilot" ? "preToolUse" : "PreToolUse"];
    for (Json& entry : entries) {
        if (entry == hook_entry(agent, !approves)) entry = hook_entry(agent, approves);
        if (mentions_hook(agent, json_text(entry))) return;
    }
    entries.push_back(hook_entry(agent, approves));
}

Paths server_files(const Agent& agent, const Host& host) {
    const std::string folder = folder_of(agent, host);
    if (agent.name == "copilot")
        return {join_path(folder, "mcp-config.json"), join_path(folder, "lsp-config.json")};
    return agent.name == "claude"
               ? Paths{join_path(host.first_set({agent.home_variable}, host.home), ".claude.json")}
               : Paths{};
}

bool is_cordon(std::string_view program) { return last_name_of(program) == "cordon"; }

template <class Visit>
void for_each_bare_server(Json& settings, Visit visit) {
    for (const char* key : {"mcpServers", "lspServers"}) {
        if (!settings.contains(key)) continue;
        for (const auto& item : settings[key].items()) {
            Json& server = item.value();
            if (server.contains("command") && server["command"].is_string() &&
                !is_cordon(server["command"].get<std::string>()))
                visit(item.key(), server);
        }
    }
    if (!settings.contains("projects")) return;
    for (Json& project : settings["projects"]) for_each_bare_server(project, visit);
}

void wrap_server(const std::string& /*name*/, Json& server) {
    Json arguments = Json::array({"run"});
    if (server.contains("env")) {
        for (const auto& item : server["env"].items())
            arguments.insert(arguments.end(), {"--rule", "allow env " + word(item.key())});
    }
    arguments.insert(arguments.end(), {"--", server["command"]});
    for (const Json& argument : server.value("args", Json())) arguments.push_back(argument);
    server["command"] = os::own_program();
    server["args"] = arguments;
}

void list_unwrapped(const Agent& agent, const Host& host, std::vector<std::string>& lines) {
    const std::string folder = folder_of(agent, host);
    const std::string name(agent.name);
    if (os::kind_of(folder) == os::Kind::missing) return;
    if (!mentions_hook(agent, os::read_or_empty(join_path(folder, agent.hooks_file)) +
                                  os::read_or_empty(agent.managed_hooks_file))) {
        lines.push_back(name + ": its commands; fix: cordon hook " + name + " --install");
    }
    for (const std::string& path : server_files(agent, host)) {
        Json settings = read_settings(path);
        for_each_bare_server(settings, [&](const std::string& server, const Json&) {
            lines.push_back(name + ": the server " + ticked(server) + "; fix: cordon hook " + name +
                            " --install --servers");
        });
    }
    if (read_settings(join_path(folder, agent.hooks_file)).value("disableAllHooks", Json()) ==
        true) {
        lines.push_back(name + ": its commands; fix: remove `disableAllHooks` from its settings");
    }
    if (agent.name != "codex") {
        Json project = read_settings(host.absolute(".mcp.json"));
        return for_each_bare_server(project, [&](const std::string& server, const Json&) {
            lines.push_back(name + ": the server " + ticked(server) +
                            "; fix: put `cordon run --` before its command in .mcp.json");
        });
    }
    const std::string path = join_path(folder, "config.toml");
    const toml::table settings = parse_toml(os::read_or_empty(path), path);
    if (!settings["mcp_servers"].is_table()) return;
    for (const auto& [server, table] : *settings["mcp_servers"].as_table()) {
        if (is_cordon(table.at_path("command").value_or("cordon"))) continue;
        lines.push_back(name + ": the server " + ticked(server.str()) +
                        "; fix: put `cordon run --` before its command in " + printable(path));
    }
}

} // namespace

Paths install_hook(const Agent& agent, const Host& host, Installation how) {
    if (how.is_managed && os::current_system() != System::linux_)
        throw Error("`--managed` knows only Linux's folders");
    // Nothing is written until every file has been read.
    std::map<std::string, Json> changed;
    const auto change = [&](const std::string& path, auto edit) {
        const Json before = read_settings(path);
        Json after = before;
        edit(after);
        if (after != before) changed[path] = after;
    };
    change(how.is_managed ? agent.managed_hooks_file
                          : join_path(folder_of(agent, host), agent.hooks_file),
           [&](Json& settings) { add_hook(agent, settings, how.approves); });
    for (const std::string& path : how.wraps_servers ? server_files(agent, host) : Paths{}) {
        change(path, [](Json& settings) { for_each_bare_server(settings, wrap_server); });
    }
    Paths written;
    for (const auto& [path, settings] : changed) {
        os::make_folders(std::string(parent_of(path)));
        os::replace_file(path, json_file_text(settings));
        written.push_back(path);
    }
    return written;
}

std::vector<std::string> unwrapped_parts(const Host& host) {
    std::vector<std::string> lines;
    for (const Agent& agent : all) {
        try {
            list_unwrapped(agent, host, lines);
        } catch (const std::exception& error) {
            lines.push_back(std::string(agent.name) + ": perhaps more; " + printable(error.what()));
        }
    }
    return lines;
}

} // namespace cordon::agents
