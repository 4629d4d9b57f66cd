#pragma once

#include "host/host.hpp"

/// Git's config files, and the other files that their settings lead git to.
namespace cordon {

struct GitSetting {
    std::string key; ///< In lower case, but for a subsection.
    std::string value;
};

using GitSettings = std::vector<GitSetting>;

/// One file, without its includes. Throws if it cannot be parsed and may name something to run.
GitSettings read_git_file(const std::string& path);
/// Adds the settings of `path` and of its includes, whatever their conditions, to `settings`, and
/// the path of each of those files to `files`.
void read_git_settings(const Host& host, const std::string& path, Paths& files,
                       GitSettings& settings);

/// The files that git needs to read for `setting`, as written.
Paths files_read_for(const GitSetting& setting);
/// The programs, and the folders of hooks, that `setting` makes git run without being asked to. A
/// relative one starts at the top of the work tree.
Paths files_run_for(const GitSetting& setting);

/// The remote that a setting is about, or that it makes git use.
std::optional<std::string> remote_named_by(const GitSetting& setting);

} // namespace cordon
