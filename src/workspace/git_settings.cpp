#include "workspace/git_settings.hpp"

#include "cordon/git_config.hpp"
#include "os/files.hpp"
#include "workspace/shell_line.hpp"

namespace cordon {
namespace {

/// The settings whose value git hands to a shell in the course of ordinary commands. `*` is any
/// subsection. An alias is not here, since it runs only when it is asked for by name.
constexpr auto command_keys = std::to_array<std::string_view>({"hook.*.command",
                                                               "core.fsmonitor",
                                                               "core.editor",
                                                               "core.pager",
                                                               "core.askpass",
                                                               "core.sshcommand",
                                                               "core.gitproxy",
                                                               "core.alternaterefscommand",
                                                               "sequence.editor",
                                                               "pager.*",
                                                               "interactive.difffilter",
                                                               "filter.*.clean",
                                                               "filter.*.smudge",
                                                               "filter.*.process",
                                                               "diff.external",
                                                               "diff.*.command",
                                                               "diff.*.textconv",
                                                               "merge.*.driver",
                                                               "difftool.*.cmd",
                                                               "mergetool.*.cmd",
                                                               "credential.helper",
                                                               "credential.*.helper",
                                                               "gpg.program",
                                                               "gpg.*.program",
                                                               "gpg.ssh.defaultkeycommand",
                                                               "trailer.*.cmd",
                                                               "trailer.*.command",
                                                               "gc.recentobjectshook"});

bool is_command_key(std::string_view key) {
    return std::ranges::any_of(command_keys, [&](std::string_view known) {
        const std::size_t star = known.find('*');
        if (star == std::string_view::npos) return key == known;
        return key.size() >= known.size() && key.starts_with(known.substr(0, star)) &&
               key.ends_with(known.substr(star + 1));
    });
}

std::string with_named_home(const std::string& path) {
    const std::size_t slash = std::min(path.find('/'), path.size());
    if (!path.starts_with('~') || slash == 1) return path;
    const std::string home = os::home_of(path.substr(1, slash - 1));
    return home.empty() ? path : home + path.substr(slash);
}

/// Such a program loads the packages beside it, so guarding it would only stop them being
/// installed.
bool is_in_installed_packages(const std::string& path) {
    return std::ranges::any_of(split(path, "/"), [](std::string_view name) {
        return name == "node_modules" || name == ".venv" || name == "venv";
    });
}

/// What git may take a path setting to name. From 2.52 it drops a leading `:(optional)`, which an
/// older git takes as part of the name.
Paths readings_of(const std::string& value) {
    constexpr std::string_view optional = ":(optional)";
    Paths readings{with_named_home(value)};
    if (value.starts_with(optional) && value != optional)
        readings.push_back(with_named_home(value.substr(optional.size())));
    return readings;
}

} // namespace

GitSettings read_git_file(const std::string& path) {
    // Asked first, since a closed folder on the way must not pass for an absent file.
    if (os::kind_of(path) == os::Kind::missing) return {};
    const std::string text = os::read_or_empty(path);
    GitSettings settings;
    if (auto entries = git_config::parse(text)) {
        for (git_config::Entry& entry : *entries)
            settings.push_back({std::move(entry.key), entry.value.value_or("")});
        return settings;
    }
    const std::string lowered = lowercase(text);
    if (std::ranges::none_of(std::array{"hookspath", "[include", "[hook"},
                             [&](const char* word) { return lowered.contains(word); }))
        return {};
    throw Error("cannot parse " + ticked(path) + ", so the hooks that it names cannot be guarded",
                "check it with `git config --list`");
}

void read_git_settings(const Host& host, const std::string& path, Paths& files,
                       GitSettings& settings) {
    constexpr std::size_t most_files = 64;
    if (files.size() >= most_files || std::ranges::contains(files, path)) return;
    files.push_back(path);
    for (GitSetting& setting : read_git_file(path)) {
        if (setting.value.empty()) continue;
        if (setting.key == "include.path" ||
            (setting.key.starts_with("includeif.") && setting.key.ends_with(".path"))) {
            for (const std::string& included : readings_of(setting.value))
                read_git_settings(host, host.absolute(included, parent_of(path)), files, settings);
        }
        settings.push_back(std::move(setting));
    }
}

Paths files_read_for(const GitSetting& setting) {
    constexpr auto file_keys = std::to_array<std::string_view>(
        {"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template",
         "init.templatedir", "http.sslcainfo", "http.sslcapath", "gpg.ssh.allowedsignersfile"});
    if (!std::ranges::contains(file_keys, setting.key)) return {};
    return readings_of(os::from_native(setting.value));
}

std::optional<std::string> remote_named_by(const GitSetting& setting) {
    const std::string& key = setting.key;
    if (key == "remote.pushdefault" ||
        (key.starts_with("branch.") && (key.ends_with(".remote") || key.ends_with(".pushremote"))))
        return setting.value;
    constexpr std::string_view section = "remote.";
    if (!key.starts_with(section) || key.rfind('.') < section.size()) return std::nullopt;
    return key.substr(section.size(), key.rfind('.') - section.size());
}

Paths files_run_for(const GitSetting& setting) {
    // A template's hooks and config are copied into each new repository.
    if (setting.key == "core.hookspath" || setting.key == "init.templatedir")
        return readings_of(setting.value);
    if (!is_command_key(setting.key)) return {};
    Paths files;
    for (const std::string& line : readings_of(setting.value)) {
        // A credential helper that is a line of shell starts with `!`.
        for (const std::string& script : scripts_run_by(line.substr(line.starts_with('!') ? 1 : 0)))
            if (!is_in_installed_packages(script)) files.push_back(with_named_home(script));
    }
    return files;
}

} // namespace cordon
