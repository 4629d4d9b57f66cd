#pragma once

#include "cordon/git_config.hpp"
#include "linux/warden/files/judge.hpp"

namespace cordon::sandbox {

/// A change to one of git's config files, and which parts of it need no grant. Those are judged by
/// their values: they name no program, and leave the host's own push and pull going where they did.
class SettingsChange {
public:
    using Values = std::vector<std::optional<std::string>>;
    using Entries = std::vector<git_config::Entry>;

    /// `is_new` if this run made the repository.
    SettingsChange(Judge& judge, AbsolutePath config, bool is_new, const Entries& before,
                   const Entries& after);

    [[nodiscard]] const std::set<std::string>& keys() const { return changed_keys_; }
    /// Refuses unless each key is granted or harmless.
    void require_allowed();

    // After that.

    /// The folders on this machine that a new repository would push to.
    [[nodiscard]] const Paths& local_remotes() const { return local_remotes_; }
    /// To add to the file. It marks the remotes that a command chose, so that no later one can make
    /// a branch follow them.
    [[nodiscard]] std::string marks() const;

private:
    using Settings = std::map<std::string, Values>;

    [[nodiscard]] bool is_harmless(const std::string& key);
    [[nodiscard]] bool is_initial_setting(const std::string& key);
    [[nodiscard]] bool is_harmless_remote(const std::string& name);
    [[nodiscard]] bool is_harmless_work_tree() const;
    [[nodiscard]] bool follows_unknown_remote(const std::string& key) const;

    Judge& judge_;
    AbsolutePath config_;
    bool is_new_;
    Settings before_;
    Settings after_;
    std::set<std::string> changed_keys_;
    Paths local_remotes_;
    std::set<std::string> unmarked_remotes_;
};

} // namespace cordon::sandbox
