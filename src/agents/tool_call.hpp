#pragma once

#include "agents/description.hpp"
#include "policy/effective_policy.hpp"

namespace cordon::agents {

/// One use of a tool, as an agent tells its hook of it. Each agent has its own spellings.
struct ToolCall { // NOLINT(*-exception-escape): Json's moves do not throw.
    enum class Kind {
        shell,
        built_in, ///< Its arguments say what it will touch.
        other,    ///< An MCP server's, which is confined as a whole or not at all.
    };

    /// A file that the call names.
    struct File {
        Action action;
        std::string path;     ///< Absolute.
        std::string argument; ///< A JSON pointer. Empty where it is named within some text.
    };

    /// Throws unless `event` is one.
    ToolCall(const Description& agent, const std::string& event);

    /// Throws unless it is a shell's.
    [[nodiscard]] std::string line() const;
    [[nodiscard]] std::vector<File> files(const Host& host) const;
    [[nodiscard]] std::vector<Access> connections(const EffectivePolicy& policy) const;
    /// For the step that it makes.
    [[nodiscard]] std::string title(const Host& host, const PathSpeller& speller) const;

    std::string tool;
    std::string folder;
    std::string session;
    Json arguments;
    Kind kind;
};

/// Where on the host a command's `path` is, if it is in the /tmp that only the session has.
std::optional<AbsolutePath> in_commands_tmp(const EffectivePolicy& policy, const std::string& path,
                                            const std::string& backend);
/// The access that a tool makes by using the host's `path`.
Access access_by_tool(const EffectivePolicy& policy, Action action, const std::string& path);

/// Throws, in words for the model, unless the policy allows it or `approves` what the policy leaves
/// to a person.
void require_allowed(const EffectivePolicy& policy, const Access& access,
                     const std::function<bool(const Access&)>& approves);

} // namespace cordon::agents
