#include "run/advice.hpp"

#include "secrets/tool_settings.hpp"
#include "support/url.hpp"

namespace cordon {
namespace {

using Words = std::initializer_list<std::string_view>;

bool mentions(const Ending& ending, Words wanted) {
    return std::ranges::any_of(split(ending.command_line, " \t\n;&|()'\""), [&](auto word) {
        return std::ranges::contains(wanted, last_name_of(word));
    });
}

bool was_refused(const Ending& ending, Action action, Words patterns) {
    return std::ranges::any_of(ending.refusals, [&](const Refusal& refusal) {
        const std::string& target = refusal.access.subject;
        return refusal.access.action == action &&
               refusal.decision.reason != Decision::Reason::denied &&
               std::ranges::any_of(patterns, [&](std::string_view pattern) {
                   return takes_paths(action) ? PathPattern(pattern).matches(target)
                                              : Glob(pattern).matches(target);
               });
    });
}

std::string git_module_for(const Ending& ending) {
    if (was_refused(ending, Action::write, {"/**/.git/worktrees/*/gitdir"}) ||
        (mentions(ending, {"worktree"}) && was_refused(ending, Action::write, {"/**/.git"})))
        return "git/worktrees";
    if ((mentions(ending, {"submodule"}) && was_refused(ending, Action::write, {"/**/.git"})) ||
        was_refused(ending, Action::git_config, {"submodule.*"}))
        return "git/submodules";
    return was_refused(ending, Action::git_config, {"remote.*"}) ? "git/remotes" : "";
}

bool stopped_a_checkout(const Ending& ending, const Places& places) {
    const auto is_in_work_tree = [&](const Refusal& refusal) {
        const std::string& path = refusal.access.subject;
        return refusal.access.action == Action::write && is_within(path, places.workspace) &&
               (path + "/").find("/.git/") == std::string::npos;
    };
    return mentions(ending, {"git"}) &&
           mentions(ending, {"bisect", "checkout", "cherry-pick", "clone", "merge", "pull",
                             "rebase", "reset", "revert", "stash", "switch", "worktree"}) &&
           std::ranges::any_of(ending.refusals, is_in_work_tree);
}

bool uses_ssh(const Ending& ending, const Places& places) {
    const auto is_ssh = [](const std::string& remote) {
        return Url::parse_git_remote(remote).value_or(Url{}).scheme == "ssh";
    };
    return mentions(ending, {"ssh", "scp", "sftp"}) ||
           (mentions(ending, {"git"}) && (std::ranges::any_of(places.git.remote_urls, is_ssh) ||
                                          ending.command_line.contains("git@")));
}

bool uses_hosts_pnpm_store(const Places& places) {
    const std::string record =
        os::text_beneath(places.workspace, "node_modules/.modules.yaml", 16 << 20);
    return record.contains("storeDir") && !record.contains(places.cache_dir.text());
}

bool is_hidden(const EffectivePolicy& policy, const std::string& path) {
    const std::string full = policy.host().absolute(path);
    return path_exists(full) &&
           !policy.evaluator().decide(policy.access_to(Action::read, full)).allowed();
}

void advise_on_hidden_settings(const EffectivePolicy& policy, const Ending& ending,
                               std::vector<std::string>& lines) {
    const auto advise = [&](const std::string& path, std::string_view login,
                            std::string_view text) {
        const std::string full = policy.host().absolute(path);
        const auto& secrets = policy.bound().secrets;
        if (is_hidden(policy, path) &&
            (login.empty() || !std::ranges::contains(secrets, login, &Secret::login)))
            lines.push_back(policy.places().speller.path(full).append(" is hidden; ").append(text));
    };
    if (uses_ssh(ending, policy.places()))
        advise("~/.ssh/known_hosts", "", "`use auth/ssh` lets ssh log in, and shows it no key");
    if (mentions(ending, {"npm", "npx", "pnpm", "yarn"}))
        advise(npmrc_path(policy.host()), "npm", "for the logins in it, `use auth/npm`");
    if (mentions(ending, {"pip", "pip3", "uv"})) {
        for (const std::string& path : pip_config_paths(policy.host()))
            advise(path, "pypi", "for the logins in it, `use auth/pypi`");
    }
    if (mentions(ending, {"mvn", "mvnw"}))
        advise("~/.m2/settings.xml", "", "Maven has its mirrors; for its logins, `allow read` it");
    if (mentions(ending, {"gradle", "gradlew"})) {
        for (const char* path :
             {"~/.gradle/init.d", "~/.gradle/init.gradle", "~/.gradle/init.gradle.kts"})
            advise(path, "",
                   "Gradle has its addresses; for the rest, `allow read` it and use `-I`");
    }
    if (mentions(ending, {"cargo"}) &&
        path_exists(policy.host().absolute("~/.cargo/config.toml")) &&
        !is_within(policy.places().workspace, policy.host().home))
        lines.emplace_back("cargo has its own home here; for your settings, give it `--config "
                           "~/.cargo/config.toml`");
}

} // namespace

std::vector<std::string> advice_for(const EffectivePolicy& policy, const Ending& ending) {
    std::vector<std::string> lines;
    if (const std::string module = git_module_for(ending); !module.empty()) {
        lines.push_back("git needs several rules for this; `--rule 'use " + module +
                        "'` gives them to one command");
    }
    // On Linux the broker puts back what git did, and says so.
    if (os::current_system() != System::linux_ && stopped_a_checkout(ending, policy.places())) {
        lines.emplace_back("git could not change a protected file, and may have stopped halfway; "
                           "see `git status`, and finish outside the sandbox");
    }
    if (mentions(ending, {"npm", "pnpm", "yarn"}) &&
        (was_refused(ending, Action::write, {"/**/.husky"}) ||
         was_refused(ending, Action::git_config, {"core.hookspath"})))
        lines.emplace_back(
            "git's hooks were not installed, so commits will skip any that are new; "
            "run the install once outside the sandbox, or set HUSKY=0 to do without");
    if (was_refused(ending, Action::write, {"/tmp/*"}) && !ending.succeeded &&
        !is_within(policy.places().workspace, "/tmp"))
        lines.emplace_back("$TMPDIR is writable, with no rule; a program that insists on /tmp has "
                           "one of its own on the namespaces backend");
    if (mentions(ending, {"pnpm"}) && mentions(ending, {"add", "remove", "update"}) &&
        !ending.succeeded && ending.backend != "namespaces" &&
        uses_hosts_pnpm_store(policy.places()))
        lines.emplace_back(
            "node_modules came from your own pnpm store, which this backend cannot add "
            "to; remove node_modules and install again, here and later outside");
    // Yarn 1 sees that they are there, and stops when it cannot read them.
    if (mentions(ending, {"yarn"}) && !ending.succeeded && ending.backend == "landlock") {
        for (const char* path : {"~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml"}) {
            if (is_hidden(policy, path))
                lines.push_back(std::string(path) +
                                " is hidden, and on the landlock backend Yarn 1 stops at that");
        }
    }
    if (ending.dialled && !ending.succeeded) advise_on_hidden_settings(policy, ending, lines);
    return lines;
}

} // namespace cordon
