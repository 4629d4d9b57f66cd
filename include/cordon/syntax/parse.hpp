#pragma once

#include "cordon/diagnostic.hpp"
#include "cordon/limits.hpp"
#include "cordon/syntax/grammar.hpp"
#include "cordon/syntax/tree.hpp"

namespace cordon::syntax {
namespace detail {

/// Builds the tree as the grammar's actions fire. A statement with a mistake in it is left out.
class TreeBuilder {
public:
    struct GaveUp {};

    TreeBuilder(std::shared_ptr<const Source> source, Diagnostics& diagnostics)
        : source_(std::move(source)), diagnostics_(diagnostics) {}

    void bare_word(std::string_view text) {
        for (const std::string_view quote : {"'", "\u201C", "\u201D", "\u2018"}) {
            if (text.starts_with(quote)) {
                return mistake(text, "only straight double quotes make a string", "write `\"`");
            }
        }
        add_word(text, std::string(text), false);
    }

    void quoted_word(std::string_view text) {
        std::string value;
        for (std::size_t i = 1; i + 1 < text.size(); ++i) {
            if (text[i] == '\\' && (text[i + 1] == '"' || text[i + 1] == '\\')) ++i;
            value += text[i];
        }
        add_word(text, std::move(value), true);
    }

    void comment(std::string_view text) {
        const Span span = span_of(text);
        // Looking ahead for a continued line matches its comment more than once.
        if (!tree_.comments.empty() && tree_.comments.back().begin == span.begin) return;
        tree_.comments.push_back(span);
        if (!current_.words.empty() && current_.words.back().span.end == span.begin) {
            diagnostics_.push_back({Severity::warning,
                                    {source_, span},
                                    "`#` starts a comment here",
                                    "quote the target if the `#` is part of it"});
        }
    }

    void end_statement() {
        if (!spoiled_ && !current_.words.empty()) innermost().push_back(std::move(current_));
        current_ = {};
        spoiled_ = false;
    }

    void open_brace(std::string_view text) {
        if (open_.size() >= limits::block_depth) {
            mistake(text, fmt::format("blocks nest more than {} deep", limits::block_depth), "");
            throw GaveUp{};
        }
        if (current_.words.empty() && !spoiled_) {
            mistake(text, "this `{` follows nothing", "put it on the line of its `when`");
        }
        current_.open_brace = span_of(text);
        open_.push_back(std::exchange(current_, {}));
        spoiled_ = false;
    }

    void close_brace(std::string_view text) {
        end_statement();
        if (open_.empty()) return mistake(text, "this `}` closes nothing", "remove it");
        current_ = std::move(open_.back());
        open_.pop_back();
        end_statement();
    }

    void mistake(std::string_view text, std::string message, std::string help) {
        if (std::exchange(spoiled_, true)) return;
        diagnostics_.push_back(
            {Severity::error, {source_, span_of(text)}, std::move(message), std::move(help)});
        if (++mistakes_ >= limits::errors_per_file) throw GaveUp{};
    }

    Tree finish() {
        end_statement();
        if (!open_.empty()) {
            mistake(source_->text(open_.back().open_brace.value_or(Span{})),
                    "this `{` is never closed", "add a `}`");
        }
        return std::move(tree_);
    }

private:
    void add_word(std::string_view text, std::string value, bool quoted) {
        if (text.size() > limits::word_bytes) {
            return mistake(text, fmt::format("this word is over {} bytes", limits::word_bytes), "");
        }
        for (std::string_view rest = text; !rest.empty();) {
            const std::string_view at = rest;
            const char32_t c = take_character(rest);
            if (c == '\t' || !is_invisible(c)) continue;
            return mistake(at.substr(0, at.size() - rest.size()),
                           is_stray_byte(c) ? "this is not UTF-8" : "invisible character",
                           is_stray_byte(c) ? "save the file as UTF-8" : "remove it");
        }
        current_.words.reserve(4);
        current_.words.push_back({std::move(value), span_of(text), quoted});
    }

    [[nodiscard]] Span span_of(std::string_view text) const {
        const auto begin = static_cast<std::size_t>(text.data() - source_->text().data());
        return {begin, begin + text.size()};
    }

    std::vector<Statement>& innermost() {
        return open_.empty() ? tree_.statements : open_.back().block;
    }

    std::shared_ptr<const Source> source_;
    Diagnostics& diagnostics_;
    Tree tree_;
    std::vector<Statement> open_;
    Statement current_;
    bool spoiled_ = false;
    std::size_t mistakes_ = 0;
};

template <void (TreeBuilder::*Handler)(std::string_view)>
struct Call {
    template <class Input>
    static void apply(const Input& input, TreeBuilder& builder) {
        (builder.*Handler)(input.string_view());
    }
};

template <class Rule>
struct Action : tao::pegtl::nothing<Rule> {};
template <>
struct Action<grammar::bare_word> : Call<&TreeBuilder::bare_word> {};
template <>
struct Action<grammar::quoted_word> : Call<&TreeBuilder::quoted_word> {};
template <>
struct Action<grammar::comment> : Call<&TreeBuilder::comment> {};
template <>
struct Action<grammar::open_brace> : Call<&TreeBuilder::open_brace> {};
template <>
struct Action<grammar::close_brace> : Call<&TreeBuilder::close_brace> {};

template <>
struct Action<grammar::statement_end> {
    static void apply0(TreeBuilder& builder) { builder.end_statement(); }
};

template <>
struct Action<grammar::unclosed_quote> {
    template <class Input>
    static void apply(const Input& input, TreeBuilder& builder) {
        builder.mistake(input.string_view(), "this quote is never closed", "add a `\"`");
    }
};

template <>
struct Action<grammar::word_touching_quote> {
    template <class Input>
    static void apply(const Input& input, TreeBuilder& builder) {
        builder.mistake(input.string_view().substr(0, 1), "a quote in the middle of a word",
                        "put the quotes around the whole word");
    }
};

} // namespace detail

/// Parses `source`, adding what is wrong with it to `diagnostics`.
inline Tree parse(const std::shared_ptr<const Source>& source, Diagnostics& diagnostics) {
    const std::string_view text = source->text();
    const auto refuse = [&](std::string message, std::string help) {
        diagnostics.push_back({Severity::error, {source, {}}, std::move(message), std::move(help)});
        return Tree{};
    };
    if (text.size() > limits::policy_bytes) {
        return refuse(fmt::format("the policy is over {} MiB", limits::policy_bytes >> 20U), "");
    }
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        return refuse("this file is UTF-16", "save it as UTF-8");
    }
    detail::TreeBuilder builder(source, diagnostics);
    try {
        tao::pegtl::memory_input<tao::pegtl::tracking_mode::lazy> input(text.data(), text.size(),
                                                                        "");
        tao::pegtl::parse<grammar::file, detail::Action>(input, builder);
        return builder.finish();
    } catch (const detail::TreeBuilder::GaveUp&) {
        return {};
    }
}

} // namespace cordon::syntax
