#pragma once

#include "cordon/syntax/parse.hpp"

namespace cordon::syntax {
namespace detail {

/// Keeps the author's line breaks, and decides only the space around them.
class Layout {
public:
    void put(std::string_view token) {
        if (line_.empty())
            line_.assign(4 * (depth_ + (is_continued_ ? 1 : 0)), ' ');
        else
            line_ += token.starts_with('#') ? "  " : " ";
        line_ += token;
    }

    /// What lies between words and comments.
    void put_gap(std::string_view gap) {
        for (std::size_t i = 0; i < gap.size(); ++i) {
            const char c = gap[i];
            if (c == '}') --depth_;
            if (c == '{' || c == '}' || c == '\\') put(gap.substr(i, 1));
            if (c == '{') ++depth_;
            if (c == '\\') continues_ = true;
            if (c == '\n' || (c == '\r' && gap.substr(i + 1, 1) != "\n")) end_line();
        }
    }

    std::string finish() {
        end_line();
        return std::move(text_);
    }

private:
    void end_line() {
        if (!line_.empty()) text_ += (owes_blank_ && !text_.empty() ? "\n" : "") + line_ + "\n";
        owes_blank_ = line_.empty();
        is_continued_ = std::exchange(continues_, false);
        line_.clear();
    }

    std::string text_;
    std::string line_;
    std::size_t depth_ = 0;
    bool continues_ = false;
    bool is_continued_ = false;
    bool owes_blank_ = false;
};

inline void add_word_spans(const std::vector<Statement>& statements, std::vector<Span>& spans) {
    for (const Statement& statement : statements) {
        for (const Word& word : statement.words) spans.push_back(word.span);
        add_word_spans(statement.block, spans);
    }
}

} // namespace detail

/// The same words and comments, evenly spaced. Unset if `source` has a syntax error.
inline std::optional<std::string> format(const std::shared_ptr<const Source>& source,
                                         Diagnostics& diagnostics) {
    const Tree tree = parse(source, diagnostics);
    if (has_errors(diagnostics)) return std::nullopt;
    std::vector<Span> spans = tree.comments;
    detail::add_word_spans(tree.statements, spans);
    std::ranges::sort(spans, {}, &Span::begin);

    detail::Layout layout;
    std::size_t at = 0;
    for (const Span span : spans) {
        const std::string_view token = source->text(span);
        const std::string_view gap = source->text({at, span.begin});
        layout.put_gap(gap);
        // Bare at the end of a line, a final backslash would continue it.
        if (token.ends_with('\\') && !token.starts_with('#'))
            layout.put(std::string(token) + ",");
        else
            layout.put(token.starts_with('#') ? trim(token) : token);
        at = span.end;
    }
    layout.put_gap(source->text().substr(at));
    const std::string text = layout.finish();
    return source->text().find("\r\n") == std::string_view::npos ? text
                                                                 : replace_all(text, "\n", "\r\n");
}

} // namespace cordon::syntax
