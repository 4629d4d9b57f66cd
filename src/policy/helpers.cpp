#include "policy/helpers.hpp"

namespace cordon {

bool can_be_tampered_with(const EffectivePolicy& policy, const std::string& path) {
    const AbsolutePath& workspace = policy.places().workspace;
    const Resolution resolution = resolve_path(path);
    // Where the policy grants everything there is nothing left to protect.
    if (policy.evaluator().allows(Action::write, "/"))
        return is_within(resolution.path, workspace) && !workspace.is_root();
    const auto is_open = [&](const AbsolutePath& place) {
        return is_within(place, workspace) ||
               policy.evaluator().decide({Action::write, place}).outcome() != Effect::deny;
    };
    return std::ranges::any_of(resolution.spellings(), is_open) ||
           std::ranges::any_of(resolution.depends_on, is_open);
}

Paths safe_program_folders(const EffectivePolicy& policy) {
    Paths folders = os::split_path_list(policy.host().variable("PATH"));
    std::erase_if(folders, [&](const std::string& folder) {
        return !folder.starts_with('/') || can_be_tampered_with(policy, folder);
    });
    return folders;
}

std::optional<std::string> find_program(const EffectivePolicy& policy, const std::string& name) {
    Paths candidates = os::split_path_list(policy.host().variable("PATH"));
    candidates.insert(candidates.end(), {"/usr/bin", "/bin"});
    for (std::string& folder : candidates) folder = join_path(folder, name);
    if (os::from_native(name).contains('/'))
        candidates = {name.starts_with('~') ? policy.host().absolute(name) : os::from_native(name)};
    for (const std::string& path : candidates) {
        if (!path.starts_with('/') || !os::is_program(path) || can_be_tampered_with(policy, path))
            continue;
        try {
            if (policy.project().has_organisation()) os::require_administrator_only(path);
            return path;
        } catch (const Error&) { // NOLINT(*-empty-catch): it could ignore the organisation.
        }
    }
    return std::nullopt;
}

} // namespace cordon
