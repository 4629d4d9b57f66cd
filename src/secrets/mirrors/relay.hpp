#pragma once

#include "review/explanation.hpp"
#include "secrets/mirrors/mirrors.hpp"

#include <toml++/toml.h>

namespace cordon::mirrors {

/// Given in place of an address that cannot be passed on, so that an install fails and does not
/// turn to the public registry.
inline const std::string nowhere = "http://" + std::string(unreadable_mirror_host) + "/";

/// Carries settings from the user's side to the command's. A tool's file is never copied: a new one
/// is made from the few settings that say where packages come from.
struct Relay {
    /// Empty unless the file is there, and is out of the command's sight without being denied.
    [[nodiscard]] std::string hidden_text(const std::string& path) const;
    /// Unset if `hidden_text` is empty or is not TOML, which the tool would refuse too.
    [[nodiscard]] std::optional<toml::table> hidden_toml(const std::string& path) const;
    /// Whether the command has no such variable yet, and the policy does not deny it.
    [[nodiscard]] bool may_set(const std::string& name) const;

    /// `address` with no login or query. It is noted as a host of `registry`.
    std::string clean(const std::string& registry, std::string_view address);
    /// The same for each item of a list, which may also hold local folders and Go's two keywords.
    std::string clean_list(const std::string& registry, std::string_view list,
                           std::string_view separators);
    /// Passes on each of the user's variables, or else its value in `from_files`.
    void pass_addresses(const std::string& registry, std::string_view separators,
                        std::initializer_list<const char*> names,
                        const os::Environment& from_files = {});
    void pass_as_they_are(std::initializer_list<const char*> names,
                          const os::Environment& from_files = {});

    const EffectivePolicy& policy;
    const Host& host;
    const std::vector<std::string>& command;
    os::Environment& variables;
    GivenFiles& files;
    Mirrors result;
};

void relay_npm_and_yarn(Relay& relay);
void relay_pip_and_uv(Relay& relay);
void relay_maven(Relay& relay);
void relay_gradle(Relay& relay);
void relay_cargo(Relay& relay);
void relay_go(Relay& relay);

} // namespace cordon::mirrors
