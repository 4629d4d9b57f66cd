#pragma once

#include "agents/home.hpp"

/// Cordon's entries in an agent's settings.
namespace cordon::agents {

/// Cordon stands in for an agent's shell when it is started by this name.
inline std::string stand_in_name(const Description& agent) {
    return "cordon-" + agent.name + "-shell";
}
/// Whether `path` is such a name for this very program.
bool is_stand_in(const Description& agent, const std::string& path);

/// What to add. `stand_in` is the path of such a name.
Json hook_settings(const Home& home, const std::string& stand_in, bool is_for_whole_agent);
bool mentions_hook(const Description& agent, const std::string& text);

/// A value that the user has set, and an entry of Cordon's that a person has edited, both stay.
void add_hook(const Description& agent, Json& settings, const Json& additions);
/// What becomes of an entry to which a person has added options.
enum class Edited { stays, goes };
void remove_hook(const Description& agent, Json& settings, Edited edited);

/// Codex runs only hooks whose digests are in `trust`. This adds those of Cordon's entries in
/// `hooks`, which is at `copy`, and carries over what the user has trusted in `original`.
void trust_hooks(const Description& agent, const Json& hooks, const std::string& original,
                 const std::string& copy, Json& trust);

} // namespace cordon::agents
