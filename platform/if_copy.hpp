#pragma once

#include <string_view>

namespace cordon {

/// Only the sandbox knows whether a private folder got its copy. So a variable that depends on that
/// comes with a second, whose name has this in front. That one holds the folder, a new line, and
/// the value to take if there is a copy, which is empty to unset it. The command does not see it.
inline constexpr std::string_view if_copy_prefix = "CORDON_IF_COPY_";

/// This one lists the standard private folders that need no copy, each after a new line.
inline constexpr std::string_view needless_copies = "CORDON_IF_COPY_NEEDLESS";

} // namespace cordon
