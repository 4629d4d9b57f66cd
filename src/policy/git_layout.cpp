#include "policy/git_layout.hpp"

#include "cordon/error.hpp"
#include "cordon/path.hpp"
#include "os/files.hpp"

namespace cordon {
namespace {

using Entries = std::vector<git_config::Entry>;

std::string located(Host& host, std::string_view text, std::string_view base) {
    const std::string path = os::from_native(trim(text));
    return path.starts_with('/') || path.starts_with("~/") ? host.absolute(path)
                                                           : join_path(base, path);
}

Entries read_config(const std::string& path) {
    const std::string text = os::read_or_empty(path);
    if (auto entries = git_config::parse(text)) return std::move(*entries);
    const std::string lowered = lowercase(text);
    if (lowered.find("hookspath") == std::string::npos &&
        lowered.find("[include") == std::string::npos)
        return {};
    throw Error("cannot parse " + ticked(path) + ", so the hooks that it names cannot be guarded",
                "check it with `git config --list`");
}

/// Reads `path` and its includes, whatever their conditions, and adds their paths to `files`.
void read_with_includes(Host& host, const std::string& path, Paths& files, Entries& entries) {
    constexpr std::size_t most_files = 64;
    if (files.size() >= most_files || std::ranges::count(files, path) > 0) return;
    files.push_back(path);
    for (git_config::Entry& entry : read_config(path)) {
        if (!entry.value || entry.value->empty()) continue;
        if (entry.key == "include.path" ||
            (entry.key.starts_with("includeif.") && entry.key.ends_with(".path"))) {
            read_with_includes(host, located(host, *entry.value, parent_of(path)), files, entries);
        }
        entries.push_back(std::move(entry));
    }
}

/// A `.git` file can name any folder, so the folder must name the work tree in turn.
Paths dirs_behind_pointer(Host& host, const std::string& tree) {
    const std::string pointer = join_path(tree, ".git");
    const std::string text =
        os::kind_of(pointer) == os::Kind::file ? os::read_or_empty(pointer) : "";
    if (!text.starts_with("gitdir:")) return {};
    const std::string own = host.resolve(located(host, text.substr(7), tree));
    if (is_within(own, tree)) return {own};
    if (host.holds_home(own) || !host.exists(join_path(own, "HEAD"))) return {};

    const std::string common(parent_of(parent_of(own)));
    const std::string back = os::read_or_empty(join_path(own, "gitdir"));
    if (!back.empty() && host.resolve(located(host, back, own)) == pointer &&
        last_name_of(parent_of(own)) == "worktrees" && host.exists(join_path(common, "objects")) &&
        host.exists(join_path(common, "HEAD"))) {
        return {common, own};
    }
    for (const git_config::Entry& entry : read_config(join_path(own, "config"))) {
        if (entry.key == "core.worktree" &&
            host.resolve(located(host, entry.value.value_or(""), own)) == tree)
            return {own};
    }
    return {};
}

void add_hooks(const std::string& folder, Paths& hooks) {
    if (os::kind_of(folder) == os::Kind::missing) return;
    for (const std::string& name : os::names_in(folder)) {
        if (!name.ends_with(".sample") && os::kind_of(join_path(folder, name)) == os::Kind::link)
            hooks.push_back(join_path(folder, name));
    }
}

Entries read_user_config(Host& host, GitLayout& layout) {
    const std::string folder = join_path(parent_of(host.config_dir), "git");
    Entries entries;
    for (const std::string& path :
         {join_path(host.home, ".gitconfig"), join_path(folder, "config"),
          host.variable("GIT_CONFIG_GLOBAL"), host.variable("GIT_CONFIG_SYSTEM")}) {
        if (!path.empty() && path != "/dev/null")
            read_with_includes(host, host.absolute(path), layout.user_configs, entries);
    }
    layout.user_files = {join_path(folder, "ignore"), join_path(folder, "attributes")};
    for (const git_config::Entry& entry : entries) {
        constexpr auto file_keys = std::to_array<std::string_view>(
            {"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template",
             "init.templatedir", "http.sslcainfo", "http.sslcapath", "gpg.ssh.allowedsignersfile"});
        const std::string path = os::from_native(entry.value.value_or(""));
        if (std::ranges::count(file_keys, entry.key) > 0 &&
            (path.starts_with('/') || path.starts_with("~/"))) {
            layout.user_files.push_back(host.absolute(path));
        }
    }
    return entries;
}

} // namespace

std::optional<std::string> find_work_tree(Host& host, std::string start) {
    for (; !host.holds_home(start); start = parent_of(start)) {
        const std::string entry = join_path(start, ".git");
        if (os::kind_of(entry) != os::Kind::missing && !os::may_be_planted(entry)) return start;
    }
    return std::nullopt;
}

GitLayout read_git_layout(Host& host, const std::string& workspace) {
    GitLayout layout;
    Entries entries = read_user_config(host, layout);
    const auto tree = os::kind_of(join_path(workspace, ".git")) != os::Kind::missing
                          ? workspace
                          : find_work_tree(host, workspace);
    if (tree) {
        const std::string entry = join_path(*tree, ".git");
        layout.git_dirs = os::kind_of(entry) == os::Kind::folder ? Paths{entry}
                                                                 : dirs_behind_pointer(host, *tree);
        if (!layout.git_dirs.empty()) layout.work_tree = *tree;
    }
    Paths configs;
    for (const std::string& git_dir : layout.git_dirs) {
        for (const char* name : {"config", "config.worktree"})
            read_with_includes(host, join_path(git_dir, name), configs, entries);
        add_hooks(join_path(git_dir, "hooks"), layout.hooks_and_includes);
    }
    std::ranges::copy_if(configs, std::back_inserter(layout.hooks_and_includes),
                         [&](const std::string& path) {
                             return std::ranges::count(layout.git_dirs, parent_of(path)) == 0 ||
                                    !last_name_of(path).starts_with("config");
                         });
    for (const git_config::Entry& entry : entries) {
        const std::string value = entry.value.value_or("");
        if (entry.key == "core.hookspath" ||
            (entry.key == "core.fsmonitor" && value.find('/') != std::string::npos)) {
            const std::string path = located(host, value, tree.value_or(workspace));
            layout.hooks_and_includes.push_back(path);
            add_hooks(path, layout.hooks_and_includes);
        } else if (entry.key.starts_with("remote.") && entry.key.ends_with("url")) {
            layout.remote_urls.push_back(value);
        }
    }
    return layout;
}

} // namespace cordon
