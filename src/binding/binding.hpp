#pragma once

#include "binding/path_binder.hpp"
#include "cordon/evaluator.hpp"
#include "layers/sources.hpp"

namespace cordon {

struct Expectation {
    Effect outcome{};
    Action action{};
    std::string target; ///< A path is absolute, with its links still in.
    Location where;
    Origin origin;
};

/// All layers, bound to this host.
struct Binding {
    std::shared_ptr<const Evaluator> evaluator;
    std::vector<Location> rule_locations; ///< One for each rule. A built-in rule's has no source.
    std::vector<Expectation> expectations;
    /// The project's statements that an unset variable has narrowed.
    std::vector<Origin> dormant_grants;
    LinkRecord project_links; ///< The project's grants that lead through links.
    std::vector<std::string> tolerated_by_all;
    Diagnostics diagnostics;

    [[nodiscard]] const BoundPolicy& policy() const { return evaluator->policy(); }
};

Binding bind_policy(const Sources& sources, const Host& host, const Places& places,
                    LinkRecord pinned_links = {});

} // namespace cordon
