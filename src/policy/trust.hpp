#pragma once

#include "cordon/diff.hpp"
#include "policy/context.hpp"

/// A policy that was found, not named, may narrow freely; what it widens needs consent once.
namespace cordon {

/// What the project's policy grants beyond both the default and what was last trusted.
std::vector<Change> untrusted_grants(Context& context);
/// Throws, listing them, if there are any.
void require_trust(Context& context);

/// The options without the flags that could hide a grant from the person who is to consent to it.
PolicyOptions for_consent(PolicyOptions options);
/// All that recording trust would newly permit. `context` must have such options.
std::vector<Change> grants_needing_consent(Context& context);

/// Records consent to the project's policy as `layers` has it.
void record_trust(Context& context, const Context::Layers& layers);
/// Returns whether there was a record.
bool revoke_trust(const Context& context);

/// Appends `statement` to the project's policy, which is created if need be, and trusts the result.
/// Nothing changes if that would be invalid, or would trust something else along with it.
std::string add_trusted_statement(const PolicyOptions& options, const std::string& statement);

} // namespace cordon
