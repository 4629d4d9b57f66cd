// Answers an agent's hook. It never approves anything, so the agent's own rules still decide.
#include "agents/agents.hpp"
#include "agents/documents.hpp"
#include "agents/hook_settings.hpp"
#include "agents/terms.hpp"
#include "agents/tool_call.hpp"
#include "cordon/quoting.hpp"
#include "run/backend_choice.hpp"
#include "support/digest.hpp"
#include "trust/trust.hpp"

namespace cordon::agents {
namespace {

/// `model`, with `value` wherever it says `mark`.
Json with_value(Json model, const Json& mark, const Json& value) {
    change_texts(model, [&](Json& text) {
        if (text == mark) text = value;
    });
    return model;
}

Json rewrite_to(const Description& agent, const Json& arguments) {
    if (agent.hook.rewrite.is_null())
        throw Error("the description of " + agent.name + " has no `rewrite`");
    return with_value(agent.hook.rewrite, "${ARGUMENTS}", arguments);
}

/// For an agent whose shell Cordon cannot stand in for. The first line runs the command confined,
/// from a file in `tickets`, and ends the shell. The command follows as it was written, and never
/// runs there: it is for the agent's own rules to see, and the person who is asked.
Json confine_line(const Description& agent, const ToolCall& call, const AbsolutePath& tickets,
                  const std::string& session) {
    if (lowercase(call.tool) == "powershell" || os::current_system() == System::windows)
        throw Error("the hook cannot yet confine a command of a Windows shell");
    const auto confined = [&](const std::string& line) {
        return fmt::format("{} hook {}{} --line {}; exit\n{}", shell_word(os::own_program()),
                           agent.name, session.empty() ? "" : " --session " + shell_word(session),
                           shell_word(tickets / digest_of(line)), line);
    };
    std::string line = call.line();
    // Two hooks may be installed, and a model may copy what it has seen.
    if (const std::string rest = line.substr(line.find('\n') + 1); confined(rest) == line)
        line = rest;
    os::make_private_folder(tickets);
    os::put_beneath(tickets, digest_of(line), line);
    Json arguments = call.arguments;
    arguments["command"] = confined(line);
    return rewrite_to(agent, arguments);
}

bool has_stand_in(const Description& agent, const Host& host) {
    return is_stand_in(agent, host.variable(agent.shell.variable));
}

/// With no `event`, it says that the last call has ended.
void tell_cordon_outside(const std::string& event) {
    const RunResult answer = session::pass_on_event(event);
    if (answer.status == 0) return;
    constexpr std::string_view own_name = "cordon: ";
    throw Error(std::string(trim(std::string_view(answer.note).substr(own_name.size()))));
}

Terms terms_for(const Description& agent, const ToolCall& call, const Host& host,
                const PolicyOptions& options) {
    return Terms::of(agent, host, call.session,
                     host.first_set({agent.hook.project_variable}, call.folder), options);
}

AbsolutePaths written_by(const ToolCall& call, const Host& host) {
    AbsolutePaths paths;
    for (const ToolCall::File& file : call.files(host)) {
        if (file.action == Action::write) paths.push_back(real_path(file.path));
    }
    return paths;
}

/// Not every agent numbers its calls, so the two hooks meet by the files that the call names.
AbsolutePath folder_for_edit(const Project& project, const AbsolutePaths& files) {
    std::string names;
    for (const AbsolutePath& file : files) names += file.text() + '\0';
    return *project.places.session_dir / ("edit-" + digest_of(names));
}

/// What is refused outright comes first, so that nobody is asked in vain.
void require_all(const EffectivePolicy& policy, const std::vector<Access>& accesses) {
    if (!accesses.empty()) require_trust(policy);
    std::vector<Access> asked;
    for (const Access& access : accesses) {
        require_allowed(policy, access, [&](const Access& open) {
            asked.push_back(open);
            return true;
        });
    }
    if (asked.empty()) return;
    AuditLog audit(policy.project());
    Questions questions(policy, audit);
    auto answers = std::async(std::launch::async, [&] {
        for (const Access& access : asked)
            require_allowed(policy, access,
                            [&](const Access& open) { return questions.approves(open); });
    });
    // An agent runs the tool if its hook takes too long, which for Copilot is 30 seconds.
    answers.wait_for(std::chrono::seconds(25));
    questions.close();
    answers.get();
    for (const std::string& statement : questions.lasting_grants())
        keep_grant(policy.project(), statement);
}

/// The agent's own tools run on the host, so their arguments are judged, and changed to mean the
/// files that its shell sees.
Json judge_built_in(const ToolCall& call, const Terms& terms, const Host& host) {
    const Description& agent = terms.home.agent;
    PolicyOptions options = terms.options;
    options.rules.append_range(rules_for_tools(terms.home, terms.setting));
    const EffectivePolicy policy = load_policy(options, host);
    std::vector<Access> accesses = call.connections(policy);
    Json arguments = call.arguments;
    for (ToolCall::File& file : call.files(host)) {
        if (file.action == Action::read &&
            terms.home.is_one_of(agent.hook.outputs, real_path(file.path)))
            continue;
        if (is_within(AbsolutePath(file.path), "/tmp") && !file.argument.empty()) {
            const std::vector<Manifest> backends = candidate_backends(policy, "");
            if (const auto moved =
                    in_commands_tmp(policy, file.path, backends.empty() ? "" : backends[0].name)) {
                const TempFolder made(policy.project());
                arguments[Json::json_pointer(file.argument)] = file.path = *moved;
            }
        }
        accesses.push_back(access_by_tool(policy, file.action, file.path));
    }
    require_all(policy, accesses);
    if (arguments != call.arguments) return rewrite_to(agent, arguments);
    if (const AbsolutePaths files = written_by(call, host); !files.empty())
        undo::keep_before_edit(policy.project(), folder_for_edit(policy.project(), files), files);
    return nullptr;
}

} // namespace

Json answer_hook(const Description& agent, const std::string& event, const PolicyOptions& options) {
    const Host host = Host::current();
    const ToolCall call(agent, event);
    const bool is_shell = call.kind == ToolCall::Kind::shell;
    if (is_shell) static_cast<void>(call.line());
    const bool is_rewritten =
        is_shell && (!has_stand_in(agent, host) || lowercase(call.tool) == "powershell");
    if (is_in_whole_agent(host)) {
        if (!is_shell) tell_cordon_outside(event);
        return is_rewritten ? confine_line(agent, call, host.runtime_dir, "") : nullptr;
    }
    if (call.kind == ToolCall::Kind::other) return nullptr;
    const Terms terms = terms_for(agent, call, host, options);
    if (!is_shell) return judge_built_in(call, terms, host);
    if (!is_rewritten) return nullptr;
    return confine_line(agent, call,
                        session_folder(host, terms.home.workspace, call.session) / "lines",
                        call.session);
}

std::string finish_tool_call(const Description& agent, const std::string& event,
                             const PolicyOptions& options) {
    const Host host = Host::current();
    if (is_in_whole_agent(host)) {
        tell_cordon_outside("");
        return {};
    }
    const ToolCall call(agent, event);
    const AbsolutePaths files = written_by(call, host);
    if (files.empty()) return {};
    const Project project = find_project(terms_for(agent, call, host, options).options, host);
    return undo::record_edit(project, folder_for_edit(project, files),
                             call.title(host, project.places.speller));
}

Json denial_for(const Description& agent, const std::string& reason) {
    return with_value(agent.hook.denial, "${REASON}", reason);
}

} // namespace cordon::agents
