#pragma once

#include "cordon/bound.hpp"
#include "cordon/template.hpp"
#include "host/resolution.hpp"
#include "workspace/places.hpp"

#include <set>
#include <span>

namespace cordon {

/// Where written paths led, by their text up to the first wildcard.
using LinkRecord = std::map<std::string, Paths>;

/// What one written path stands for on this host.
struct BoundPath {
    std::vector<Target> targets; ///< Each spelling of each expansion.
    AbsolutePaths depends_on;    ///< As in Resolution.
    LinkRecord links;            ///< Filled in only for a project's grant, which trust remembers.
    bool met_unset_variable = false;
};

/// Turns the paths that a policy writes into the paths of this host. What one call returns does not
/// depend on the calls before it.
class PathBinder {
public:
    /// What a target does to access, which settles how far it is taken on trust.
    enum class Role { widens, narrows };

    /// Links beneath the workspace and `writable` may be a command's work, and are not followed to
    /// grant anything. A project's grant that is in `pinned` leads where that says.
    PathBinder(const Host& host, const Places& places, const std::vector<Template>& writable,
               LinkRecord pinned = {});

    /// Throws Error for a variable that cannot be used.
    [[nodiscard]] BoundPath bind(const Template& path, Role role, Layer layer) const;
    /// The same, with each expansion apart.
    [[nodiscard]] std::vector<BoundPath> bind_each(const Template& path, Role role,
                                                   Layer layer) const;
    /// A value for `set`, or the target of an `expect`.
    [[nodiscard]] std::string expand_text(const Template& text, Layer layer) const;
    [[nodiscard]] const PathResolver& resolver() const { return resolver_; }

private:
    struct Expansion {
        std::string root; ///< Text, which may hold `..`.
        std::string tail; ///< A pattern.
    };

    [[nodiscard]] std::optional<Paths> values_of(const std::string& variable, Role role,
                                                 Layer layer) const;
    /// Unset if the path has a variable that is not set.
    [[nodiscard]] std::optional<std::vector<Expansion>> expand(const Template& path, Role role,
                                                               Layer layer) const;
    [[nodiscard]] BoundPath bind_all(const Template& path, std::span<const Expansion> expansions,
                                     Role role, Layer layer) const;
    [[nodiscard]] Paths unwritten_tool_caches() const;
    [[nodiscard]] bool is_trusted_link(std::string_view link) const;

    const Host& host_;
    const Places& places_;
    LinkRecord pinned_;
    PathResolver resolver_;
    std::set<std::string, std::less<>> distrusted_;
    Paths tool_caches_;
};

} // namespace cordon
