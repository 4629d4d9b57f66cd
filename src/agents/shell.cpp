// Runs an agent's shell commands confined, once the agent has decided to run them.
#include "agents/agents.hpp"
#include "agents/terms.hpp"
#include "cordon/quoting.hpp"
#include "host/resolution.hpp"
#include "os/process.hpp"
#include "support/digest.hpp"

namespace cordon::agents {
namespace {

/// An agent starts its hooks and MCP servers through the same shell. Whatever is not plainly one of
/// those is taken for a command.
bool is_agents_own(const Description& agent, const Host& host, const Texts& arguments) {
    return host.variable(agent.shell.command_mark).empty() &&
           std::ranges::any_of(agent.shell.other_marks, [&](const std::string& mark) {
               return mark.starts_with('-') ? !arguments.empty() && arguments[0] == mark
                                            : !host.variable(mark).empty();
           });
}

/// Undoes one level of `'...'`.
std::string unquoted(std::string_view word) {
    if (word.size() < 2 || !word.starts_with('\'') || !word.ends_with('\''))
        return std::string(word);
    return replace_all(replace_all(std::string(word.substr(1, word.size() - 2)), R"('"'"')", "'"),
                       R"('\'')", "'");
}

/// What the model wrote, for `cordon changes`.
std::string as_written(const Description& agent, std::string_view line) {
    const auto& shell = agent.shell;
    const auto start =
        shell.command_after.empty() ? std::string_view::npos : line.find(shell.command_after);
    if (start == std::string_view::npos) return std::string(line);
    line.remove_prefix(start + shell.command_after.size());
    line = line.substr(0, line.rfind(shell.folder_after));
    constexpr std::string_view no_input = " < /dev/null";
    return unquoted(line.ends_with(no_input) ? line.substr(0, line.size() - no_input.size())
                                             : line);
}

/// Grants the long results that the agent has saved in the host's /tmp, and that `line` names.
Texts rules_for_outputs(const Home& home, const std::string& line) {
    Texts rules;
    for (const std::string_view word : split(line, " \t\n'\"<>|;&()=")) {
        const std::string path(word);
        if (home.is_one_of(home.agent.hook.outputs, path) && os::kind_of(path) == os::Kind::file)
            rules.push_back("allow read " + PathSpeller().path(path));
    }
    return rules;
}

/// The last of `argv` is the line.
RunResult run_confined(const Description& agent, Host host, Texts argv, const std::string& session,
                       Runner run) {
    session::Command command{{}, std::move(argv), "", "", {}};
    std::string& line = command.argv.back();
    command.caller = {true, as_written(agent, line)};
    // The agent would have picked these out of the line, if the hook had left that as it was.
    for (const std::string& alias : agent.commands.aliases) {
        if (line.contains(alias))
            line.insert(0, fmt::format(R"({0}() {{ (exec -a {0} {1} "$@"); }}; )", alias,
                                       shell_word(session::calling_agent().program)));
    }
    if (session.empty() && host.is_inside_cordon) {
        host.environment.erase(whole_agent_variable);
        return session::run_for_agent(command, host);
    }
    const Terms terms = Terms::of(agent, host, session, host.working_dir, std::nullopt);
    command.options = terms.options;
    const AbsolutePath folder = session_folder(host, terms.home.workspace, session);
    if (!host.is_inside_cordon) session::end_with_agent(folder);
    command.options.rules.append_range(rules_for_outputs(terms.home, line));

    // The line may end by telling the agent where a `cd` has led, in a file that it cannot write.
    const std::string& mark = agent.shell.folder_after;
    const auto at = mark.empty() ? std::string::npos : line.rfind(mark);
    if (at == std::string::npos) return run(command);
    const std::string awaited = unquoted(std::string_view(line).substr(at + mark.size()));
    // The model may have written that ending itself.
    if (!terms.home.is_one_of({agent.shell.folder_file}, awaited)) return run(command);
    const std::string report = ".folder-" + os::random_text(8);
    line.replace(at + mark.size(), std::string::npos, "\"$CORDON_TMP\"/" + report);
    command.options.rules.emplace_back("set CORDON_TMP $TMP");
    RunResult result = run(command);
    if (const std::string reached = os::text_beneath(folder / "tmp", report); !reached.empty()) {
        os::create_file(awaited, reached);
        os::put_beneath(folder / "tmp", report, std::nullopt);
    }
    return result;
}

std::string users_shell(const Host& host, bool is_zsh) {
    const std::string own = host.variable("SHELL");
    const std::string_view name = is_zsh ? "zsh" : "bash";
    return last_name_of(own) == name ? own : std::string(name);
}

} // namespace

std::string agent_of_stand_in(std::string_view program) {
    constexpr std::string_view start = "cordon-";
    constexpr std::string_view end = "-shell";
    const std::string_view name = last_name_of(program);
    if (!name.starts_with(start) || !name.substr(start.size()).ends_with(end)) return "";
    return std::string(name.substr(start.size(), name.size() - start.size() - end.size()));
}

RunResult stand_in_for_shell(const Description& agent, Texts arguments, Runner run) {
    const Host host = Host::current();
    const auto& shell = agent.shell;
    if (arguments.empty())
        throw Error("this name is for " + agent.name + " to start its commands by");
    const bool is_own = is_agents_own(agent, host, arguments);
    const bool is_zsh = !shell.zsh_mark.empty() && arguments.back().contains(shell.zsh_mark);
    if (shell.takes_line) arguments.insert(arguments.begin(), "-c");
    // With a socket for its input, bash would take itself for a remote shell and read ~/.bashrc.
    if (shell.takes_line && !is_own && !is_zsh) arguments.insert(arguments.begin(), "--norc");
    arguments.insert(arguments.begin(),
                     is_own && shell.takes_line ? "/bin/sh" : users_shell(host, is_zsh));
    if (is_own) os::become(arguments);
    const std::string session =
        is_in_whole_agent(host)
            ? ""
            : host.first_set({shell.session}, session::calling_agent().identity);
    return run_confined(agent, host, std::move(arguments), session, run);
}

RunResult run_rewritten_line(const Description& agent, const std::string& ticket,
                             const std::string& session, Runner run) {
    const Host host = Host::current();
    // It must be the line that the agent's rules have seen.
    const std::string line = os::read_file(ticket);
    if (digest_of(line) != last_name_of(ticket))
        throw Error("the command has been changed since the hook saw it");
    return run_confined(agent, host,
                        {users_shell(host, host.variable("SHELL").ends_with("/zsh")), "-c", line},
                        session, run);
}

} // namespace cordon::agents
