#include "agents/tool_call.hpp"

#include "cordon/private_tmp.hpp"
#include "review/explanation.hpp"
#include "run/audit_log.hpp"
#include "run/refusals.hpp"
#include "support/url.hpp"

namespace cordon::agents {
namespace {

/// The first of `keys` that holds a string.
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

ToolCall::Kind kind_of_call(const Description& agent, const std::string& tool,
                            const Json& arguments) {
    if (std::ranges::any_of(agent.tools.unjudged,
                            [&](const std::string& name) { return Glob(name).matches(tool); }))
        return ToolCall::Kind::other;
    const std::string name = lowercase(tool);
    const bool runs_line =
        name == "bash" || name == "powershell" || name == "shell" ||
        (name != "apply_patch" && arguments.contains("command") && !arguments.contains("path"));
    return runs_line ? ToolCall::Kind::shell : ToolCall::Kind::built_in;
}

Texts files_in_patch(const std::string& patch) {
    Texts files;
    for (const std::string_view line : split(patch, "\n")) {
        for (const std::string_view label :
             {"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}) {
            if (trim(line).starts_with(label))
                files.emplace_back(trim(trim(line).substr(label.size())));
        }
    }
    return files;
}

} // namespace

ToolCall::ToolCall(const Description& agent, const std::string& event) {
    const Json told = try_parse_json(event);
    if (!told.is_object()) throw Error("the hook's input is no JSON object");
    tool = text_in(told, {"tool_name", "toolName"});
    if (tool.empty()) throw Error("the hook's input names no tool");
    folder = os::from_native(text_in(told, {"cwd"}));
    session = text_in(told, {"session_id", "sessionId"});
    arguments = arguments_of(told);
    kind = kind_of_call(agent, tool, arguments);
}

std::string ToolCall::line() const {
    if (!arguments.value("command", Json()).is_string())
        throw Error("the hook's input lacks a command");
    return arguments["command"];
}

std::vector<ToolCall::File> ToolCall::files(const Host& host) const {
    std::vector<File> files;
    if (kind != Kind::built_in) return files;
    const std::string name = lowercase(tool);
    constexpr auto readers =
        std::to_array<std::string_view>({"read", "view", "view_image", "glob", "grep", "rg", "ls",
                                         "notebookread", "lsp", "enterworktree"});
    const bool only_reads =
        std::ranges::contains(readers, name) || text_in(arguments, {"command"}) == "view";
    const auto add = [&](std::string_view path, std::string argument) {
        files.push_back({only_reads ? Action::read : Action::write, host.absolute(path, folder),
                         std::move(argument)});
    };
    if (name == "apply_patch") {
        for (const std::string& path :
             files_in_patch(text_in(arguments, {"command", "input", "patch"})))
            add(path, "");
    }
    for (const std::string key : {"file_path", "filePath", "notebook_path", "path", "paths"}) {
        const Json given = arguments.value(key, Json());
        for (const auto& item : given.items())
            add(item.value().get<std::string>(),
                "/" + key + (given.is_array() ? "/" + item.key() : ""));
    }
    if (only_reads && files.empty()) add(".", "");
    if (name == "glob") {
        const std::string pattern = text_in(arguments, {"pattern"});
        const std::string root =
            pattern.substr(0, pattern.rfind('/', pattern.find_first_of("*?[{")) + 1);
        if (!root.empty()) add(host.absolute(root, files.back().path), "");
    }
    return files;
}

std::vector<Access> ToolCall::connections(const EffectivePolicy& policy) const {
    std::vector<Access> accesses;
    if (kind == Kind::other) return accesses;
    for (const std::string& text :
         {text_in(arguments, {"url"}), text_in(arguments.value("ws", Json()), {"url"})}) {
        if (text.empty()) continue;
        const std::string address = text.starts_with("wss:") ? "https" + text.substr(3) : text;
        const auto url = !text.contains('\\') ? Url::parse(address) : std::nullopt;
        if (!url) throw Error("cannot tell which host " + ticked(text) + " names");
        accesses.push_back(policy.access_to(Action::connect, url->connection().target()));
    }
    return accesses;
}

std::string ToolCall::title(const Host& host, const PathSpeller& speller) const {
    std::string text = tool;
    for (const File& file : files(host)) text += " " + speller.path(normal_path(file.path));
    return text;
}

std::optional<AbsolutePath> in_commands_tmp(const EffectivePolicy& policy, const std::string& path,
                                            const std::string& backend) {
    const AbsolutePath& temp_dir = policy.places().temp_dir;
    const AbsolutePath named(path);
    const bool has_own_tmp = backend != "landlock" && is_within(named, "/tmp") &&
                             policy.access_to(Action::read, "/tmp").subject == temp_dir.text();
    if (!has_own_tmp || is_within(named, temp_dir)) return std::nullopt;
    const AbsolutePath mapped = PrivateTmp(policy.bound(), temp_dir).policy_path(named);
    return mapped != named ? std::optional(mapped) : std::nullopt;
}

Access access_by_tool(const EffectivePolicy& policy, Action action, const std::string& path) {
    const AbsolutePath real = real_path(path);
    // These would be the agent's own, with its variables and its terminal.
    if (is_within_any(real, {"/proc", "/dev"}))
        throw Error("refused " + ticked(path) + ": only a shell command may use that");
    const Access access = policy.access_to(action, path);
    return is_within(access.subject, policy.places().temp_dir) ? Access{action, real} : access;
}

void require_allowed(const EffectivePolicy& policy, const Access& access,
                     const std::function<bool(const Access&)>& approves) {
    const Decision decision = policy.decide_here(access);
    if (decision.allowed() || (decision.reason == Decision::Reason::asked && approves(access)))
        return;
    if (const auto record = RefusalLog(policy.places(), {}).add(access, decision)) {
        AuditLog(policy.project()).refusal(*record);
        tell_watchers(policy.project(), *record, "a tool of the agent's");
    }
    throw Error("refused " + describe(access, policy.places()) + ": " +
                    reason_for(access, decision),
                fix_for_agent(access, decision, policy.places()));
}

} // namespace cordon::agents
