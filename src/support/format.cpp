// The one place where fmt's own code is compiled. Every other file sees only its declarations.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace cordon {

/// Taking its address is what makes the compiler emit it.
[[gnu::used]] const auto compiled_formatter =
    static_cast<std::string (*)(fmt::string_view, fmt::format_args)>(&fmt::vformat);

} // namespace cordon
