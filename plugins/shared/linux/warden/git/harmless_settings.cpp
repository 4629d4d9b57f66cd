#include "linux/warden/git/harmless_settings.hpp"

#include "platform/posix/folder.hpp"

#include <ranges>

namespace cordon::sandbox {
namespace {

using Values = SettingsChange::Values;

const std::string added_mark = "addedbycordon";

bool matches_any(const std::string& key, std::initializer_list<std::string_view> patterns) {
    return std::ranges::any_of(
        patterns, [&](std::string_view pattern) { return Glob(pattern).matches(key); });
}

Values values_of(const std::map<std::string, Values>& settings, const std::string& key) {
    const auto found = settings.find(key);
    return found == settings.end() ? Values{} : found->second;
}

bool is_each_among(const Values& values, std::initializer_list<std::string_view> wanted) {
    return std::ranges::all_of(
        values, [&](const auto& value) { return value && std::ranges::contains(wanted, *value); });
}

/// Unset for a remote on another machine.
std::optional<std::string> local_folder_of(const std::string& url) {
    constexpr std::string_view scheme = "file://";
    if (url.starts_with(scheme))
        return url.substr(std::min(url.find('/', scheme.size()), url.size()));
    const std::size_t colon = url.find(':');
    if (colon != std::string::npos && colon < url.find('/')) return std::nullopt;
    return url;
}

/// `helper::address` names a program to run. Where `~` or `%` leads is for git to say.
bool is_plain_address(const std::optional<std::string>& url) {
    return url && !url->starts_with('-') && url->find("::") >= url->find_first_of("/[") &&
           local_folder_of(*url).value_or("").find_first_of("~%") != 0 &&
           !(url->starts_with("file:") && url->contains('%'));
}

bool is_plain_name(std::string_view name, std::string_view punctuation) {
    return !name.empty() && name[0] != '-' && name[0] != '.' &&
           std::ranges::all_of(name, [&](unsigned char c) {
               return std::isalnum(c) != 0 || punctuation.contains(static_cast<char>(c));
           });
}

/// The `host:port` that git would dial. Unset for any spelling that could be read in two ways.
std::optional<std::string> server_of(std::string_view url) {
    constexpr auto usual_ports = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"https://", "443"}, {"http://", "80"}, {"ssh://", "22"}, {"git://", "9418"}});
    const auto* scheme = std::ranges::find_if(
        usual_ports, [&](const auto& entry) { return url.starts_with(entry.first); });
    const bool has_scheme = scheme != usual_ports.end();
    if (has_scheme) url.remove_prefix(scheme->first.size());
    // With none, it is SSH's `user@host:path`.
    const std::size_t end = url.find(has_scheme ? '/' : ':');
    if (end == std::string_view::npos ||
        !is_plain_name("x" + std::string(url.substr(end + 1)), "-_./~") ||
        url.substr(end).starts_with("://"))
        return std::nullopt;
    std::string_view host = url.substr(0, end);
    if (const std::size_t at = host.find('@'); at != std::string_view::npos) {
        if (!is_plain_name(host.substr(0, at), "-_.")) return std::nullopt;
        host.remove_prefix(at + 1);
    }
    if (!is_plain_name(host, "-.:")) return std::nullopt;
    if (host.contains(':')) return std::string(host);
    return join_port(std::string(host), std::string(has_scheme ? scheme->second : "22"));
}

/// NAME, for a refspec that stores only beneath `refs/remotes/NAME/`. Otherwise empty.
std::string remote_tracked_by(std::string_view refspec) {
    const auto sides = split(refspec, ":");
    const auto names = split(sides.size() == 2 ? sides[1] : "", "/");
    const bool tracks = names.size() > 3 && names[0] == "refs" && names[1] == "remotes";
    return tracks ? std::string(names[2]) : "";
}

bool names_a_remote(const std::string& key) {
    return matches_any(key, {"branch.*.remote", "branch.*.pushremote", "remote.pushdefault"});
}

/// What `git lfs install --local` sets.
bool is_lfs_filter(const std::string& key, const Values& values) {
    if (key == "filter.lfs.clean") return is_each_among(values, {"git-lfs clean -- %f"});
    if (key == "filter.lfs.smudge") return is_each_among(values, {"git-lfs smudge -- %f"});
    if (key == "filter.lfs.process") return is_each_among(values, {"git-lfs filter-process"});
    return key == "filter.lfs.required" && is_each_among(values, {"true"});
}

} // namespace

SettingsChange::SettingsChange(Judge& judge, AbsolutePath config, bool is_new,
                               const Entries& before, const Entries& after)
    : judge_(judge), config_(std::move(config)), is_new_(is_new) {
    for (const auto& entry : before) before_[entry.key].push_back(entry.value);
    for (const auto& entry : after) after_[entry.key].push_back(entry.value);
    for (const Settings* settings : {&before_, &after_}) {
        for (const std::string& key : *settings | std::views::keys) {
            if (values_of(before_, key) != values_of(after_, key)) changed_keys_.insert(key);
        }
    }
}

void SettingsChange::require_allowed() {
    const Evaluator& rules = judge_.evaluator();
    for (const std::string& key : changed_keys_) {
        const Decision decision = rules.decide({Action::git_config, lowercase(key)});
        if (!decision.allowed() && (decision.is_closed() || !is_harmless(key)))
            judge_.refuse_git_key(lowercase(key));
        if (follows_unknown_remote(key) && !rules.allows(Action::git_config, "remote.*.url"))
            judge_.refuse_git_key("remote.*.url");
    }
}

/// A branch's remote may be an address, which would get round the guard on remotes' addresses.
bool SettingsChange::follows_unknown_remote(const std::string& key) const {
    const auto is_unknown = [&](const std::optional<std::string>& name) {
        const std::string remote = "remote." + name.value_or("") + ".";
        return name != "." &&
               (!after_.contains(remote + "url") || after_.contains(remote + added_mark));
    };
    return matches_any(key, {"branch.*.remote", "branch.*.pushremote"}) &&
           std::ranges::any_of(values_of(after_, key), is_unknown);
}

bool SettingsChange::is_harmless(const std::string& key) {
    if (is_new_ && is_initial_setting(key)) return true;
    const Values values = values_of(after_, key);
    if (matches_any(key, {"remote.*.*"})) {
        constexpr std::size_t start = std::string_view("remote.").size();
        return is_harmless_remote(key.substr(start, key.rfind('.') - start));
    }
    // `git submodule update --init` takes the same from .gitmodules, which any command may write.
    if (matches_any(key, {"submodule.*.url"}))
        return values.empty() ||
               (!before_.contains(key) && std::ranges::all_of(values, is_plain_address));
    if (matches_any(key, {"submodule.*.update"}))
        return is_each_among(values, {"checkout", "merge", "rebase", "none"});
    if (key == "core.worktree") return is_harmless_work_tree();
    return matches_any(key, {"submodule.*.active"}) ||
           (!before_.contains(key) && is_lfs_filter(key, values));
}

/// What `git init`, `git clone` and `git remote add` write. A promisor remote is left out, since
/// even `git status` would dial it.
bool SettingsChange::is_initial_setting(const std::string& key) {
    if (matches_any(key, {"remote.*.url"})) {
        const Values urls = values_of(after_, key);
        if (before_.contains(key) || !std::ranges::all_of(urls, is_plain_address)) return false;
        for (const auto& url : urls) {
            if (auto folder = local_folder_of(url.value_or(""))) local_remotes_.push_back(*folder);
        }
        return true;
    }
    return matches_any(key, {"core.repositoryformatversion", "core.filemode", "core.bare",
                             "core.logallrefupdates", "core.symlinks", "core.ignorecase",
                             "core.precomposeunicode", "extensions.objectformat",
                             "extensions.refstorage", "remote.*.fetch", "remote.*.tagopt",
                             "remote.*.mirror", "submodule.active", "core.sharedrepository",
                             "receive.denynonfastforwards"});
}

/// Whether it is a command's own remote, which is on an allowed host and which nothing follows.
bool SettingsChange::is_harmless_remote(const std::string& name) {
    const std::string remote = "remote." + name + ".";
    const auto is_of_remote = [&](const auto& entry) { return entry.first.starts_with(remote); };
    const auto follows_it = [&](const auto& entry) {
        return names_a_remote(entry.first) && std::ranges::contains(entry.second, name);
    };
    const bool is_commands = before_.contains(remote + added_mark);
    if (!is_commands && std::ranges::any_of(before_, is_of_remote)) return false;
    // The mark is closed for the names that the user's own settings follow.
    if (name == "origin" || !is_plain_name(name, "-_") || std::ranges::any_of(after_, follows_it) ||
        judge_.evaluator().decide({Action::git_config, lowercase(remote) + added_mark}).is_closed())
        return false;
    if (std::ranges::none_of(after_, is_of_remote)) return true;

    const auto stays_apart = [&](const std::optional<std::string>& refspec) {
        const std::string owner = remote_tracked_by(refspec.value_or(""));
        // `git remote rename` puts the refspec right in a second step.
        const std::string its_mark = "remote." + owner + "." + added_mark;
        return owner == name || (before_.contains(its_mark) && !after_.contains(its_mark));
    };
    for (const auto& [key, values] : after_ | std::views::filter(is_of_remote)) {
        const std::string variable = key.substr(remote.size());
        if (variable != "url" && variable != "tagopt" && variable != added_mark &&
            !(variable == "fetch" && std::ranges::all_of(values, stays_apart)))
            return false;
    }
    const Values urls = values_of(after_, remote + "url");
    const auto server = urls.size() == 1 ? server_of(urls[0].value_or("")) : std::nullopt;
    if (!server) return false;
    if (!judge_.may_connect(*server)) throw Failure{EACCES};
    if (!after_.contains(remote + added_mark)) unmarked_remotes_.insert(name);
    return true;
}

/// Only the broker sets it: see submodules.hpp. `git submodule deinit` unsets it.
bool SettingsChange::is_harmless_work_tree() const {
    const Values before = values_of(before_, "core.worktree");
    if (before.size() != 1 || after_.contains("core.worktree") ||
        !config_.text().contains("/modules/"))
        return false;
    const AbsolutePath tree(normal_path(before[0].value_or(""), config_.parent()));
    return posix::type_of(tree / ".git") == 0 && posix::is_known_absent(tree / ".git") &&
           !std::ranges::contains(judge_.git_dirs(), config_.parent().text());
}

std::string SettingsChange::marks() const {
    std::string text;
    for (const std::string& name : unmarked_remotes_)
        text += "\n[remote \"" + name + "\"]\n\taddedByCordon = true\n";
    return text;
}

} // namespace cordon::sandbox
