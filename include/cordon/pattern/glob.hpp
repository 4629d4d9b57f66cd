#pragma once

#include "cordon/error.hpp"
#include "cordon/text.hpp"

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
        std::vector<Range> ranges;
        bool negated = false;
        bool repeats = false;

        [[nodiscard]] bool accepts(char32_t c) const {
            return negated !=
                   std::ranges::any_of(ranges, [c](Range r) { return r.first <= c && c <= r.last; });
        }
    };

    Glob() = default;

    explicit Glob(std::string_view text) : text_(text) {
        if (!has_syntax(text)) {
            literal_ = text;
            return;
        }
        while (!text.empty()) {
            Atom atom = take_atom(text);
            if (atom.repeats && !atoms_.empty() && atoms_.back().repeats) continue;
            atoms_.push_back(std::move(atom));
        }
        if (std::ranges::all_of(atoms_, is_one_character)) {
            for (const Atom& atom : atoms_) append_character(literal_, atom.ranges[0].first);
            atoms_.clear();
            text_ = escape(literal_);
        }
    }

    /// The pattern text that matches `text` and nothing else.
    static std::string escape(std::string_view text) {
        std::string escaped;
        for (const char c : text) {
            const bool special = c == '*' || c == '?' || c == '[';
            escaped += special ? std::string{'[', c, ']'} : std::string{c};
        }
        return escaped;
    }

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] bool is_literal() const { return atoms_.empty(); }
    /// The one name that a literal pattern matches.
    [[nodiscard]] const std::string& literal() const { return literal_; }

    [[nodiscard]] std::vector<Atom> atoms() const {
        std::vector<Atom> atoms = atoms_;
        for (std::string_view rest = literal_; !rest.empty();) {
            const char32_t c = take_character(rest);
            atoms.push_back({.ranges = {{c, c}}});
        }
        return atoms;
    }

    [[nodiscard]] bool matches(std::string_view name) const {
        if (is_literal()) return name == literal_;
        // Only the latest star ever needs another try, so the cost is at most atoms times length.
        std::size_t at = 0;
        std::size_t after_star = 0;
        std::string_view retry;
        while (!name.empty()) {
            if (at < atoms_.size() && atoms_[at].repeats) {
                after_star = ++at;
                retry = name;
            } else if (at < atoms_.size() && atoms_[at].accepts(take_character(name))) {
                ++at;
            } else if (after_star > 0 && !retry.empty()) {
                take_character(retry);
                name = retry;
                at = after_star;
            } else {
                return false;
            }
        }
        return at == atoms_.size() || (at + 1 == atoms_.size() && atoms_[at].repeats);
    }

    /// Some name that matches.
    [[nodiscard]] std::string example() const {
        std::string name = literal_;
        for (const Atom& atom : atoms_) {
            char32_t c = atom.negated ? U'x' : atom.ranges[0].first;
            while (!atom.accepts(c)) ++c;
            append_character(name, c);
        }
        return name;
    }

    bool operator==(const Glob& other) const { return text_ == other.text_; }

private:
    static bool has_syntax(std::string_view text) {
        return std::ranges::any_of(text, [](char c) { return c == '*' || c == '?' || c == '['; });
    }

    static bool is_one_character(const Atom& atom) {
        return !atom.negated && atom.ranges.size() == 1 &&
               atom.ranges[0].first == atom.ranges[0].last;
    }

    static Atom take_atom(std::string_view& text) {
        const char32_t c = take_character(text);
        if (c == '*' || c == '?') return {.ranges = {}, .negated = true, .repeats = c == '*'};
        if (c != '[') return {.ranges = {{c, c}}};

        Atom set;
        set.negated = text.starts_with('!') || text.starts_with('^');
        if (set.negated) text.remove_prefix(1);
        if (text.starts_with("[:")) {
            throw Error("named character classes are not supported", "write a range, as in `[a-z]`");
        }
        while (set.ranges.empty() || !text.starts_with(']')) {
            if (text.empty()) throw Error("this `[` is never closed", "write `[[]` for a bracket");
            Range range{};
            range.first = range.last = take_character(text);
            if (text.size() > 1 && text[0] == '-' && text[1] != ']') {
                text.remove_prefix(1);
                range.last = take_character(text);
            }
            if (range.last < range.first) throw Error("this range of characters runs backwards");
            set.ranges.push_back(range);
        }
        text.remove_prefix(1);
        return set;
    }

    std::string text_;
    std::string literal_;
    std::vector<Atom> atoms_;
};

} // namespace cordon
