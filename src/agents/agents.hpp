#pragma once

#include "policy/effective_policy.hpp"
#include "support/json.hpp"

/// The coding agents whose pre-tool hooks Cordon answers.
namespace cordon::agents {

struct Agent {
    std::string_view name;
    const char* home_variable; ///< It moves the agent's folder, which is otherwise `~/.NAME`.
    const char* hooks_file;    ///< In that folder.
    const char* managed_hooks_file;
};

inline constexpr std::array all{
    Agent{"claude", "CLAUDE_CONFIG_DIR", "settings.json", "/etc/claude-code/managed-settings.json"},
    Agent{"copilot", "COPILOT_HOME", "hooks/cordon.json",
          "/etc/github-copilot/policy.d/cordon.json"},
    Agent{"codex", "CODEX_HOME", "hooks.json", "/etc/codex/hooks.json"},
};

/// What to print for one tool call; null lets it go on unchanged. Throws to block it.
Json answer_hook(const Agent& agent, const Json& event, const PolicyOptions& options,
                 bool approves);

struct Installation {
    bool is_managed = false;
    bool wraps_servers = false;
    bool approves = false;
};

/// Returns the files that it changed.
Paths install_hook(const Agent& agent, const Host& host, Installation how);
/// For each agent that this user has, a line for each thing that does not run under Cordon.
std::vector<std::string> unwrapped_parts(const Host& host);

} // namespace cordon::agents
