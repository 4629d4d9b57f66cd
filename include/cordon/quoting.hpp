#pragma once

#include "cordon/text.hpp"

/// Arguments as one command line, for the places that take nothing else.
namespace cordon {

/// One word for a POSIX shell.
inline std::string shell_word(std::string_view text) {
    const bool is_plain = !text.empty() && std::ranges::all_of(text, [](char c) {
        return is_identifier_char(c) || c == '/' || c == '.' || c == '-';
    });
    return is_plain ? std::string(text)
                    : "'" + replace_all(std::string(text), "'", R"('\'')") + "'";
}

/// One argument as the Microsoft C runtime reads it. cmd.exe has other rules.
inline std::string windows_word(std::string_view text) {
    if (!text.empty() && text.find_first_of(" \t\n\v\"") == std::string_view::npos)
        return std::string(text);
    std::string word = "\"";
    std::size_t backslashes = 0;
    for (const char c : text) {
        // Backslashes are special only before a quote.
        if (c == '"') word.append(backslashes + 1, '\\');
        backslashes = c == '\\' ? backslashes + 1 : 0;
        word += c;
    }
    return word.append(backslashes, '\\') + '"';
}

template <class Quote>
std::string command_line(const std::vector<std::string>& argv, Quote quote) {
    std::vector<std::string> words;
    std::ranges::transform(argv, std::back_inserter(words), quote);
    return join(words, " ");
}

/// `cmd /d /s /c LINE` takes its line as it stands, between one pair of quotes.
inline std::string windows_command_line(std::vector<std::string> argv) {
    const bool is_shell_line = argv.size() == 5 && lowercase(argv[0]).ends_with("cmd.exe") &&
                               argv[2] == "/s" && argv[3] == "/c";
    const std::string line = is_shell_line ? " \"" + argv.back() + "\"" : "";
    if (is_shell_line) argv.pop_back();
    return command_line(argv, windows_word) + line;
}

} // namespace cordon
