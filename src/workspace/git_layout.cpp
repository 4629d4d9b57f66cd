#include "workspace/git_layout.hpp"

#include "host/resolution.hpp"
#include "workspace/git_settings.hpp"

#include <set>

namespace cordon {
namespace {

class LayoutReader {
public:
    explicit LayoutReader(const Host& host) : host_(host), users_settings_(read_user_settings()) {}

    GitLayout read(const AbsolutePath& workspace) {
        const auto tree = os::kind_of(workspace / ".git") != os::Kind::missing
                              ? workspace
                              : find_work_tree(host_, workspace);
        if (tree) {
            layout_.named_git_dirs = git_dirs_named_in(*tree);
            if (!layout_.named_git_dirs.empty() && points_back(layout_.named_git_dirs, *tree)) {
                layout_.git_dirs = layout_.named_git_dirs;
                layout_.work_tree = tree;
            }
        }
        const GitSettings settings =
            read_repository(layout_.named_git_dirs, users_settings_, tree.value_or(workspace));
        for (const GitSetting& setting : settings) {
            if (setting.key.starts_with("remote.") && setting.key.ends_with("url"))
                layout_.remote_urls.push_back(setting.value);
        }
        for (const AbsolutePath& git_dir : layout_.named_git_dirs) {
            read_submodules(git_dir, settings);
            read_worktrees(git_dir, settings, workspace);
        }
        // A command may have planted the nearest `.git`, and the outer repository's hooks may lie
        // here.
        for (auto outer = tree; outer && (outer = find_work_tree(host_, outer->parent()));)
            read_repository(git_dirs_named_in(*outer), users_settings_, *outer);
        return std::move(layout_);
    }

    AbsolutePaths read_other(const AbsolutePath& folder) {
        const bool is_bare = os::kind_of(folder / ".git") == os::Kind::missing;
        const AbsolutePaths git_dirs = is_bare ? AbsolutePaths{folder} : git_dirs_named_in(folder);
        const GitSettings settings = read_repository(git_dirs, users_settings_, folder);
        if (is_bare) {
            for (const char* name : {"config", "config.worktree", "commondir", "hooks"})
                guard(folder / name);
        } else if (has_hooks(git_dirs, settings)) {
            // The hooks that these managers install take their commands from the work tree.
            for (const char* name :
                 {".husky", ".pre-commit-config.yaml", "prek.toml", "lefthook.yml", "lefthook.yaml",
                  "lefthook-local.yml", "lefthook-local.yaml"})
                guard(folder / name);
        }
        AbsolutePaths paths;
        for (const std::string& path : layout_.hooks_and_includes)
            std::ranges::move(resolver_.resolve(path).spellings(), std::back_inserter(paths));
        return paths;
    }

private:
    [[nodiscard]] bool has_hooks(const AbsolutePaths& git_dirs, const GitSettings& settings) const {
        const auto is_hook = [](const std::string& name) { return !name.ends_with(".sample"); };
        const auto hooks_in = [](const GitSettings& some) {
            return std::ranges::count_if(some, [](const GitSetting& setting) {
                return setting.key == "core.hookspath" || setting.key.starts_with("hook.");
            });
        };
        return hooks_in(settings) > hooks_in(users_settings_) ||
               (!git_dirs.empty() &&
                std::ranges::any_of(os::names_in(git_dirs[0] / "hooks"), is_hook));
    }

    /// Resolves a path that one of git's files gives.
    AbsolutePath follow(std::string_view text, const AbsolutePath& base) {
        return resolver_.resolve(layout_.routes.emplace_back(host_.absolute(trim(text), base)))
            .path;
    }

    [[nodiscard]] bool exists(const AbsolutePath& path) const {
        return resolver_.resolve(path).exists;
    }

    GitSettings read_user_settings() {
        const AbsolutePath folder = host_.config_dir.parent() / "git";
        GitSettings settings;
        for (const std::string& path :
             Paths{"/etc/gitconfig", host_.home / ".gitconfig", folder / "config",
                   host_.variable("GIT_CONFIG_GLOBAL"), host_.variable("GIT_CONFIG_SYSTEM")}) {
            if (!path.empty() && path != "/dev/null")
                read_git_settings(host_, host_.absolute(path), layout_.user_configs, settings);
        }
        layout_.user_files = {folder / "ignore", folder / "attributes"};
        for (const GitSetting& setting : settings) {
            if (auto remote = remote_named_by(setting)) layout_.users_remotes.push_back(*remote);
            for (const std::string& path : files_read_for(setting)) {
                if (path.starts_with('/') || path.starts_with("~/"))
                    layout_.user_files.push_back(host_.absolute(path));
            }
        }
        return settings;
    }

    /// The folder that `.git` is or names, after the common one if it is a linked worktree's.
    AbsolutePaths git_dirs_named_in(const AbsolutePath& tree) {
        const AbsolutePath pointer = tree / ".git";
        const os::Kind kind = os::kind_of(pointer);
        if (kind == os::Kind::folder) return {pointer};
        const std::string text = kind == os::Kind::file ? os::read_or_empty(pointer) : "";
        if (!text.starts_with("gitdir:")) return {};
        const AbsolutePath own = follow(text.substr(7), tree);
        if (host_.holds_home(own)) return {};
        if (own.parent().name() != "worktrees" || !exists(own / "commondir")) return {own};
        return {own.parent().parent(), own};
    }

    /// The work tree that a linked worktree's or a submodule's git directory names.
    std::optional<AbsolutePath> tree_named_by(const AbsolutePath& git_dir) {
        const AbsolutePath file = git_dir / "gitdir";
        if (const std::string back = exists(file) ? os::read_or_empty(file) : ""; !back.empty())
            return follow(back, git_dir).parent();
        for (const GitSetting& setting : read_git_file(git_dir / "config")) {
            if (setting.key == "core.worktree") return follow(setting.value, git_dir);
        }
        return std::nullopt;
    }

    /// A `.git` file can name any folder, so the folder must name the work tree in turn.
    bool points_back(const AbsolutePaths& git_dirs, const AbsolutePath& tree) {
        if (is_within(git_dirs.front(), tree)) return true;
        const auto has_head = [&](const AbsolutePath& git_dir) { return exists(git_dir / "HEAD"); };
        return exists(git_dirs.front() / "objects") && std::ranges::all_of(git_dirs, has_head) &&
               tree_named_by(git_dirs.back()) == tree;
    }

    void guard(const std::string& path) {
        if (!std::ranges::contains(layout_.hooks_and_includes, path))
            layout_.hooks_and_includes.push_back(path);
    }

    /// A hook is often a link to a script in the work tree.
    void guard_links_in(const std::string& folder) {
        if (os::kind_of(folder) == os::Kind::missing) return;
        for (const std::string& name : os::names_in(folder)) {
            const std::string hook = join_path(folder, name);
            if (!name.ends_with(".sample") && os::kind_of(hook) == os::Kind::link) guard(hook);
        }
    }

    /// Guards what git would run or include for `tree`. Returns `settings` and the repository's.
    GitSettings read_repository(const AbsolutePaths& git_dirs, GitSettings settings,
                                const AbsolutePath& tree) {
        Paths configs;
        for (const AbsolutePath& git_dir : git_dirs) {
            for (const char* name : {"config", "config.worktree"})
                read_git_settings(host_, git_dir / name, configs, settings);
            guard_links_in(git_dir / "hooks");
        }
        for (const std::string& path : configs) {
            const std::string_view name = last_name_of(path);
            const bool is_own = std::count(git_dirs.begin(), git_dirs.end(), parent_of(path)) > 0 &&
                                (name == "config" || name == "config.worktree");
            if (!is_own) guard(path);
        }
        for (const GitSetting& setting : settings) {
            for (const std::string& written : files_run_for(setting)) {
                const std::string path = host_.absolute(written, tree);
                guard(path);
                guard_links_in(path);
            }
        }
        return settings;
    }

    /// They are found by the config, which the command cannot change, and not by listing `modules`.
    void read_submodules(const AbsolutePath& git_dir, const GitSettings& own) {
        constexpr std::string_view section = "submodule.";
        std::set<std::string> names;
        for (const GitSetting& setting : own) {
            const std::size_t end = setting.key.rfind('.');
            if (setting.key.starts_with(section) && end > section.size())
                names.insert(setting.key.substr(section.size(), end - section.size()));
        }
        for (const std::string& name : names) {
            const AbsolutePath folder = follow("modules/" + name, git_dir);
            if (!is_within(folder, git_dir / "modules")) continue;
            if (const auto tree = tree_named_by(folder))
                read_submodules(folder, read_repository({folder}, users_settings_, *tree));
        }
    }

    void read_worktrees(const AbsolutePath& common, GitSettings shared,
                        const AbsolutePath& workspace) {
        const AbsolutePath folder = common / "worktrees";
        if (os::kind_of(folder) != os::Kind::folder) return;
        std::erase_if(shared, [](const GitSetting& s) { return files_run_for(s).empty(); });
        for (const std::string& name : os::names_in(folder)) {
            const auto tree = tree_named_by(folder / name);
            if (tree && *tree != workspace && is_within(*tree, workspace))
                read_repository({folder / name}, shared, *tree);
        }
    }

    const Host& host_;
    PathResolver resolver_;
    GitLayout layout_;
    GitSettings users_settings_;
};

} // namespace

std::optional<AbsolutePath> find_work_tree(const Host& host, AbsolutePath start) {
    for (; !host.holds_home(start); start = start.parent()) {
        const AbsolutePath entry = start / ".git";
        if (os::kind_of(entry) != os::Kind::missing && !os::may_be_planted(entry)) return start;
    }
    return std::nullopt;
}

GitLayout read_git_layout(const Host& host, const AbsolutePath& workspace) {
    return LayoutReader(host).read(workspace);
}

AbsolutePaths guarded_in_repository(const Host& host, const AbsolutePath& folder) {
    return LayoutReader(host).read_other(folder);
}

} // namespace cordon
