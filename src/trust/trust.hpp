#pragma once

#include "cordon/change.hpp"
#include "policy/effective_policy.hpp"

/// A policy that was found, not named, may narrow freely; what it widens needs consent once.
namespace cordon {

/// What the project's policy grants beyond both the default and what was last trusted.
std::vector<Change> untrusted_grants(const EffectivePolicy& policy);
/// Throws, listing them, if there are any.
void require_trust(const EffectivePolicy& policy);

/// The options without the flags that could hide a grant from the person who is to consent to it.
PolicyOptions for_consent(PolicyOptions options);
/// All that recording trust would newly permit. `policy` must have been read with such options.
std::vector<Change> grants_needing_consent(const EffectivePolicy& policy);

/// Appends `statement` to the project's policy, which is created if need be, and trusts the result.
/// Nothing changes if that would be invalid, or would trust something else along with it.
std::string add_trusted_statement(const PolicyOptions& options, const std::string& statement,
                                  Host host = Host::current());
/// The same, for an answer of "always" during a run in `project`. Returns a line that says so.
std::string keep_grant(const Project& project, const std::string& statement);

} // namespace cordon
