#pragma once

#include "policy/effective_policy.hpp"

/// What is stored when a person consents to a project's policy.
namespace cordon {

/// The project's files as they were trusted, and where its grants led. Keeping the text, and not
/// the bound rules, lets a record outlast a change of PATH or of Cordon's own modules.
struct TrustRecord {
    std::string policy;
    Overlay files;
    LinkRecord links;

    static TrustRecord of(const EffectivePolicy& policy);
    bool operator==(const TrustRecord&) const = default;
};

/// Throws if the record is damaged, or from a newer Cordon.
std::optional<TrustRecord> read_trust_record(const Project& project);
/// Records consent to the project's layer of `policy`.
void record_trust(const EffectivePolicy& policy);
/// Returns whether there was a record.
bool revoke_trust(const Project& project);

} // namespace cordon
