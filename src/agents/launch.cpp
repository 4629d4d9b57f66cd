// `cordon agent`: gathers what a whole agent needs, and judges its tool calls while it runs.
#include "agents/agents.hpp"
#include "agents/home_copy.hpp"
#include "agents/hook_settings.hpp"
#include "agents/logins.hpp"
#include "agents/terms.hpp"
#include "agents/tool_call.hpp"
#include "policy/helpers.hpp"
#include "run/environment.hpp"
#include "support/digest.hpp"
#include "trust/trust.hpp"

#include <ranges>

namespace cordon::agents {
namespace {

std::string find_agent(const Description& agent, const Host& host) {
    Paths candidates = os::split_path_list(host.variable("PATH"));
    for (std::string& folder : candidates) folder = host.absolute(join_path(folder, agent.program));
    if (agent.program.contains('/')) candidates = {host.absolute(agent.program)};
    const auto found = std::ranges::find_if(candidates, os::is_program);
    if (found == candidates.end())
        throw Error("cannot find " + ticked(agent.program),
                    "install it, or add its folder to PATH");
    return *found;
}

/// People often export a key in ~/.bashrc, which the agent may otherwise read.
Texts rules_to_hide(const Texts& keys, const EffectivePolicy& policy) {
    constexpr std::size_t most_searched = 1 << 20;
    std::set<AbsolutePath> files;
    for (const Rule& rule : policy.bound().rules) {
        if (rule.effect != Effect::allow || rule.action != Action::read ||
            rule.origin.layer != Layer::command_line)
            continue;
        for (const Target& target : rule.targets)
            files.emplace(std::get<PathPattern>(target).root());
    }
    Texts rules;
    for (const AbsolutePath& file : files) {
        const std::string text = os::kind_of(file) == os::Kind::file
                                     ? os::text_beneath(file.parent(), file.name(), most_searched)
                                     : "";
        if (std::ranges::none_of(keys, [&](const std::string& key) { return text.contains(key); }))
            continue;
        const std::string name = policy.places().speller.path(file);
        rules.push_back("deny read " + name + R"( because "it holds the agent's key")");
        std::fputs(
            fmt::format(
                "cordon: note: {} holds the agent's key, so the agent does without that file\n",
                printable(name))
                .c_str(),
            stderr);
    }
    return rules;
}

class WholeAgent {
public:
    WholeAgent(const Description& agent, const Host& host, session::Command command)
        : command_(std::move(command)),
          home_(agent, host, find_workspace(command_.options, host), host.working_dir),
          copy_(home_,
                real_path(agents_root(host)) / agent.name / folder_name_for(home_.workspace)),
          setting_{find_agent(agent, host), command_.argv, copy_.folder} {
        PolicyOptions& options = command_.options;
        options.session = agent.name + "-" + os::random_text(8);
        if (options.workspace.empty()) options.workspace = home_.workspace;
        if (!options.policy.empty()) options.policy = host.absolute(options.policy);
        for (const Found& mode : home_.find(agent.home.read_only))
            options.read_only |= mode.text() == "read-only";
        home_.define("STAND_IN", copy_.inside / stand_in_name(agent));
        // No program is granted until it is known what the commands can change.
        setting_.may_be_planted = [](const std::string&) { return true; };
        setting_.may_be_planted =
            [commands = read_policy(options_for_commands(), host.working_dir)](
                const std::string& path) { return can_be_tampered_with(commands, path); };
    }

    RunResult run() {
        const Description& agent = home_.agent;
        const auto first = own_policy_ = read_own_policy({});
        Logins logins = gather_logins(home_, *first, setting_.program);
        if (const Texts hiding = rules_to_hide(logins.real_values, *first); !hiding.empty())
            own_policy_ = read_own_policy(hiding);
        os::Environment variables = command_environment(*own_policy_);
        for (const Found& replacement : logins.replacements) {
            if (replacement.file.empty()) variables[replacement.place] = replacement.text();
        }
        copy_.update_settings(logins.replacements);
        copy_.update_history();

        variables[whole_agent_variable] = agent.name;
        variables[agent.home.variable] = copy_.folder;
        if (!agent.shell.variable.empty()) {
            os::link_beneath(copy_.inside, stand_in_name(agent), os::own_program());
            variables[agent.shell.variable] = copy_.inside / stand_in_name(agent);
        }
        session::Command command = command_;
        command.argv = {setting_.program};
        for (const Json& argument : home_.filled_in(agent.arguments))
            command.argv.push_back(argument.is_string() ? argument.get<std::string>()
                                                        : json_text(argument));
        command.argv.insert(command.argv.end(), setting_.arguments.begin(),
                            setting_.arguments.end());
        command.caller.line = agent.name;
        return session::run_agent(
            {std::move(command), own_policy_, std::move(variables), std::move(logins.secrets),
             agent.expected_refusals | std::views::transform([](const std::string& target) {
                 return Glob(target);
             }) | std::ranges::to<std::vector>(),
             [this](const AbsolutePath& folder) {
                 return read_policy(options_for_commands(), folder);
             },
             [this](const std::string& event, const std::string& backend) {
                 return judge(event, backend);
             }});
    }

private:
    [[nodiscard]] PolicyOptions options_for_commands() const {
        PolicyOptions options = command_.options;
        options.rules.append_range(rules_for_commands(home_, setting_));
        return options;
    }

    [[nodiscard]] std::shared_ptr<const EffectivePolicy> read_own_policy(const Texts& more) const {
        PolicyOptions options = options_for_commands();
        options.rules.append_range(more);
        options.rules.append_range(rules_for_agent(home_, setting_));
        options.rules.append_range(rules_for_providers(home_));
        Project project = find_project(std::move(options), home_.host);
        // With a $CACHE of its own, it runs nothing that one of its commands has left there.
        project.places.cache_dir = copy_.inside;
        project.places.speller = speller_for(project.host, project.places);
        return std::make_shared<const EffectivePolicy>(PolicyReader(std::move(project)).read());
    }

    /// For a command or a tool, as the files are now.
    [[nodiscard]] EffectivePolicy read_policy(const PolicyOptions& options,
                                              const AbsolutePath& folder) const {
        Project project = find_project(options, home_.host);
        project.host.working_dir = folder;
        project.places.others_folders = {copy_.inside};
        EffectivePolicy policy = PolicyReader(std::move(project)).read();
        require_trust(policy);
        return policy;
    }

    /// The sandbox would refuse most of what this does, but could not tell the model why. And the
    /// tools get only what the commands do, not the agent's own files and hosts.
    [[nodiscard]] std::string judge(const std::string& event, const std::string& backend) const {
        if (event.empty()) return "";
        const ToolCall call(home_.agent, event);
        const std::vector<ToolCall::File> files = call.files(home_.host);
        const std::vector<Access> connections = call.connections(*own_policy_);
        if (files.empty() && connections.empty()) return call.tool;

        PolicyOptions options = options_for_commands();
        Home home = home_;
        home.define_session(call.session);
        options.rules.append_range(rules_for_tools(home, setting_));
        EffectivePolicy policy = read_policy(options, home_.host.working_dir);
        const EffectivePolicy own =
            backend == "namespaces" ? own_policy_->with_private_copies() : *own_policy_;
        if (backend == "namespaces") policy = policy.with_private_copies();

        const auto is_asked_later = [](const Access&) { return true; };
        for (const Access& access : connections) require_allowed(policy, access, is_asked_later);
        for (const ToolCall::File& file : files) {
            const auto moved = in_commands_tmp(policy, file.path, backend);
            const Access access =
                access_by_tool(policy, file.action, moved ? moved->text() : file.path);
            require_allowed(policy, access, is_asked_later);
            if (own.evaluator().decide(access).outcome() != Effect::deny) continue;
            throw Error("this tool cannot reach " + ticked(file.path) +
                            " until the agent is started again",
                        "shell commands can use it now");
        }
        return call.title(home_.host, policy.places().speller);
    }

    session::Command command_;
    Home home_;
    HomeCopy copy_;
    Setting setting_;
    std::shared_ptr<const EffectivePolicy> own_policy_;
};

} // namespace

RunResult run_whole(const Description& agent, session::Command command) {
    const Host host = Host::current();
    if (os::current_system() != System::linux_)
        throw Error("only on Linux can an agent run whole",
                    "use `cordon hook " + agent.name + " --install`");
    if (host.is_inside_cordon)
        throw Error("an agent cannot run whole inside Cordon", "start it outside");
    return WholeAgent(agent, host, std::move(command)).run();
}

} // namespace cordon::agents
