#pragma once

#include <tao/pegtl.hpp>

/// The shape of a policy: words, statements and blocks. Which words make sense where is decided in
/// lower.hpp, which can say more about a mistake than "expected X".
///
/// Mistakes are rules too, so every input parses and one run reports several. Braces are matched
/// by the actions, which keeps the grammar free of recursion.
namespace cordon::syntax::grammar {

using namespace tao::pegtl;

struct line_end : sor<string<'\r', '\n'>, one<'\n', '\r'>> {};
struct rest_of_line : star<not_one<'\n', '\r'>> {};
/// Text pasted from a web page often holds no-break spaces.
struct blank_space : sor<one<' ', '\t'>, utf8::one<0xA0>> {};
struct comment : seq<one<'#'>, rest_of_line> {};
struct continuation
    : seq<one<'\\'>, star<blank_space>, opt<comment>, sor<line_end, tao::pegtl::eof>> {};
struct gap : plus<sor<blank_space, one<','>, continuation>> {};

struct escape : seq<one<'\\'>, one<'"', '\\'>> {};
struct quoted_text : star<sor<escape, not_one<'"', '\n', '\r'>>> {};
struct quoted_word : seq<one<'"'>, quoted_text, one<'"'>> {};

struct braced_variable : seq<string<'$', '{'>, identifier, one<'}'>> {};
struct plain_char
    : seq<not_at<sor<blank_space, continuation>>, not_one<',', '"', '#', '{', '}', '\n', '\r'>> {};
struct bare_word : plus<sor<alnum, one<'/', '.'>, braced_variable, plain_char>> {};

struct unclosed_quote : seq<one<'"'>, rest_of_line> {};
struct word_touching_quote : seq<sor<one<'"'>, plain_char>, rest_of_line> {};

struct word : seq<sor<quoted_word, bare_word, unclosed_quote>, opt<word_touching_quote>> {};
struct open_brace : one<'{'> {};
struct close_brace : one<'}'> {};
struct statement_end : line_end {};

struct file
    : until<tao::pegtl::eof, sor<gap, statement_end, comment, open_brace, close_brace, word>> {};

} // namespace cordon::syntax::grammar
