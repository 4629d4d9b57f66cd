#pragma once

#include "cordon/path.hpp"
#include "os/system.hpp"

namespace cordon {

/// Paths as somebody wrote them: they may hold links, dots and doubled slashes.
using Paths = std::vector<std::string>;

/// The caller's variables and folders.
struct Host {
    /// As they are for this process.
    static Host current();
    /// As they are for another of this user's processes.
    static Host of(os::Environment environment, const std::string& working_dir);

    /// Empty if unset.
    [[nodiscard]] std::string variable(std::string_view name) const;
    [[nodiscard]] std::string first_set(std::initializer_list<std::string_view> names,
                                        const std::string& otherwise = {}) const;
    /// `text` as a user typed it, made absolute. Links and dots are left in.
    [[nodiscard]] std::string absolute(std::string_view text) const {
        return absolute(text, working_dir);
    }
    [[nodiscard]] std::string absolute(std::string_view text, std::string_view base) const;
    /// Whether `path` is the home folder or above it.
    [[nodiscard]] bool holds_home(std::string_view path) const { return is_within(home, path); }

    os::Environment environment;
    AbsolutePath working_dir;
    std::string home_as_named; ///< Before its links were resolved.
    AbsolutePath home;
    AbsolutePath config_dir; ///< The user's policy and settings.
    AbsolutePath state_dir;  ///< Trust records, and the copy of a policy from a server.
    AbsolutePath cache_root;
    AbsolutePath usual_runtime_dir;
    /// The usual one, or that name with `-1`, `-2`... if another user has taken it.
    AbsolutePath runtime_dir;
    /// The user's and the organisation's settings and rules are then the outer Cordon's business.
    bool is_inside_cordon = false;
};

/// Where the first-party plugins are installed.
AbsolutePath installed_plugin_folder();

} // namespace cordon
