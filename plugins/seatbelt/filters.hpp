#pragma once

#include "cordon/native_path.hpp"
#include "cordon/pattern/path_pattern.hpp"

/// Path patterns as the filters of Seatbelt's profile language.
namespace cordon::seatbelt {

using Filters = std::vector<std::string>;

/// Throws for text that a profile cannot hold.
inline std::string string_literal(std::string_view text) {
    constexpr std::size_t longest = 1024; // One more makes the whole profile invalid.
    if (text.size() > longest) throw Error("a path or pattern is too long for a profile");
    if (std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) < ' '; }))
        throw Error("a profile cannot hold a control character");
    return "\"" + replace_all(replace_all(std::string(text), "\\", "\\\\"), "\"", "\\\"") + "\"";
}

/// A rule with no filter matches everything, so none of these may be given an empty list.
inline std::string combined(std::string_view how, const Filters& filters) {
    return filters.size() == 1 ? filters[0]
                               : "(" + std::string(how) + " " + join(filters, " ") + ")";
}
inline std::string any_of(const Filters& filters) { return combined("require-any", filters); }

/// `wanted`, but none of `unwanted`.
inline std::string all_but(const Filters& wanted, const Filters& unwanted) {
    return unwanted.empty() ? any_of(wanted)
                            : combined("require-all",
                                       {any_of(wanted), "(require-not " + any_of(unwanted) + ")"});
}

namespace detail {

/// The disk ignores letter case and a regular expression does not, so each letter gets both.
inline std::string set_regex(const Glob::Atom& atom) {
    std::string members;
    for (char c = ' '; c < 0x7F; ++c) {
        const auto has = [&](char letter) {
            return atom.accepts(static_cast<char32_t>(letter)) != atom.negated;
        };
        if (c == '/' ? atom.negated : has(c) || (is_letter(c) && has(static_cast<char>(c ^ 0x20))))
            members += c;
    }
    const auto is_ascii = [](Glob::Range range) { return range.last < 0x7F; };
    if (!is_ascii(atom.first) || !std::ranges::all_of(atom.more, is_ascii) || members.empty() ||
        members.find_first_of("]^-\\[") != std::string::npos) {
        throw Error("a `[...]` set holds a character that a profile cannot match reliably");
    }
    return (atom.negated ? "[^" : "[") + members + (atom.repeats ? "]*" : "]");
}

inline std::string name_regex(const Glob& name) {
    std::string regex;
    for (const Glob::Atom& atom : name.atoms()) {
        const char32_t c = atom.first.first;
        if (!atom.is_one_character() || (c < 0x80 && is_letter(static_cast<char>(c)))) {
            regex += set_regex(atom);
            continue;
        }
        if (c < 0x80 && std::string_view(".^$*+?()[]{}|\\").contains(static_cast<char>(c)))
            regex += '\\';
        append_character(regex, c);
    }
    return regex;
}

} // namespace detail

/// Matches the first `count` names of `pattern`, and with `is_tree`, what is beneath them too.
inline void add_filters(Filters& filters, const PathPattern& pattern, std::size_t count,
                        bool is_tree) {
    const std::size_t root_names = split(pattern.root(), "/").size();
    std::string root = pattern.root();
    for (std::size_t i = count; i < root_names; ++i) root = parent_of(root);
    std::string tail;
    for (std::size_t i = root_names; i < count; ++i) {
        const Glob& name = pattern.names()[i];
        tail += PathPattern::is_any_depth(name) ? "(/.*)?"
                : name.text() == "*"            ? "/[^/]+"
                                                : "/" + detail::name_regex(name);
    }
    for (const std::string& spelling : macos_spellings(root)) {
        std::string filter;
        if (tail.empty()) {
            filter = (is_tree ? "(subpath " : "(literal ") + string_literal(spelling) + ")";
        } else {
            const std::string start =
                spelling == "/" ? "" : detail::name_regex(Glob(Glob::escape(spelling)));
            filter = "(regex " +
                     string_literal(("^" + start).append(tail) + (is_tree ? "(/.*)?$" : "$")) + ")";
        }
        if (!std::ranges::contains(filters, filter)) filters.push_back(std::move(filter));
    }
}

inline void add_tree(Filters& filters, const PathPattern& pattern) {
    add_filters(filters, pattern, pattern.names().size(), true);
}

/// The folders that lead to `pattern`, as far as they can be named.
inline void add_ancestors(Filters& filters, const PathPattern& pattern) {
    for (std::size_t count = 1; count < pattern.names().size(); ++count) {
        if (!PathPattern::is_any_depth(pattern.names()[count - 1]))
            add_filters(filters, pattern, count, false);
    }
}

} // namespace cordon::seatbelt
