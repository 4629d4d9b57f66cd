#pragma once

#include "os/system.hpp"

#include <functional>

namespace cordon::os {

struct Captured {
    int status = 0;
    std::string output;
};

/// Runs a helper on the host, unconfined, with `input` as its standard input. `argv[0]` is a full
/// path. Its standard error is Cordon's, unless it is `quiet`. It is killed once `is_moot` says so.
Captured capture(const std::vector<std::string>& argv, const Environment& environment,
                 const std::string& folder, std::string_view input = {}, bool quiet = false,
                 const std::function<bool()>& is_moot = {});

/// Becomes another program, unconfined and with this process's variables. Throws on Windows.
[[noreturn]] void become(const std::vector<std::string>& argv);

/// The command that gives `line` to the system's shell.
std::vector<std::string> shell_command(const std::string& line);

/// Lets go of standard input and output, so that the command alone decides when they close.
void release_streams();

} // namespace cordon::os
