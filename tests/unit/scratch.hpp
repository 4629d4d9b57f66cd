#pragma once

#include "os/files.hpp"
#include "policy/effective_policy.hpp"

#include <filesystem>

namespace cordon::test {

/// A home folder, a workspace in it and a folder outside both, on the real disk.
class Scratch {
public:
    Scratch() {
        for (const AbsolutePath& path : {work, out}) os::make_folders(path);
        host.environment = {{"HOME", home}, {"PATH", "/usr/bin:/bin"}};
        host.working_dir = work;
        host.home_as_named = host.home = home;
        host.config_dir = home / ".config/cordon";
        host.state_dir = home / ".local/state/cordon";
        host.cache_root = home / ".cache/cordon";
        host.usual_runtime_dir = host.runtime_dir = root / "run";
    }

    /// A relative `path` starts at the workspace.
    void write(const std::string& path, std::string_view text = "") const {
        const std::string whole = normal_path(path, work);
        os::make_folders(std::string(parent_of(whole)));
        os::remove_tree(whole);
        os::create_file(whole, text);
    }
    void link(const std::string& path, const std::string& text) const {
        std::filesystem::create_symlink(text, normal_path(path, work));
    }

    /// The project's own policy, or else the default, with `rules` added as `--rule` adds them.
    [[nodiscard]] EffectivePolicy policy(std::vector<std::string> rules = {}) const {
        PolicyOptions options;
        options.rules = std::move(rules);
        return PolicyReader(find_project(std::move(options), host)).read();
    }

    // Not in /tmp, which a sandbox replaces with its own.
    const os::ScratchFolder folder{"/var/tmp/cordon-unit-" + os::random_text(10)};
    const AbsolutePath root{std::filesystem::canonical(folder.path).string()};
    const AbsolutePath home = root / "home";
    const AbsolutePath work = home / "work";
    const AbsolutePath out = root / "out";
    Host host;
};

inline bool can(const EffectivePolicy& policy, Action action, const std::string& path) {
    return policy.evaluator().allows(action, path);
}

} // namespace cordon::test
