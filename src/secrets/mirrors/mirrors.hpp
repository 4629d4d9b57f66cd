#pragma once

#include "policy/effective_policy.hpp"
#include "secrets/given_files.hpp"

namespace cordon {

/// The registries that the user has chosen for package managers, without their logins. Those
/// settings are hidden from the command, which would otherwise fetch a stranger's package of the
/// same name from the public registry.
struct Mirrors {
    /// Adds what tells each tool of its registry to `files` and to the command's `variables`.
    /// Nothing is taken from what the policy denies.
    static Mirrors pass_on(const EffectivePolicy& policy, const std::vector<std::string>& command,
                           os::Environment& variables, GivenFiles& files);

    /// Some tools read settings only from their own home, which is in $CACHE.
    void update_cache(const AbsolutePath& cache) const;

    /// By path within $CACHE. No text means that an earlier run's file has to go.
    std::map<std::string, std::optional<std::string>> cache_files;
    /// As targets of `connect`, under the name of the module in registries/ that they stand in for.
    std::map<std::string, std::set<std::string>> hosts;
};

} // namespace cordon
