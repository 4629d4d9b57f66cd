#include "workspace/shell_line.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace cordon {
namespace {

using Words = std::vector<std::string>;

/// The usual ways to name a folder, whose values are known without running anything.
std::string with_known_folders(std::string line) {
    for (const char* home : {"${HOME}", "$HOME"}) boost::replace_all(line, home, "~");
    for (const char* top : {"$(git rev-parse --show-toplevel)", "`git rev-parse --show-toplevel`",
                            "$(pwd)", "${PWD}", "$PWD"})
        boost::replace_all(line, top, ".");
    return line;
}

/// The words of each simple command, with their quotes removed.
std::vector<Words> simple_commands_in(std::string_view line) {
    std::vector<Words> commands(1);
    std::string word;
    const auto end_word = [&] {
        if (!word.empty()) commands.back().push_back(std::exchange(word, {}));
    };
    char open_quote = '\0';
    for (std::size_t at = 0; at < line.size(); ++at) {
        const char c = line[at];
        if (c == '\\' && open_quote != '\'' && at + 1 < line.size()) {
            word += line[++at];
        } else if (open_quote != '\0') {
            c == open_quote ? void(open_quote = '\0') : word.push_back(c);
        } else if (c == '\'' || c == '"') {
            open_quote = c;
        } else if (c == ' ' || c == '\t') {
            end_word();
        } else if (std::string_view(";&|()`\n").contains(c)) {
            end_word();
            commands.emplace_back();
        } else {
            word += c;
        }
    }
    end_word();
    return commands;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::contains(words, word);
}

/// Whether the program's own name comes later.
bool leads_to_program(const std::string& word) {
    const std::size_t equals = word.find('=');
    return (equals != std::string::npos && is_identifier(word.substr(0, equals))) ||
           word.starts_with('-') ||
           is_one_of(last_name_of(word),
                     {"!",   "{",    "if",      "then",   "elif",   "else", "while", "until",
                      "do",  "exec", "command", "env",    "time",   "nice", "nohup", "xargs",
                      "run", "uv",   "poetry",  "pipenv", "bundle", "npx"});
}

bool is_shell(std::string_view name) {
    return is_one_of(name, {"sh", "bash", "dash", "ksh", "zsh"});
}

bool is_interpreter(std::string_view name) {
    return is_shell(name) || name.starts_with("python") ||
           is_one_of(name, {".", "source", "node", "deno", "bun", "tsx", "ruby", "perl", "php",
                            "lua", "pwsh", "fish"});
}

void add_scripts(std::string_view line, Paths& scripts) {
    for (const Words& words : simple_commands_in(line)) {
        const auto program = std::ranges::find_if_not(words, leads_to_program);
        if (program == words.end()) continue;
        // `uv run check.py` names a file, where a bare `check` would be looked for on PATH.
        const bool follows_runner = program != words.begin() && program[-1] == "run" &&
                                    program->find('.') != std::string::npos;
        if (follows_runner || program->find('/') != std::string::npos) scripts.push_back(*program);
        const std::string_view name = last_name_of(*program);
        if (!is_interpreter(name)) continue;
        const auto operand = std::find_if(program + 1, words.end(), [](const std::string& word) {
            return !word.starts_with('-') && word != "run";
        });
        if (operand == words.end()) continue;
        const std::string& option = operand[-1];
        if (is_shell(name) && option.starts_with('-') && option.ends_with('c'))
            add_scripts(*operand, scripts); // It is shorter than `line`, so this ends.
        else if (is_shell(name) || !is_one_of(option, {"-c", "-e", "-m"}))
            scripts.push_back(*operand);
    }
}

} // namespace

Paths scripts_run_by(std::string_view line) {
    Paths scripts;
    add_scripts(with_known_folders(std::string(line)), scripts);
    std::erase_if(scripts, [](const std::string& path) { return path.contains('$'); });
    return scripts;
}

} // namespace cordon
