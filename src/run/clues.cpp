#include "run/clues.hpp"

#include "run/environment.hpp"

#include <cctype>

namespace cordon {
namespace {

constexpr std::string_view word_ends = " \t\r\n;&|()<>'\"`=,:[]";
constexpr std::size_t most_looked_up = 200;

/// The file from which each of these tools takes its commands, or the paths of other projects.
constexpr auto project_files =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"make", "Makefile"},
                                                                  {"just", "justfile"},
                                                                  {"npm", "package.json"},
                                                                  {"pnpm", "package.json"},
                                                                  {"yarn", "package.json"},
                                                                  {"bun", "package.json"},
                                                                  {"cargo", "Cargo.toml"},
                                                                  {"go", "go.mod"},
                                                                  {"uv", "pyproject.toml"},
                                                                  {"cmake", "CMakeLists.txt"}});

bool is_script(std::string_view word, std::string_view text) {
    constexpr auto endings = std::to_array<std::string_view>(
        {".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php"});
    return text.starts_with("#!") ||
           std::ranges::any_of(endings, [&](std::string_view end) { return word.ends_with(end); });
}

bool is_in_variable_name(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

/// As a shell, make or a program does it: `$NAME`, `$(NAME)`, `env.NAME` or `"NAME"`.
bool reads_variable(std::string_view text, std::string_view name) {
    constexpr auto openings = std::to_array<std::string_view>(
        {"$", "${", "$(", "env.", "printenv ", "(\"", "('", "[\"", "['", "ENV{"});
    for (std::size_t at = text.find(name); at != std::string_view::npos;
         at = text.find(name, at + 1)) {
        const std::string_view rest = text.substr(at + name.size());
        const auto opens = [&](std::string_view opening) {
            return text.substr(0, at).ends_with(opening);
        };
        if ((rest.empty() || !is_in_variable_name(rest[0])) && std::ranges::any_of(openings, opens))
            return true;
    }
    return false;
}

class ClueFinder {
public:
    ClueFinder(const EffectivePolicy& policy, const std::string& line)
        : policy_(policy), line_(line) {}

    std::vector<Refusal> run() {
        for (const std::string_view word : split(line_, word_ends)) {
            if (++looked_up_ > most_looked_up) break;
            const auto* tool = std::ranges::find(project_files, last_name_of(word),
                                                 &decltype(project_files)::value_type::first);
            if (tool != project_files.end()) scripts_ += text_in_workspace(tool->second) + '\n';
            if (std::string text = text_in_workspace(word); is_script(word, text))
                scripts_ += text + '\n';
            if (word.contains('/')) consider_path(word);
        }
        for (const std::string_view word : split(scripts_, word_ends)) {
            const bool leads_out = word.starts_with("../") || word.starts_with("~/") ||
                                   word.starts_with("$HOME/") ||
                                   is_within(word, policy_.host().home);
            if (leads_out && ++looked_up_ <= most_looked_up) consider_path(word);
        }
        consider_variables();
        return std::move(found_);
    }

private:
    /// The command may have put anything there, so no link is followed.
    [[nodiscard]] std::string text_in_workspace(std::string_view word) const {
        const AbsolutePath path(policy_.host().absolute(word));
        const AbsolutePath& workspace = policy_.places().workspace;
        if (path == workspace || !is_within(path, workspace) ||
            !policy_.evaluator().allows(Action::read, path))
            return {};
        return os::text_beneath(workspace, relative_to(path, workspace), 256 << 10);
    }

    void consider_path(std::string_view word) try {
        const std::string path =
            policy_.host().absolute(replace_all(std::string(word), "$HOME/", "~/"));
        if (word.starts_with("//") || !path_exists(path)) return;
        const Access access = policy_.access_to(Action::read, path);
        const Decision decision = policy_.evaluator().decide(access);
        if (!decision.allowed() && !is_mere_search(policy_.places(), access) &&
            seen_.insert(access.subject).second)
            found_.push_back({access, decision});
    } catch (const Error&) { // NOLINT(*-empty-catch): the host cannot reach it either.
    }

    void consider_variables() {
        constexpr auto shells_own =
            std::to_array<std::string_view>({"_", "OLDPWD", "PS1", "HOSTNAME"});
        const os::Environment passed = command_environment(policy_);
        for (const auto& [name, value] : policy_.host().environment) {
            if (passed.contains(name) || Upstream::is_proxy_variable(name) ||
                std::ranges::contains(shells_own, name) ||
                !std::ranges::all_of(name, is_in_variable_name) || line_.contains(name + "=") ||
                !(reads_variable(line_, name) || reads_variable(scripts_, name)))
                continue;
            const Access access{Action::env, name};
            found_.push_back({access, policy_.evaluator().decide(access)});
        }
    }

    const EffectivePolicy& policy_;
    const std::string& line_;
    std::string scripts_;
    std::size_t looked_up_ = 0;
    std::set<std::string> seen_;
    std::vector<Refusal> found_;
};

} // namespace

std::vector<Refusal> missed_by(const EffectivePolicy& policy, const std::string& command_line) {
    return ClueFinder(policy, command_line).run();
}

} // namespace cordon
