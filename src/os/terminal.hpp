#pragma once

#include <functional>
#include <optional>
#include <string>

namespace cordon::os {

/// Whether Cordon is a terminal's foreground job, with standard input and error on that terminal.
bool has_person_at_terminal();

/// Shows `question` and reads a line, with the terminal put into a known state and earlier input
/// discarded. Unset at end of input, or once `keep_waiting` returns false.
std::optional<std::string> ask_at_terminal(const std::string& question,
                                           const std::function<bool()>& keep_waiting);

} // namespace cordon::os
