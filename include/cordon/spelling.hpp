#pragma once

#include "cordon/path.hpp"
#include "cordon/pattern/glob.hpp"

/// Writes text as words of the language, so that it reads back as the same text.
namespace cordon {

inline std::string quoted_word(std::string_view text) {
    std::string quoted = "\"";
    for (const char c : text)
        quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    return quoted + "\"";
}

/// `text` with quotes if it needs them.
inline std::string word(std::string_view text) {
    const std::string lowered = lowercase(text);
    const bool is_plain = !text.empty() &&
                          text.find_first_of(" \t,#\"{}\\'\xC2\xE2") == std::string_view::npos &&
                          lowered != "except" && lowered != "because" && lowered != "from";
    return is_plain ? std::string(text) : quoted_word(text);
}

/// Pattern text in which `$` is no variable. A policy cannot hold an invisible character, so `?`
/// stands for each.
inline std::string without_variables(std::string_view pattern) {
    std::string text;
    while (!pattern.empty()) {
        const char32_t c = take_character(pattern);
        append_character(text, is_invisible(c) ? U'?' : c);
        if (c == '$') text += '$';
    }
    return text;
}

/// Shortens absolute paths to how a person would write them.
class PathSpeller {
public:
    /// Earlier names are preferred. The workspace's is `.`.
    void name(std::string name, const std::string& folder) {
        if (folder.size() > 1) names_.emplace_back(std::move(name), Glob::escape(folder));
    }

    /// Without quotes.
    [[nodiscard]] std::string shorten(std::string_view pattern) const {
        for (const auto& [name, folder] : names_) {
            if (!is_within(pattern, folder)) continue;
            const std::string rest = without_variables(relative_to(pattern, folder));
            return name == "." && rest.starts_with("**/") ? rest : join_path(name, rest);
        }
        return without_variables(pattern);
    }

    [[nodiscard]] std::string pattern(std::string_view text) const { return word(shorten(text)); }
    [[nodiscard]] std::string path(std::string_view text) const {
        return pattern(Glob::escape(text));
    }

private:
    std::vector<std::pair<std::string, std::string>> names_;
};

} // namespace cordon
