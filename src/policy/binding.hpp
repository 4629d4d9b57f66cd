#pragma once

#include "cordon/evaluator.hpp"
#include "policy/path_binder.hpp"
#include "policy/sources.hpp"

namespace cordon {

struct Expectation {
    Effect outcome{};
    Action action{};
    std::string target; ///< A path is absolute, with its links still in.
    Location where;
    Origin origin;
};

struct BackendRequirement {
    std::vector<std::string> names;
    Origin origin;
};

/// All layers, bound to this host.
struct Binding {
    std::unique_ptr<const Evaluator> evaluator;
    std::vector<Location> rule_locations; ///< One for each rule. A built-in rule's has no source.
    std::vector<Expectation> expectations;
    std::vector<BackendRequirement> backend_requirements;
    std::vector<Origin>
        dormant_grants; ///< The project's statements that an unset variable has narrowed.
    PathBinder::Resolutions project_links;
    std::vector<std::string> tolerated_by_all;
    Diagnostics diagnostics;

    [[nodiscard]] const BoundPolicy& policy() const { return evaluator->policy(); }
};

Binding bind_policy(const Sources& sources, Host& host, const Places& places,
                    PathBinder::Resolutions project_links = {});

} // namespace cordon
