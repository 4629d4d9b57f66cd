#include "cli/command_table.hpp"
#include "commands/output.hpp"

namespace cordon {
namespace {

std::vector<cli::Option> shown_options(const cli::Command& command) {
    std::vector<cli::Option> options = command.options;
    std::erase_if(options, [](const cli::Option& option) { return option.is_hidden; });
    return options;
}

std::string for_bash() {
    std::string names;
    std::string cases;
    for (const cli::Command& command : cli::all_commands()) {
        names += std::string(command.name) + " ";
        cases += fmt::format("        {}) offered='--help", command.name);
        for (const cli::Option& option : shown_options(command))
            cases += std::string(" ") + option.name;
        cases += "' ;;\n";
    }
    return fmt::format(R"bash(_cordon() {{
    local offered= typed=${{COMP_WORDS[COMP_CWORD]}}
    if [ "$COMP_CWORD" = 1 ]; then
        offered='{}'
    elif [[ $typed == -* ]]; then
        case ${{COMP_WORDS[1]}} in
{}        esac
    fi
    COMPREPLY=($(compgen -W "$offered" -- "$typed"))
}}
complete -o default -F _cordon cordon
)bash",
                       names, cases);
}

std::string for_fish() {
    std::string text;
    const auto quote = [](const std::string& help) {
        return "'" + replace_all(help, "'", "\\'") + "'";
    };
    for (const cli::Command& command : cli::all_commands()) {
        text += fmt::format("complete -c cordon -f -n __fish_use_subcommand -a {} -d {}\n",
                            command.name, quote(command.summary));
        for (const cli::Option& option : shown_options(command)) {
            const bool is_long = option.name[1] == '-';
            text += fmt::format(
                "complete -c cordon -n '__fish_seen_subcommand_from {}' {} {}{} -d {}\n",
                command.name, is_long ? "-l" : "-s", option.name + (is_long ? 2 : 1),
                option.value != nullptr ? " -r" : "", quote(option.help_text()));
        }
    }
    return text;
}

std::string man_page() {
    std::string text =
        ".TH CORDON 1\n.SH NAME\ncordon - run a command confined, under a policy\n.SH COMMANDS\n";
    for (const cli::Command& command : cli::all_commands()) {
        text += fmt::format(".SS cordon {} {}\n{}.\n", command.name, command.operands.shown,
                            command.summary);
        if (*command.details != '\0') text += replace_all(command.details, "\n", "\n.br\n") + "\n";
        for (const cli::Option& option : shown_options(command)) {
            text += fmt::format(".TP\n.B {} {}\n{}\n", option.name,
                                option.value != nullptr ? option.value : "", option.help_text());
        }
    }
    return replace_all(text, "-", "\\-");
}

} // namespace

int commands::completions(const Invocation& invocation) {
    const std::string& kind = invocation.operands.at(0);
    if (kind == "bash")
        print(for_bash());
    else if (kind == "zsh")
        print("autoload -U +X bashcompinit && bashcompinit\n" + for_bash());
    else if (kind == "fish")
        print(for_fish());
    else if (kind == "man")
        print(man_page());
    else
        throw Error("unknown kind " + ticked(kind), "write `bash`, `zsh`, `fish` or `man`");
    return 0;
}

} // namespace cordon
