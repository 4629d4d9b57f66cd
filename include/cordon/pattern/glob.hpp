#pragma once

#include "cordon/error.hpp"
#include "cordon/text.hpp"

#include <memory>

namespace cordon {

/// A pattern for one name: `*`, `?`, `[a-z]` and `[!a-z]`. `[*]` is a star itself.
class Glob {
public:
    struct Range {
        char32_t first;
        char32_t last;
    };

    /// One character from a set, or with `repeats`, any run of characters.
    struct Atom {
        Range first{1, 0}; ///< Apart from the rest, so that a plain character needs no allocation.
        std::vector<Range> more = {};
        bool negated = false;
        bool repeats = false;

        [[nodiscard]] bool accepts(char32_t c) const {
            const auto holds = [c](Range range) { return range.first <= c && c <= range.last; };
            return negated != (holds(first) || std::ranges::any_of(more, holds));
        }

        [[nodiscard]] bool is_one_character() const {
            return !negated && more.empty() && first.first == first.last;
        }
    };

    Glob() = default;

    explicit Glob(std::string_view text) : text_(text) {
        if (!has_syntax(text)) return;
        auto parsed = std::make_shared<Parsed>();
        std::vector<Atom>& atoms = parsed->atoms;
        atoms.reserve(text.size());
        while (!text.empty()) {
            Atom atom = take_atom(text);
            if (!(atom.repeats && !atoms.empty() && atoms.back().repeats))
                atoms.push_back(std::move(atom));
        }
        if (std::ranges::all_of(atoms, &Atom::is_one_character)) {
            for (const Atom& atom : atoms) append_character(parsed->literal, atom.first.first);
            atoms.clear();
            text_ = escape(parsed->literal);
        }
        parsed_ = std::move(parsed);
    }

    /// The pattern text that matches `text` and nothing else.
    static std::string escape(std::string_view text) {
        if (!has_syntax(text)) return std::string(text);
        std::string escaped;
        for (const char c : text)
            escaped += has_syntax({&c, 1}) ? std::string{'[', c, ']'} : std::string{c};
        return escaped;
    }

    static bool has_syntax(std::string_view text) {
        return std::ranges::any_of(text, [](char c) { return c == '*' || c == '?' || c == '['; });
    }

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] bool is_literal() const { return !parsed_ || parsed_->atoms.empty(); }
    /// The one name that a literal pattern matches.
    [[nodiscard]] const std::string& literal() const { return parsed_ ? parsed_->literal : text_; }

    [[nodiscard]] std::vector<Atom> atoms() const {
        if (!is_literal()) return parsed_->atoms;
        std::vector<Atom> atoms;
        for (std::string_view rest = literal(); !rest.empty();) {
            const char32_t c = take_character(rest);
            atoms.push_back({{c, c}});
        }
        return atoms;
    }

    [[nodiscard]] bool matches(std::string_view name) const {
        if (is_literal()) return name == literal();
        const std::vector<Atom>& atoms = parsed_->atoms;
        // Only the latest star ever needs another try, so the cost is at most atoms times length.
        std::size_t at = 0;
        std::size_t after_star = 0;
        std::string_view retry;
        while (!name.empty()) {
            if (at < atoms.size() && atoms[at].repeats) {
                after_star = ++at;
                retry = name;
            } else if (at < atoms.size() && atoms[at].accepts(take_character(name))) {
                ++at;
            } else if (after_star > 0 && !retry.empty()) {
                take_character(retry);
                name = retry;
                at = after_star;
            } else {
                return false;
            }
        }
        return at == atoms.size() || (at + 1 == atoms.size() && atoms[at].repeats);
    }

    /// Some name that matches.
    [[nodiscard]] std::string example() const {
        if (is_literal()) return literal();
        std::string name;
        for (const Atom& atom : parsed_->atoms) {
            char32_t c = atom.negated ? U'x' : atom.first.first;
            while (!atom.accepts(c)) ++c;
            append_character(name, c);
        }
        return name;
    }

    bool operator==(const Glob& other) const { return text_ == other.text_; }

private:
    struct Parsed {
        std::vector<Atom> atoms;
        std::string literal;
    };

    static Atom take_atom(std::string_view& text) {
        const char32_t c = take_character(text);
        if (c == '*' || c == '?') return {.negated = true, .repeats = c == '*'};
        if (c != '[') return {{c, c}};

        Atom set;
        set.negated = text.starts_with('!') || text.starts_with('^');
        if (set.negated) text.remove_prefix(1);
        if (text.starts_with("[:")) {
            throw Error("named character classes are not supported",
                        "write a range, as in `[a-z]`");
        }
        for (bool is_first = true; is_first || !text.starts_with(']'); is_first = false) {
            if (text.empty()) throw Error("this `[` is never closed", "write `[[]` for a bracket");
            Range range{};
            range.first = range.last = take_character(text);
            if (text.size() > 1 && text[0] == '-' && text[1] != ']') {
                text.remove_prefix(1);
                range.last = take_character(text);
            }
            if (range.last < range.first) throw Error("this range of characters runs backwards");
            (is_first ? set.first : set.more.emplace_back()) = range;
        }
        text.remove_prefix(1);
        return set;
    }

    std::string text_;
    std::shared_ptr<const Parsed> parsed_; ///< Null for plain text, which most names are.
};

} // namespace cordon
