#pragma once

#include "host/host.hpp"
#include "support/json.hpp"

#include <set>

namespace cordon::agents {

using Texts = std::vector<std::string>;

/// Says where a value is: `$NAME` is a variable, `FILE#/a/*` is in a file of the agent's home, and
/// `$FILE#/a` is the variable that the file names. A file that starts with `./` is the project's.
using Source = std::string;
using SourceList = std::vector<Source>;

/// Somewhere that an agent's keys go.
struct Provider {
    /// Of a login that the agent renews for itself.
    struct Renewal {
        Source key;
        Source expiry;
        Json never;
        Texts arguments;
    };
    /// How to get a key that no source holds.
    struct Keychain {
        SourceList unless;
        std::string variable;
        std::string line;
    };

    Source each;
    SourceList when;
    Texts hosts;
    SourceList addresses;
    SourceList keys;
    SourceList helpers;
    SourceList withheld;
    std::optional<Renewal> renewal;
    std::optional<Keychain> keychain;
};

/// All that is particular to one agent. docs/agents.md explains each key.
struct Description { // NOLINT(*-exception-escape): Json's moves do not throw.
    std::string name;
    std::string rule; ///< The `use` of its own module. Empty if it has none.
    std::string program;
    Json arguments;
    Texts folder_options;
    SourceList folders;
    SourceList servers;
    Texts server_files;
    SourceList project_servers;
    Texts caches;
    Texts expected_refusals;

    struct {
        std::string variable;
        std::string folder;
        Texts beside;
        Texts linked;
        Texts copied;
        Texts logins;
        SourceList by_project;
        Texts history;
        std::optional<std::string> history_mark;
        std::string prompts;
        SourceList read_only;
        Json overrides;
    } home;

    struct {
        Texts reads;
        Texts variables;
        SourceList settings;
        Texts aliases;
    } commands;

    struct {
        Texts reads;
        Texts writes;
        Texts unjudged;
    } tools;

    struct {
        std::string variable;
        bool takes_line = false;
        std::string session;
        std::string command_mark;
        Texts other_marks;
        std::string other_tools;
        std::string zsh_mark;
        std::string command_after;
        std::string folder_after;
        std::string folder_file;
    } shell;

    struct {
        std::string file;
        std::string managed_file;
        std::string trust_file;
        std::string project_variable;
        SourceList switches;
        Texts reads;
        Texts writes;
        Texts outputs;
        Json settings;
        Json rewrite;
        Json denial;
    } hook;

    std::vector<Provider> providers;
};

/// The user's own description of that name, else the standard one. Throws if there is neither.
Description describe_agent(const std::string& name, const Host& host);
std::set<std::string> known_agents(const Host& host);
/// Where the user's own descriptions are.
AbsolutePath descriptions_folder(const Host& host);

} // namespace cordon::agents
