#pragma once

#include "linux/warden/git/harmless_settings.hpp"

#include <functional>

namespace cordon::sandbox {

/// What `allow git-config` opens in git's guarded files: changes to the granted keys, and making,
/// moving and removing a repository other than the workspace's own.
class GitRules {
public:
    static constexpr std::size_t largest_config = 4 << 20;

    /// The git folders that this run has made.
    using NewRepositories = Locked<std::set<AbsolutePath>>;

    GitRules(const Orders& orders, Judge& judge, NewRepositories& made_in_this_run);

    [[nodiscard]] bool may_make_folder(const AbsolutePath& path) const;
    /// Call once a `.git` has been made in `top`. Refuses if the user's own settings would make git
    /// run something that is there already.
    void admit_work_tree(const AbsolutePath& top);
    /// Call before the folder at `on_disk` becomes a bare repository at `path`. Refuses unless it
    /// holds no more than `git init` would have put there. Returns the folders that it would push
    /// to.
    Paths admit_bare_repository(const AbsolutePath& on_disk, const AbsolutePath& path);
    /// Refuses unless `text` holds only what a new repository's config may. Returns the same.
    Paths admit_new_config(const AbsolutePath& path, const std::string& text);
    /// libgit2, and so cargo, makes an empty config before it replaces it.
    [[nodiscard]] bool may_make_empty(const AbsolutePath& path) const;
    [[nodiscard]] bool may_remove(const AbsolutePath& path) const;
    /// Whether `path` may travel with `moved`, a folder above it.
    [[nodiscard]] bool may_carry(const AbsolutePath& path, const AbsolutePath& moved,
                                 bool is_folder) const;
    /// Whether only its repository closes `path`, and all of that travels with `moved`.
    [[nodiscard]] bool moves_with_repository(const AbsolutePath& path,
                                             const AbsolutePath& moved) const;
    /// Git flips the config's execute bit to see whether the file system keeps it.
    [[nodiscard]] bool may_change_mode(const Place& place, mode_t mode) const;

    [[nodiscard]] bool is_guarded_config(const AbsolutePath& path) const;
    [[nodiscard]] bool is_bare_config(const AbsolutePath& path) const;
    /// Refuses unless each key in `config` may be unset.
    void require_harmless_removal(const Place& config);
    /// Before `source` is moved onto `config`: refuses unless only granted keys differ, and makes
    /// it a private copy. `admit_remote` is given each folder on this machine that a new repository
    /// would push to.
    void prepare_new_config(const Place& source, const Place& config,
                            const std::function<void(const std::string& folder)>& admit_remote);

private:
    [[nodiscard]] std::optional<AbsolutePath> nested_git_dir(const AbsolutePath& path) const;
    /// The repository that alone keeps `path` from being written.
    [[nodiscard]] std::optional<AbsolutePath> closing_repository(const AbsolutePath& path) const;
    void require_no_hooks(const AbsolutePath& on_disk, const AbsolutePath& path,
                          const AbsolutePath& guarded);
    SettingsChange require_allowed_change(const AbsolutePath& path, bool is_new,
                                          const std::vector<git_config::Entry>& before,
                                          const std::vector<git_config::Entry>& after);

    const Orders& orders_;
    Judge& judge_;
    bool is_enabled_;
    NewRepositories& made_in_this_run_;
};

} // namespace cordon::sandbox
