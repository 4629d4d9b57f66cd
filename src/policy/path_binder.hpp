#pragma once

#include "cordon/bound.hpp"
#include "cordon/template.hpp"
#include "policy/places.hpp"

namespace cordon {

/// Turns the paths that a policy writes into the paths of this host.
class PathBinder {
public:
    /// What a target does to access, which settles how far it is taken on trust.
    enum class Role { widens, narrows };

    /// Where each written path led when it was bound.
    using Resolutions = std::map<std::string, Paths>;

    PathBinder(Host& host, const Places& places) : host_(host), places_(places) {}

    /// Links beneath `path` may be the command's work, and are not followed to grant anything.
    void distrust_links_beneath(const Template& path);

    /// Each spelling of each expansion. Throws Error for a variable that cannot be used.
    std::vector<Target> bind(const Template& path, Role role, Layer layer);
    std::vector<Target> bind_literal(const std::string& path);
    /// A value for `set`, or the target of an `expect`.
    std::string expand_text(const Template& text, Layer layer);

    /// The project's grants that lead through links. Entries put here beforehand are used as given.
    Resolutions project_links;
    bool met_unset_variable = false;

private:
    Paths values_of(const std::string& variable, Role role, Layer layer);
    std::vector<std::pair<std::string, std::string>> expand(const Template& path, Role role,
                                                            Layer layer);
    [[nodiscard]] bool is_trusted_link(std::string_view link) const;

    Host& host_;
    const Places& places_;
    std::set<std::string, std::less<>> distrusted_{places_.workspace};
};

} // namespace cordon
