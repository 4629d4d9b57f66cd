// Adds the hook to an agent's settings, and takes it out again.
#include "agents/agents.hpp"
#include "agents/hook_settings.hpp"
#include "cordon/spelling.hpp"
#include "host/resolution.hpp"

namespace cordon::agents {
namespace {

/// Comments are refused, because writing the file back would lose them.
Json read_for_editing(const std::string& path) {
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

/// Changes to several files. None is written until all have been read.
class Edits {
public:
    void change(const std::string& path, const std::function<void(Json&)>& edit) {
        const Json before = read_for_editing(path);
        Json after = before;
        edit(after);
        // The order of an object's keys is no change.
        if (nlohmann::json(after) != nlohmann::json(before)) changed_[path] = after;
    }

    [[nodiscard]] Paths write() const {
        Paths written;
        for (const auto& [path, settings] : changed_) {
            os::make_folders(std::string(parent_of(path)));
            os::replace_file(path, json_file_text(settings));
            written.push_back(path);
        }
        return written;
    }

private:
    std::map<std::string, Json> changed_;
};

void for_each_server(Json& settings, void (*visit)(Json& server, bool is_wrapped)) {
    for (const char* key : {"mcpServers", "lspServers"}) {
        if (!settings.contains(key)) continue;
        for (Json& server : settings[key]) {
            if (server.contains("command") && server["command"].is_string())
                visit(server, last_name_of(server["command"].get<std::string>()) == "cordon");
        }
    }
    if (!settings.contains("projects")) return;
    for (Json& project : settings["projects"]) for_each_server(project, visit);
}

/// Cordon's arguments, up to the server's own command.
Json wrapping_of(const Json& server) {
    Json arguments = Json::array({"run"});
    const Json variables = server.value("env", Json::object());
    for (const auto& item : variables.items())
        arguments.insert(arguments.end(), {"--rule", "allow env " + word(item.key())});
    arguments.push_back("--");
    return arguments;
}

void wrap_server(Json& server, bool is_wrapped) {
    if (is_wrapped) return;
    Json arguments = wrapping_of(server);
    arguments.push_back(server["command"]);
    for (const Json& argument : server.value("args", Json())) arguments.push_back(argument);
    server["command"] = os::own_program();
    server["args"] = arguments;
}

/// One that a person has wrapped in another way stays so.
void unwrap_server(Json& server, bool is_wrapped) {
    const Json own = wrapping_of(server);
    const Json arguments = server.value("args", Json::array());
    if (!is_wrapped || arguments.size() <= own.size() ||
        !std::equal(own.begin(), own.end(), arguments.begin()))
        return;
    const auto program = arguments.begin() + static_cast<std::ptrdiff_t>(own.size());
    server["command"] = *program;
    server["args"] = Json(program + 1, arguments.end());
}

std::string hooks_file(const Home& home, Installation how) {
    const auto& hook = home.agent.hook;
    if (how.is_managed && os::current_system() != System::linux_)
        throw Error("`--managed` knows only Linux's folders");
    const std::string& name = how.is_managed ? hook.managed_file : hook.file;
    if (name.empty())
        throw Error("the description of " + home.agent.name + " names no file for that hook");
    return home.path_of(name);
}

} // namespace

AbsolutePath installed_stand_in(const Description& agent, const Host& host, bool is_managed) {
    const AbsolutePath folder =
        is_managed ? AbsolutePath(agent.hook.managed_file).parent() : host.state_dir;
    return folder / stand_in_name(agent);
}

Paths install_hook(const Description& agent, const Host& host, Installation how) {
    const Home home(agent, host, host.working_dir, host.working_dir);
    const AbsolutePath stand_in = installed_stand_in(agent, host, how.is_managed);
    Edits edits;
    edits.change(hooks_file(home, how), [&](Json& settings) {
        remove_hook(agent, settings, Edited::stays);
        add_hook(agent, settings, hook_settings(home, stand_in, false));
    });
    for (const std::string& name : how.wraps_servers ? agent.server_files : Texts{})
        edits.change(home.path_of(name),
                     [](Json& settings) { for_each_server(settings, wrap_server); });
    if (!agent.shell.variable.empty() && os::current_system() != System::windows) {
        os::make_folders(stand_in.parent());
        os::link_beneath(real_path(stand_in.parent()), stand_in.name(), os::own_program());
    }
    return edits.write();
}

Paths uninstall_hook(const Description& agent, const Host& host, Installation how) {
    const Home home(agent, host, host.working_dir, host.working_dir);
    Edits edits;
    edits.change(hooks_file(home, how),
                 [&](Json& settings) { remove_hook(agent, settings, Edited::goes); });
    for (const std::string& name : how.wraps_servers ? agent.server_files : Texts{})
        edits.change(home.path_of(name),
                     [](Json& settings) { for_each_server(settings, unwrap_server); });
    // The stand-in stays, since an agent that is running still starts its commands through it.
    return edits.write();
}

} // namespace cordon::agents
