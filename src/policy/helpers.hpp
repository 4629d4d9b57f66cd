#pragma once

#include "policy/effective_policy.hpp"

/// Finds the programs that Cordon runs on the host, where the command cannot have planted them.
namespace cordon {

/// Whether the command could change `path`, or a link on the way to it.
bool can_be_tampered_with(const EffectivePolicy& policy, const std::string& path);
/// The folders on PATH that hold nothing of the command's making.
Paths safe_program_folders(const EffectivePolicy& policy);
std::optional<std::string> find_program(const EffectivePolicy& policy, const std::string& name);

} // namespace cordon
