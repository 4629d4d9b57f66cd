#pragma once

#include "cordon/text.hpp"

#include <tao/pegtl.hpp>

/// Reads git's config files. It takes a subset of what git does, and reads that subset as git does,
/// so that a file cannot mean one thing here and another there.
namespace cordon::git_config {

struct Entry {
    std::string key; ///< `section.subsection.name`. Only the subsection keeps its letter case.
    std::optional<std::string> value; ///< Unset for a bare name, which git takes as true.

    bool operator==(const Entry&) const = default;
};

namespace grammar {

using namespace tao::pegtl;

struct text_char : not_one<'\n', '\r', '\0', '\v', '\f'> {};
struct remark : seq<one<'#', ';'>, star<not_one<'\n', '\0'>>> {};
struct name_char : sor<alnum, one<'-'>> {};

struct section_name : plus<sor<name_char, one<'.'>>> {};
struct subsection_char : text_char {};
struct subsection : seq<one<'"'>, until<one<'"'>, opt<one<'\\'>>, subsection_char>> {};
struct subsection_start : plus<blank> {};
struct section : seq<one<'['>, section_name, opt<subsection_start, subsection>, one<']'>> {};

struct escaped_char : one<'n', 't', 'b', '"', '\\'> {};
struct escape : seq<one<'\\'>, sor<eol, escaped_char>> {};
struct value_char : seq<not_at<one<'"', '\\'>>, text_char> {};
struct quoted : seq<one<'"'>, until<one<'"'>, sor<escape, value_char>>> {};
struct inner_blank : blank {};
struct value_part : sor<inner_blank, quoted, escape, seq<not_at<remark>, value_char>> {};
struct equals : one<'='> {};
struct name : seq<alpha, star<name_char>> {};
struct entry : seq<name, star<blank>, opt<equals, star<value_part>, opt<remark>>, eolf> {};

struct file : seq<opt<utf8::bom>, until<tao::pegtl::eof, sor<blank, eol, remark, section, entry>>> {
};

} // namespace grammar

namespace detail {

struct State {
    std::vector<Entry> entries;
    std::string section;
    std::string blanks; ///< Unquoted white space, which counts only if more of the value follows.

    void append(char c) {
        if (auto& value = entries.back().value) *value += std::exchange(blanks, {}) + c;
    }
};

template <class Rule>
struct Action {
    template <class Input>
    static void apply(const Input& input, State& state) {
        const std::string_view text = input.string_view();
        if constexpr (std::is_same_v<Rule, grammar::section_name>) {
            state.section = lowercase(text);
        } else if constexpr (std::is_same_v<Rule, grammar::subsection_start>) {
            state.section += '.';
        } else if constexpr (std::is_same_v<Rule, grammar::subsection_char>) {
            state.section += text;
        } else if constexpr (std::is_same_v<Rule, grammar::name>) {
            state.entries.push_back({state.section + "." + lowercase(text), std::nullopt});
            state.blanks.clear();
        } else if constexpr (std::is_same_v<Rule, grammar::equals>) {
            state.entries.back().value.emplace();
        } else if constexpr (std::is_same_v<Rule, grammar::inner_blank>) {
            if (state.entries.back().value != "") state.blanks += ' ';
        } else if constexpr (std::is_same_v<Rule, grammar::value_char>) {
            state.append(text[0]);
        } else if constexpr (std::is_same_v<Rule, grammar::escaped_char>) {
            state.append("\n\t\b\"\\"[std::string_view("ntb\"\\").find(text[0])]);
        }
    }
};

} // namespace detail

/// Unset if `text` is not a well-formed config file.
inline std::optional<std::vector<Entry>> parse(std::string_view text) {
    detail::State state;
    tao::pegtl::memory_input<tao::pegtl::tracking_mode::lazy> input(text.data(), text.size(), "");
    if (!tao::pegtl::parse<grammar::file, detail::Action>(input, state)) return std::nullopt;
    return std::move(state.entries);
}

} // namespace cordon::git_config
