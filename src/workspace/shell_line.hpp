#pragma once

#include "cordon/path.hpp"

namespace cordon {

/// The files that a line of shell names as something to run: each program that is given by a path,
/// and each script that is handed to an interpreter. They are as written, but that the home folder
/// is `~` and the top of the work tree is `.`. What those files run in their turn cannot be told.
Paths scripts_run_by(std::string_view line);

} // namespace cordon
