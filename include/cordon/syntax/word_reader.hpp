#pragma once

#include "cordon/error.hpp"
#include "cordon/syntax/tree.hpp"
#include "cordon/text.hpp"
#include "cordon/vocabulary.hpp"

namespace cordon::syntax {

/// Walks the words of one statement, and remembers which of them an Error should underline.
class WordReader {
public:
    explicit WordReader(const Statement& statement) : words_(statement.words) {}

    [[nodiscard]] Span focus() const { return focus_; }
    [[nodiscard]] bool at_end() const { return next_ == words_.size(); }

    /// `expected` completes "expected ..." when the words have run out.
    const std::string& take(std::string_view expected) {
        if (at_end()) missing(expected);
        focus_ = words_[next_].span;
        return words_[next_++].text;
    }

    [[noreturn]] void missing(std::string_view expected) {
        const Word& last = words_[next_ - 1];
        focus_ = last.span;
        throw Error("expected " + std::string(expected) + " after " + ticked(last.text));
    }

    bool at(std::string_view keyword) {
        if (at_end() || words_[next_].quoted) return false;
        const Word& word = words_[next_];
        if (word.text.size() != keyword.size() || lowercase(word.text) != keyword) return false;
        focus_ = word.span;
        if (word.text != keyword)
            throw Error("keywords are lower case", "write " + ticked(keyword));
        return true;
    }

    bool skip(std::string_view keyword) {
        const bool found = at(keyword);
        if (found) ++next_;
        return found;
    }

    /// Takes one of `keywords`, and returns its index. `kind` names them in messages.
    template <class Keywords>
    std::size_t choose(std::string_view kind, const Keywords& keywords) {
        for (std::size_t i = 0; i < keywords.size(); ++i) {
            if (skip(keywords[i])) return i;
        }
        const std::string& word = take("the " + std::string(kind));
        throw Error("unknown " + std::string(kind) + " " + ticked(word), suggest(word, keywords));
    }

    template <class Enum>
    Enum choose(std::string_view kind) {
        return static_cast<Enum>(choose(kind, words<Enum>));
    }

    void expect(std::string_view keyword) { choose("keyword", std::array{keyword}); }

    void finish(const std::string& help = "quote text that holds a space or comma") {
        if (!at_end()) throw Error("unexpected " + ticked(take("")), help);
    }

private:
    const std::vector<Word>& words_;
    std::size_t next_ = 0;
    Span focus_;
};

} // namespace cordon::syntax
