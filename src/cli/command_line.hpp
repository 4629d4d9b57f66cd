#pragma once

#include "commands/commands.hpp"

namespace cordon {

struct ParsedCommandLine {
    /// Null if the command line asked for help, which has been printed already.
    int (*command)(const Invocation&) = nullptr;
    Invocation invocation;
    int status = 2; ///< The exit status when there is no command, or when it throws.
};

/// Throws for a wrong call, with `parsed.status` set.
void parse_command_line(std::string_view program, std::vector<std::string> arguments,
                        ParsedCommandLine& parsed);

} // namespace cordon
