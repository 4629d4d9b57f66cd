// Says how much of each agent the hook confines.
#include "agents/agents.hpp"
#include "agents/hook_settings.hpp"
#include "cordon/quoting.hpp"
#include "host/resolution.hpp"

namespace cordon::agents {
namespace {

bool is_installed(const Home& home) {
    return path_exists(home.folder) ||
           std::ranges::any_of(os::split_path_list(home.host.variable("PATH")),
                               [&](const std::string& folder) {
                                   return os::is_program(join_path(folder, home.agent.program));
                               });
}

void survey_hook(const Home& home, AgentStatus& status) {
    const Description& agent = home.agent;
    const std::string install = "cordon hook " + agent.name + " --install";
    const std::string managed = os::read_or_empty(agent.hook.managed_file);
    const bool is_managed = mentions_hook(agent, managed);
    const std::string settings = managed + os::read_or_empty(home.path_of(agent.hook.file));
    if (!mentions_hook(agent, settings))
        return status.unconfined.push_back("its commands; fix: " + install);

    const AbsolutePath stand_in = installed_stand_in(agent, home.host, is_managed);
    const bool is_named = settings.contains(stand_in_name(agent));
    const bool has_stand_in =
        is_stand_in(agent, is_named ? stand_in.text() : home.host.variable(agent.shell.variable));
    bool is_off = false;
    for (const Found& off : is_managed ? std::vector<Found>{} : home.find(agent.hook.switches)) {
        if (off.value != true) continue;
        is_off = true;
        status.unconfined.push_back(
            fmt::format("its {}; fix: remove {} from {}", has_stand_in ? "file tools" : "commands",
                        ticked(off.last_name()), printable(home.path_of(off.file))));
    }
    if (const std::string& name = agent.hook.trust_file; !is_managed && !name.empty()) {
        const std::string trusted = json_text(home.document(name).value("hooks", Json()));
        if (!trusted.contains(agent.hook.file + ":pre_tool_use"))
            return status.unconfined.push_back(
                "its commands; fix: type /hooks in it, and trust the hook");
    }
    if (has_stand_in || !is_off) status.confined.emplace_back("its commands");
    if (!is_off)
        status.limits.emplace_back("its file and fetch tools are only judged by their arguments");

    const bool is_set_by_install = json_text(agent.hook.settings).contains("${STAND_IN}");
    if (!settings.contains(" --after") || (is_set_by_install && !has_stand_in)) {
        status.limits.push_back("its hook is out of date; fix: " + install +
                                (is_managed ? " --managed" : ""));
    } else if (!has_stand_in && !agent.shell.variable.empty()) {
        status.limits.push_back(
            fmt::format("it asks before commands that it would allow; fix: export {}={}",
                        agent.shell.variable, printable(shell_word(stand_in))));
    }
}

void survey_servers(const Home& home, const SourceList& sources, AgentStatus& status) {
    for (const Found& server : home.find(sources)) {
        for (const Found& program : home.find({"#/command"}, server)) {
            const std::string name = "the server " + ticked(server.last_name());
            if (last_name_of(program.text()) == "cordon") {
                status.confined.push_back(name);
            } else if (std::ranges::contains(home.agent.server_files, server.file)) {
                status.unconfined.push_back(name + "; fix: cordon hook " + home.agent.name +
                                            " --install --servers");
            } else {
                status.unconfined.push_back(name +
                                            "; fix: put `cordon run --` before its command in " +
                                            printable(home.path_of(server.file)));
            }
        }
    }
}

} // namespace

std::string AgentStatus::text() const {
    std::string text =
        fmt::format("{:<14}`cordon agent {}` confines all of it. Started any other way:\n",
                    printable(name), printable(name));
    for (const auto& [label, lines] :
         {std::pair("confined", &confined), {"not confined", &unconfined}, {"note", &limits}}) {
        for (const std::string& line : *lines)
            text += fmt::format("{:14}{}: {}\n", "", label, line);
    }
    return text;
}

std::vector<AgentStatus> survey(const Host& host, const AbsolutePath& workspace) {
    std::vector<AgentStatus> all;
    for (const std::string& name : known_agents(host)) {
        AgentStatus status{name};
        try {
            const Home home(describe_agent(name, host), host, workspace, host.working_dir);
            if (!is_installed(home)) continue;
            survey_hook(home, status);
            survey_servers(home, home.agent.servers, status);
            survey_servers(home, home.agent.project_servers, status);
        } catch (const std::exception& error) {
            status.unconfined.push_back("perhaps more; " + printable(error.what()));
        }
        all.push_back(std::move(status));
    }
    return all;
}

} // namespace cordon::agents
