#pragma once

#include "cordon/git_config.hpp"
#include "linux/warden/files/judge.hpp"

namespace cordon::sandbox {

/// What `allow git-config` opens in git's guarded files: changes to the granted keys, and making,
/// moving and removing a repository other than the workspace's own.
class GitRules {
public:
    GitRules(const Orders& orders, Judge& judge);

    [[nodiscard]] bool may_make_folder(const AbsolutePath& path) const;
    void note_made_folder(const AbsolutePath& path);
    /// libgit2, and so cargo, makes an empty config before it replaces it.
    [[nodiscard]] bool may_make_empty(const AbsolutePath& path) const;
    [[nodiscard]] bool may_remove(const AbsolutePath& path) const;
    /// Whether `path` may travel with `moved`, a folder above it.
    [[nodiscard]] bool may_carry(const AbsolutePath& path, const AbsolutePath& moved,
                                 bool is_folder) const;
    /// Git flips the config's execute bit to see whether the file system keeps it.
    [[nodiscard]] bool may_change_mode(const Place& place, mode_t mode) const;

    [[nodiscard]] bool is_guarded_config(const AbsolutePath& path) const;
    /// Replaces `config` by a private copy of `source`, if only granted keys differ.
    void replace_config(const Place& source, const Place& config);

private:
    [[nodiscard]] std::optional<AbsolutePath> nested_git_dir(const AbsolutePath& path) const;
    void require_granted_changes(const AbsolutePath& path,
                                 const std::vector<git_config::Entry>& before,
                                 const std::vector<git_config::Entry>& after);

    const Orders& orders_;
    Judge& judge_;
    bool is_enabled_;
    std::set<AbsolutePath> made_in_this_run_;
};

} // namespace cordon::sandbox
