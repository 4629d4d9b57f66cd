#pragma once

#include "cordon/text.hpp"
#include "os/system.hpp"

/// The formats in which npm and pip keep their logins.
namespace cordon {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// The `key = value` lines of an INI file. An indented line goes on with the value above it. If
/// `sections` names any, only those are read.
inline Pairs read_ini(std::string_view text, std::string_view separators,
                      std::initializer_list<std::string_view> sections = {}) {
    Pairs pairs;
    bool is_wanted = true;
    for (const std::string_view line : split(text, "\r\n")) {
        const std::string_view content = trim(line);
        if (content.starts_with('[') && sections.size() > 0)
            is_wanted = std::ranges::contains(sections, content.substr(1, content.find(']') - 1));
        if (!is_wanted || content.empty() || std::string_view("#;[").contains(content[0])) continue;
        const auto at = content.find_first_of(separators);
        if (content.data() != line.data() && !pairs.empty() &&
            (at == std::string_view::npos || content.substr(at).starts_with("://"))) {
            (pairs.back().second += ' ') += content;
        } else if (at != std::string_view::npos) {
            std::string_view value = trim(content.substr(at + 1));
            if (value.size() > 1 && (value[0] == '"' || value[0] == '\'') &&
                value.back() == value[0])
                value = value.substr(1, value.size() - 2);
            pairs.emplace_back(trim(content.substr(0, at)), value);
        }
    }
    return pairs;
}

/// `value` with each `${NAME}` filled in.
inline std::string with_npm_variables(const os::Environment& variables, std::string_view value) {
    std::string filled;
    for (std::size_t at = 0, end = 0; (at = value.find("${")) != std::string_view::npos &&
                                      (end = value.find('}', at)) != std::string_view::npos;
         value.remove_prefix(end + 1)) {
        const auto found = variables.find(value.substr(at + 2, end - at - 2));
        (filled += value.substr(0, at)) += found == variables.end() ? "" : found->second;
    }
    return filled += value;
}

/// Takes the next word of a netrc file off `text`. It may be quoted.
inline std::string take_netrc_word(std::string_view& text) {
    constexpr std::string_view space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    const bool is_quoted = text.starts_with('"');
    const std::string_view ends = is_quoted ? "\"" : space;
    std::string word;
    std::size_t at = is_quoted ? 1 : 0;
    for (; at < text.size() && !ends.contains(text[at]); ++at)
        word += text[is_quoted && text[at] == '\\' && at + 1 < text.size() ? ++at : at];
    text.remove_prefix(std::min(at + (is_quoted ? 1 : 0), text.size()));
    return word;
}

/// The user and password of the first entry for `host` that has a password.
inline std::optional<Pairs::value_type> netrc_login(std::string_view text, std::string_view host) {
    Pairs::value_type login;
    for (bool is_wanted = false; !text.empty();) {
        const std::string keyword = take_netrc_word(text);
        if (keyword.starts_with('#')) {
            text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
        } else if (keyword == "machine" || keyword == "default") {
            if (!login.second.empty()) break;
            login = {};
            is_wanted = keyword == "machine" && lowercase(take_netrc_word(text)) == lowercase(host);
        } else if (keyword == "login" || keyword == "password" || keyword == "account") {
            const std::string value = take_netrc_word(text);
            if (is_wanted && keyword != "account")
                (keyword == "login" ? login.first : login.second) = value;
        }
    }
    return login.second.empty() ? std::nullopt : std::optional(login);
}

} // namespace cordon
