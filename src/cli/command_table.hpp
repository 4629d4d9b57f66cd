#pragma once

#include "commands/commands.hpp"

/// What the command line accepts. The parser, the completions and the man page all come from this.
namespace cordon::cli {

struct Option {
    const char* name;
    const char* value; ///< What the value is called in help, or null for a switch.
    const char* help;  ///< Empty for one that only Cordon itself passes.
    /// Null for a switch that only needs to be noted.
    void (*apply)(Invocation&, const std::string&) = nullptr;
};

struct Command {
    const char* name;
    const char* summary;
    int (*handler)(const Invocation&);
    const char* operands; ///< As help shows them.
    std::size_t least_operands;
    std::size_t most_operands;
    std::vector<Option> options;
    const char* details = "";
    int failure_status = 2;
};

const std::vector<Command>& all_commands();

} // namespace cordon::cli
