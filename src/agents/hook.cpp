#include "agents/agents.hpp"
#include "cordon/quoting.hpp"
#include "os/files.hpp"
#include "review/explanation.hpp"
#include "session/sessions.hpp"
#include "support/digest.hpp"
#include "support/url.hpp"
#include "trust/trust.hpp"

namespace cordon::agents {
namespace {

/// The first of `keys` that holds a string. Each agent has its own spelling.
std::string text_in(const Json& object, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
        if (const auto found = object.find(key); found != object.end() && found->is_string())
            return *found;
    }
    return "";
}

Json arguments_of(const Json& event) {
    const Json given = event.value("tool_input", event.value("toolArgs", Json()));
    const Json parsed = given.is_string() ? try_parse_json(given.get<std::string>()) : given;
    return parsed.is_object() ? parsed : Json{{"input", given}};
}

std::string wrapped(const std::string& line, const std::string& tool, const Project& project) {
    const PolicyOptions& options = project.options;
    Paths words{os::to_native(os::own_program()),        "run",       "--workspace",
                os::to_native(project.places.workspace), "--session", options.session};
    if (!options.policy.empty())
        words.insert(words.end(), {"--policy", os::to_native(project.policy_file)});
    for (const std::string& rule : options.rules) words.insert(words.end(), {"--rule", rule});
    if (options.read_only) words.emplace_back("--read-only");
    const bool is_powershell = tool == "powershell";
    if (os::current_system() == System::windows)
        throw Error("the hook cannot yet quote a command for a Windows shell");
    words.insert(words.end(), {"--", is_powershell ? "pwsh" : "bash", "-c"});

    // PowerShell also ends a string at a curly quote.
    const auto quote = [&](std::string text) {
        if (!is_powershell) return shell_word(text);
        for (const std::string mark : {"'", "\u2018", "\u2019", "\u201A", "\u201B"})
            text = replace_all(text, mark, mark + mark);
        return "'" + text + "'";
    };
    std::string prefix = is_powershell ? "& " : "";
    for (const std::string& text : words) prefix += quote(text) + " ";

    // Only this very prefix and then one quoted word counts as wrapped already.
    if (line.starts_with(prefix)) {
        const std::string rest = line.substr(prefix.size());
        const std::string inner =
            rest.size() > 1 && rest.starts_with('\'') ? rest.substr(1, rest.size() - 2) : rest;
        if (quote(replace_all(inner, is_powershell ? "''" : R"('\'')", "'")) == rest) return line;
    }
    return prefix + quote(line);
}

/// What one of the agent's own tools is about to do, as far as its arguments tell.
std::vector<Access> accesses_of(const std::string& tool, const Json& arguments,
                                const std::string& folder, const EffectivePolicy& policy) {
    std::vector<Access> accesses;
    const auto add_path = [&](Action action, std::string_view path) {
        const std::string given = policy.host().absolute(path, folder);
        const std::string real = real_path(given);
        // These tools see the host's /proc and /tmp, not the sandbox's own.
        if (is_within_any(real, {"/proc", "/dev"}))
            throw Error("refused " + ticked(path) + ": only a confined command may use that");
        const Access access = policy.access_to(action, given);
        accesses.push_back(
            is_within(access.subject, policy.places().temp_dir) ? Access{action, real} : access);
    };
    if (tool == "apply_patch") {
        const std::string patch = text_in(arguments, {"command", "input", "patch"});
        for (const std::string_view line : split(patch, "\n")) {
            for (const std::string_view label :
                 {"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}) {
                if (trim(line).starts_with(label))
                    add_path(Action::write, trim(trim(line).substr(label.size())));
            }
        }
    }
    constexpr auto readers = std::to_array<std::string_view>(
        {"read", "view", "view_image", "glob", "grep", "rg", "ls", "notebookread", "lsp"});
    const bool only_reads =
        std::ranges::count(readers, tool) > 0 || text_in(arguments, {"command"}) == "view";
    for (const char* key : {"file_path", "filePath", "notebook_path", "path", "paths"}) {
        for (const Json& path : arguments.value(key, Json()))
            add_path(only_reads ? Action::read : Action::write, path.get<std::string>());
    }
    if (only_reads && accesses.empty()) add_path(Action::read, ".");
    if (tool == "glob") {
        const std::string pattern = text_in(arguments, {"pattern"});
        const std::string root =
            pattern.substr(0, pattern.rfind('/', pattern.find_first_of("*?[{")) + 1);
        add_path(Action::read, root.starts_with('/') || root.starts_with('~')
                                   ? root
                                   : join_path(accesses.back().subject, root));
    }

    if (const std::string text = text_in(arguments, {"url"}); !text.empty()) {
        const auto url = text.find('\\') == std::string::npos ? Url::parse(text) : std::nullopt;
        if (!url) throw Error("cannot tell which host " + ticked(text) + " names");
        accesses.push_back(policy.access_to(Action::connect, url->connection().target()));
    }
    return accesses;
}

void judge(const std::vector<Access>& accesses, const EffectivePolicy& policy) {
    if (!accesses.empty()) require_trust(policy);
    for (const Access& access : accesses) {
        const Decision decision = policy.decide_here(access);
        if (decision.allowed()) continue;
        throw Error("refused " + describe(access, policy.places()) + ": " +
                        reason_for(access, decision),
                    fix_for(access, decision, policy.places()));
    }
}

/// The workspace is found from the folder of a session's first call, wherever it has gone since.
PolicyOptions in_project(PolicyOptions options, const std::string& folder,
                         const std::string& session) {
    if (folder.empty() || session.empty())
        throw Error("the hook's input lacks a `cwd` or a session");
    const Host host = Host::current();
    if (!options.policy.empty()) options.policy = host.absolute(options.policy);
    options.session = session;
    const std::string record = join_path(
        host.runtime_dir, "project-" + folder_name_for(host.home.text() + '\0' + session));
    os::make_private_folder(host.runtime_dir);
    if (!options.workspace.empty()) return options;
    options.workspace = os::read_or_empty(record);
    if (options.workspace.empty()) {
        const os::WorkingFolder there(os::from_native(folder));
        options.workspace = find_project(options).places.workspace;
        os::replace_file(record, options.workspace);
    }
    return options;
}

} // namespace

Json answer_hook(const Agent& agent, const Json& event, const PolicyOptions& options,
                 bool approves) {
    const std::string tool = lowercase(text_in(event, {"tool_name", "toolName"}));
    if (tool.empty()) throw Error("the hook's input names no tool");
    // An MCP server is wrapped as a whole, and the other two have a `command` that no shell runs.
    if (tool.starts_with("mcp__") || tool == "slashcommand" || tool == "skill") return nullptr;

    const std::string folder = text_in(event, {"cwd"});
    const Project project = find_project(in_project(
        options,
        agent.name == "claude" ? Host::current().first_set({"CLAUDE_PROJECT_DIR"}, folder) : folder,
        text_in(event, {"session_id", "sessionId"})));
    Json arguments = arguments_of(event);
    const bool is_shell = tool == "bash" || tool == "powershell" || tool == "shell";
    if (!is_shell &&
        (tool == "apply_patch" || !arguments.contains("command") || arguments.contains("path"))) {
        const EffectivePolicy policy = PolicyReader(project).read();
        judge(accesses_of(tool, arguments, os::from_native(folder), policy), policy);
        return nullptr;
    }

    if (!arguments["command"].is_string()) throw Error("the hook's input lacks a command");
    session::end_with_agent(project);
    arguments["command"] = wrapped(arguments["command"], tool, project);
    // Codex takes a rewrite only with "allow".
    const char* decision = approves || agent.name == "codex" ? "allow" : "ask";
    if (event.contains("toolName"))
        return {{"permissionDecision", decision}, {"modifiedArgs", arguments}};
    return {{"hookSpecificOutput",
             {{"hookEventName", "PreToolUse"},
              {"permissionDecision", decision},
              {"updatedInput", arguments}}}};
}

} // namespace cordon::agents
