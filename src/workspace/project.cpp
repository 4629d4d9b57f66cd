#include "workspace/project.hpp"

#include "host/resolution.hpp"

namespace cordon {
namespace {

Paths find_organisation_files() {
    const std::string folder = os::organisation_folder();
    Paths files;
    if (os::kind_of(folder) == os::Kind::missing) return files;
    // A folder that others could empty protects nothing.
    os::require_administrator_only(folder);
    if (std::ranges::contains(os::names_in(folder), "managed.cordon"))
        files.push_back(join_path(folder, "managed.cordon"));
    const std::string more = join_path(folder, "managed.d");
    if (os::kind_of(more) != os::Kind::missing) os::require_administrator_only(more);
    for (const std::string& name : os::names_in(more)) {
        if (name.ends_with(".cordon")) files.push_back(join_path(more, name));
    }
    return files;
}

/// The nearest policy at or above the folder that the options start from.
std::optional<AbsolutePath> find_policy_file(const PolicyOptions& options, const Host& host) {
    // A named workspace has its own policy if the current folder is not in it, and in a session,
    // where a `cd` must not swap the policy for one that a subfolder brought along.
    const AbsolutePath named =
        options.workspace.empty() ? AbsolutePath() : real_path(host.absolute(options.workspace));
    const bool is_pinned = !options.workspace.empty() && !options.session.empty();
    const bool starts_here = is_within(host.working_dir, named) && !is_pinned;
    for (AbsolutePath at = starts_here ? host.working_dir : named;; at = at.parent()) {
        const AbsolutePath candidate = at / policy_file_name;
        if (os::kind_of(candidate) != os::Kind::missing && at != real_path(host.config_dir)) {
            if (os::may_be_planted(candidate))
                throw Error(ticked(candidate) + " belongs to another user",
                            "name a policy with `--policy`");
            return candidate;
        }
        if (at.is_root()) return std::nullopt;
    }
}

AbsolutePath choose_workspace(const PolicyOptions& options, const Host& host,
                              const std::optional<AbsolutePath>& found_policy) {
    if (!options.workspace.empty()) {
        AbsolutePath named = real_path(host.absolute(options.workspace));
        if (os::kind_of(named) != os::Kind::folder)
            throw Error("the workspace " + ticked(options.workspace) + " is not a folder");
        return named;
    }
    if (found_policy && !host.holds_home(found_policy->parent())) return found_policy->parent();
    if (auto tree = find_work_tree(host, host.working_dir)) return *tree;
    if (!host.holds_home(host.working_dir) || options.any_workspace) return host.working_dir;
    throw Error(ticked(host.working_dir) +
                    " holds your whole home folder, so it is not taken as the workspace",
                "go to a project's folder, or name this one with `--workspace .`");
}

} // namespace

AbsolutePath find_workspace(const PolicyOptions& options, const Host& host) {
    const bool needs_policy = options.policy.empty() && options.workspace.empty();
    return choose_workspace(options, host,
                            needs_policy ? find_policy_file(options, host) : std::nullopt);
}

Project find_project(PolicyOptions options, Host host) {
    Settings settings = host.is_inside_cordon ? Settings() : load_settings(host);
    Paths organisation_files = host.is_inside_cordon ? Paths() : find_organisation_files();
    const auto found = options.policy.empty() ? find_policy_file(options, host) : std::nullopt;
    std::string policy_file = found ? found->text() : "";
    if (!options.policy.empty()) policy_file = host.absolute(options.policy);

    const AbsolutePath workspace = choose_workspace(options, host, found);
    Places places = locate_places(host, settings, workspace, options.session);
    places.is_workspace_fixed =
        !options.workspace.empty() || (found && found->parent() == workspace);
    if (!options.workspace.empty()) places.routes.push_back(host.absolute(options.workspace));
    return {std::move(options),     std::move(host),
            std::move(settings),    std::move(organisation_files),
            std::move(policy_file), found.has_value(),
            std::move(places)};
}

} // namespace cordon
