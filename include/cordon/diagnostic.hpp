#pragma once

#include "cordon/source.hpp"
#include "cordon/text.hpp"

#include <fmt/format.h>

#include <memory>

namespace cordon {

enum class Severity { error, warning };

struct Location {
    std::shared_ptr<const Source> source;
    Span span;
};

struct Diagnostic {
    Severity severity = Severity::error;
    Location where;
    std::string message;
    std::string help;
};

using Diagnostics = std::vector<Diagnostic>;

inline bool has_errors(const Diagnostics& diagnostics) {
    return std::ranges::any_of(diagnostics,
                               [](const Diagnostic& d) { return d.severity == Severity::error; });
}

inline const char* name_of(Severity severity) {
    return severity == Severity::error ? "error" : "warning";
}

namespace detail {

inline std::size_t character_count(std::string_view text) {
    std::size_t count = 0;
    for (; !text.empty(); ++count) take_character(text);
    return count;
}

inline std::string displayed(std::string_view text) {
    std::string spaced(text);
    std::ranges::replace(spaced, '\t', ' ');
    return printable(spaced);
}

} // namespace detail

/// The column, from 1 and in characters, where `where` starts.
inline std::size_t column_of(const Location& where) {
    const Source& source = *where.source;
    const Span before{source.line(where.span.begin).begin, where.span.begin};
    return detail::character_count(source.text(before)) + 1;
}

/// The message, its place, the line with the fault underlined, and the help.
inline std::string render(const Diagnostic& diagnostic) {
    constexpr std::size_t context = 120;
    const Source& source = *diagnostic.where.source;
    const Span line = source.line(diagnostic.where.span.begin);
    const std::size_t begin = std::min(diagnostic.where.span.begin, line.end);
    const std::size_t end = std::min({diagnostic.where.span.end, line.end, begin + context});
    const auto before =
        detail::displayed(source.text({begin - std::min(begin - line.begin, context), begin}));
    const auto fault = detail::displayed(source.text({begin, end}));
    const auto after = detail::displayed(source.text({end, std::min(line.end, end + context)}));
    const auto number = std::to_string(source.line_number(begin));
    const std::string gutter(number.size(), ' ');

    auto text =
        fmt::format("{0}: {1}\n{2}--> {3}:{4}:{5}\n{2} |\n{4} | {6}{7}{8}\n{2} | {9}{10}\n",
                    name_of(diagnostic.severity), diagnostic.message, gutter,
                    printable(source.name()), number, column_of(diagnostic.where), before, fault,
                    after, std::string(detail::character_count(before), ' '),
                    std::string(std::max<std::size_t>(detail::character_count(fault), 1), '^'));
    if (!diagnostic.help.empty()) text += gutter + " = help: " + diagnostic.help + "\n";
    return text;
}

} // namespace cordon
