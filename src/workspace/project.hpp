#pragma once

#include "host/settings.hpp"
#include "workspace/places.hpp"

namespace cordon {

inline constexpr std::string_view policy_file_name = "policy.cordon";

/// The flags of every command that reads a policy.
struct PolicyOptions {
    std::string policy;
    std::string workspace;
    std::vector<std::string> rules;
    bool read_only = false;
    bool bypass = false;
    std::string session;
    /// Only a command that runs nothing may fall back on the home folder as the workspace.
    bool any_workspace = false;
};

/// All that is known before any policy is read: who calls, from where, and which files will apply.
struct Project {
    PolicyOptions options;
    Host host;
    Settings settings;
    Paths organisation_files;
    std::string policy_file;      ///< Empty if there is none.
    bool is_policy_found = false; ///< Found, and not named, so it needs trust.
    Places places;

    [[nodiscard]] bool has_organisation() const {
        return !organisation_files.empty() || settings.policy_server;
    }
};

/// Only the workspace, which is quicker.
AbsolutePath find_workspace(const PolicyOptions& options, const Host& host);

Project find_project(PolicyOptions options, Host host = Host::current());

} // namespace cordon
