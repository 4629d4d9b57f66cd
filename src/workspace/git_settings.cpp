#include "workspace/git_settings.hpp"

#include "cordon/git_config.hpp"
#include "os/files.hpp"

namespace cordon {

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
    if (lowered.find("hookspath") == std::string::npos &&
        lowered.find("[include") == std::string::npos)
        return {};
    throw Error("cannot parse " + ticked(path) + ", so the hooks that it names cannot be guarded",
                "check it with `git config --list`");
}

void read_git_settings(const Host& host, const std::string& path, Paths& files,
                       GitSettings& settings) {
    constexpr std::size_t most_files = 64;
    if (files.size() >= most_files || std::ranges::count(files, path) > 0) return;
    files.push_back(path);
    for (GitSetting& setting : read_git_file(path)) {
        if (setting.value.empty()) continue;
        if (setting.key == "include.path" ||
            (setting.key.starts_with("includeif.") && setting.key.ends_with(".path"))) {
            read_git_settings(host, host.absolute(setting.value, parent_of(path)), files, settings);
        }
        settings.push_back(std::move(setting));
    }
}

Paths files_read_for(const GitSetting& setting) {
    constexpr auto file_keys = std::to_array<std::string_view>(
        {"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template",
         "init.templatedir", "http.sslcainfo", "http.sslcapath", "gpg.ssh.allowedsignersfile"});
    if (std::ranges::count(file_keys, setting.key) == 0) return {};
    return {os::from_native(setting.value)};
}

Paths files_run_for(const GitSetting& setting) {
    const bool is_run =
        setting.key == "core.hookspath" ||
        (setting.key == "core.fsmonitor" && setting.value.find('/') != std::string::npos);
    return is_run ? Paths{setting.value} : Paths{};
}

} // namespace cordon
