#pragma once

#include "agents/home.hpp"
#include "workspace/storage.hpp"

namespace cordon::agents {

/// Where one agent keeps its files for one workspace while it runs whole. What the user changes
/// outside comes in at each launch. Nothing goes back out.
struct HomeCopy {
    HomeCopy(const Home& original, const AbsolutePath& root);

    /// `replacements` stand in for the keys.
    void update_settings(const std::vector<Found>& replacements) const;
    void update_history() const;

    /// How a name in the home is called beneath `inside`.
    static std::string beneath(std::string_view name) { return join_path("home", name); }

    const Home& home;
    const AbsolutePath inside;  ///< The agent's $CACHE. It may have put anything there.
    const AbsolutePath folder;  ///< The home that it uses.
    const AbsolutePath records; ///< What was last brought in, out of the agent's reach.
};

} // namespace cordon::agents
