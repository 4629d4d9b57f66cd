#pragma once

#include "cordon/source.hpp"

#include <optional>

namespace cordon::syntax {

struct Word {
    std::string text; ///< Without quotes or escapes.
    Span span;
    bool quoted = false; ///< A quoted word is never a keyword.
};

struct Statement {
    std::vector<Word> words;        ///< Never empty.
    std::optional<Span> open_brace; ///< Set when a block follows the words.
    std::vector<Statement> block;

    [[nodiscard]] Span span() const { return {words.front().span.begin, words.back().span.end}; }
};

struct Tree {
    std::vector<Statement> statements;
    std::vector<Span> comments;
};

} // namespace cordon::syntax
