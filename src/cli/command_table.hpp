#pragma once

#include "commands/commands.hpp"

/// What the command line accepts. The parser, the completions and the man page all come from this.
namespace cordon::cli {

struct Option {
    const char* name;
    const char* value; ///< What the value is called in help, or null for a switch.
    const char* help;
    /// Null for a switch that only needs to be noted.
    void (*apply)(Invocation&, const std::string&) = nullptr;
    bool may_repeat = false;
    bool may_be_empty = false;
    bool is_hidden = false; ///< Only programs pass it.

    [[nodiscard]] std::string help_text() const {
        return std::string(help) + (may_repeat ? "; may be repeated" : "");
    }
};

/// What follows a command's options.
struct Operands {
    const char* shown = ""; ///< As help shows them.
    std::size_t least = 0;
    std::size_t most = 0;
    bool are_a_command = false; ///< The first of them ends Cordon's own options.
};

struct Command {
    const char* name;
    const char* summary;
    int (*handler)(const Invocation&);
    Operands operands;
    std::vector<Option> options;
    const char* details = "";
    int failure_status = 2;
};

const std::vector<Command>& all_commands();

} // namespace cordon::cli
