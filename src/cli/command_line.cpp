#include "cli/command_line.hpp"

#include "agents/agents.hpp"
#include "build_config.hpp"
#include "cli/command_table.hpp"
#include "commands/output.hpp"

#include <CLI/CLI.hpp>

namespace cordon {
namespace {

void declare(CLI::App& parser, const cli::Command& command, Invocation& invocation) {
    parser.footer(command.details);
    for (const cli::Option& option : command.options) {
        const auto apply = [&invocation, &option](const std::string& value) {
            if (option.value != nullptr && value.empty() && !option.may_be_empty)
                throw CLI::ValidationError(option.name, "it is empty");
            option.apply != nullptr ? option.apply(invocation, value)
                                    : void(invocation.switches.insert(option.name + 2));
        };
        if (option.value == nullptr) {
            parser.add_flag_callback(
                      option.name, [apply] { apply(""); }, option.help)
                ->group(option.is_hidden ? "" : "Options");
            continue;
        }
        CLI::Option* added = parser.add_option(option.name)
                                 ->description(option.help_text())
                                 ->type_name(option.value)
                                 ->group(option.is_hidden ? "" : "Options")
                                 ->each(apply);
        if (option.may_repeat) added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
    // Operands are taken as extras, because CLI11 would split a positional such as `[a,b]`.
    parser.allow_extras();
}

void take_operands(const cli::Command& command, std::vector<std::string> extras,
                   std::vector<std::string> after_dashes, Invocation& invocation) {
    const std::string usage =
        fmt::format("usage: cordon {} [OPTIONS] {}", command.name, command.operands.shown);
    if (!extras.empty() && extras[0].starts_with('-') && extras[0] != "-")
        throw Error("unknown option " + ticked(extras[0]),
                    "see `cordon " + std::string(command.name) + " --help`");
    const bool takes_command = command.operands.are_a_command;
    for (const std::string& extra : extras) {
        if (!takes_command && extra.starts_with("--"))
            throw Error("unknown option " + ticked(extra),
                        command.handler == commands::agent ? "the agent's own options go after `--`"
                                                           : usage);
    }
    extras.insert(extras.end(), after_dashes.begin(), after_dashes.end());
    if (takes_command && !extras.empty()) {
        if (!invocation.command.empty())
            throw Error("`-c` takes the whole line as one argument", "put quotes around it");
        invocation.command = std::move(extras);
    } else {
        if (extras.size() < command.operands.least || extras.size() > command.operands.most)
            throw Error("wrong number of arguments", usage);
        invocation.operands = std::move(extras);
    }
}

/// Where the confined command starts: after `--`, or at the first word that is no option or value.
std::size_t end_of_options(const cli::Command& command, const std::vector<std::string>& arguments) {
    const bool takes_command = command.operands.are_a_command;
    for (std::size_t i = 1; i < arguments.size(); ++i) {
        if (arguments[i] == "--" || (takes_command && !arguments[i].starts_with('-'))) return i;
        const auto option =
            std::ranges::find(command.options, std::string_view(arguments[i]), &cli::Option::name);
        if (option != command.options.end() && option->value != nullptr) ++i;
    }
    return arguments.size();
}

std::string overview() {
    std::string text = "Runs a command inside the operating system's own confinement, under a "
                       "policy.\n\nUsage: cordon COMMAND [OPTIONS]\n\n";
    for (const cli::Command& command : cli::all_commands())
        text += fmt::format("  {:<13}{}\n", command.name, command.summary);
    return text + "\n`cordon COMMAND --help` says more. Start with: cordon run -- make test\n";
}

} // namespace

void parse_command_line(std::string_view program, std::vector<std::string> arguments,
                        ParsedCommandLine& parsed) {
    if (std::string agent = agents::agent_of_stand_in(program); !agent.empty()) {
        parsed.invocation.kind = std::move(agent);
        parsed.invocation.command = std::move(arguments);
        parsed.command = commands::agents_shell;
        parsed.status = exit_status::refused;
        return;
    }
    const std::string first = arguments.empty() ? "" : arguments[0];
    if (first.empty() || first == "--help" || first == "-h" || first == "help" ||
        first == "--version") {
        const std::string text =
            first == "--version" ? fmt::format("cordon {}\n", build::version) : overview();
        first.empty() ? print_error(text) : print(text);
        parsed.status = first.empty() ? 2 : 0;
        return;
    }
    const auto& commands = cli::all_commands();
    const auto command = std::ranges::find(commands, std::string_view(first), &cli::Command::name);
    if (command == commands.end()) {
        std::vector<std::string_view> names;
        std::ranges::transform(commands, std::back_inserter(names), &cli::Command::name);
        throw Error("unknown command " + ticked(first), suggest(first, names));
    }
    parsed.status = command->failure_status;

    const auto split_at =
        arguments.begin() + static_cast<std::ptrdiff_t>(end_of_options(*command, arguments));
    std::vector<std::string> rest(
        split_at + (split_at != arguments.end() && *split_at == "--" ? 1 : 0), arguments.end());
    std::vector<std::string> options(std::make_reverse_iterator(split_at), arguments.rend() - 1);
    CLI::App parser(command->summary, "cordon " + first);
    declare(parser, *command, parsed.invocation);
    try {
        parser.parse(options);
    } catch (const CLI::CallForHelp&) {
        print(replace_all(parser.help(), "[OPTIONS]",
                          std::string("[OPTIONS] ") + command->operands.shown));
        parsed.status = 0;
        return;
    } catch (const CLI::ParseError& error) {
        throw Error(printable(error.what()), "see `cordon " + first + " --help`");
    }
    take_operands(*command, parser.remaining(), std::move(rest), parsed.invocation);
    parsed.command = command->handler;
}

} // namespace cordon
