#include "agents/grants.hpp"

#include "cordon/spelling.hpp"
#include "layers/sources.hpp"

namespace cordon::agents {
namespace {

/// Gathers targets, and writes one statement for each kind.
class Statements {
public:
    void add_pattern(const std::string& kind, std::string_view pattern) {
        targets_[kind].insert(PathSpeller().pattern(pattern));
    }
    void add_path(const std::string& kind, std::string_view path) {
        add_pattern(kind, Glob::escape(path));
    }
    void add_variable(const std::string& name) { targets_["allow env"].insert(word(name)); }

    /// A folder of skills is often made of links into the user's dotfiles.
    void read_with_links(const std::string& path) {
        add_path("allow read", path);
        for (const std::string& name : os::names_in(path)) {
            if (os::kind_of(join_path(path, name)) == os::Kind::link)
                add_path("allow read", join_path(path, name));
        }
    }

    [[nodiscard]] Texts texts() const {
        Texts statements;
        for (const auto& [kind, targets] : targets_)
            statements.push_back(kind + " " + join(targets, " "));
        return statements;
    }

private:
    std::map<std::string, std::set<std::string>> targets_;
};

/// The package that `file` belongs to, else the file alone.
AbsolutePath installation_of(const std::string& file, const Home& home) {
    const AbsolutePath real = real_path(file);
    constexpr std::string_view packages = "/node_modules/";
    if (const auto at = real.text().find(packages); at != std::string::npos)
        return AbsolutePath(real.text().substr(0, at + packages.size()));
    for (AbsolutePath at = real.parent(); !home.host.holds_home(at); at = at.parent()) {
        for (const char* mark : {"package.json", "pyvenv.cfg", "pyproject.toml"}) {
            if (os::kind_of(at / mark) == os::Kind::file) return at;
        }
    }
    return real;
}

void read_program(Statements& rules, const std::string& path, const Home& home,
                  const Setting& setting) {
    if (!path.starts_with('/') || os::kind_of(real_path(path)) != os::Kind::file) return;
    // A command could have put a link to any file in its place.
    if (setting.may_be_planted && setting.may_be_planted(path)) return;
    rules.add_path("allow read", path);
    rules.add_path("allow read", installation_of(path, home));
}

/// The folders that the user has told the agent to work in, beside the project.
Texts added_folders(const Home& home, const Texts& arguments) {
    Texts folders;
    for (const Found& folder : home.find(home.agent.folders)) folders.push_back(folder.text());
    for (const std::string& written : home.agent.folder_options) {
        const bool takes_several = written.ends_with("...");
        const std::string option = written.substr(0, written.find("..."));
        bool is_value = false;
        for (const std::string& argument : arguments) {
            if (argument == "--") break;
            if (argument.starts_with(option + "="))
                folders.push_back(argument.substr(option.size() + 1));
            is_value = is_value && !argument.starts_with('-');
            if (is_value) folders.push_back(argument);
            is_value = argument == option || (is_value && takes_several);
        }
    }
    std::erase(folders, "");
    return folders;
}

/// As the default policy has it. A grant that named such a variable would open it.
bool suggests_secret(const std::string& name) {
    return std::ranges::any_of(
        parsed_module("read-only").policy->statements, [&](const ir::Statement& statement) {
            const auto* rule = std::get_if<ir::Rule>(&statement.body);
            return rule != nullptr && rule->effect == Effect::guard &&
                   rule->action == Action::env &&
                   std::ranges::any_of(rule->targets, [&](const ir::Target& target) {
                       return std::get<Glob>(target.value).matches(name);
                   });
        });
}

/// The variables that the user's settings have the agent give to its commands.
Texts variables_in_settings(const Home& home) {
    std::set<std::string> agents_own{home.agent.shell.variable};
    for (const Provider& provider : home.agent.providers) {
        for (const SourceList* sources : {&provider.keys, &provider.addresses}) {
            for (const Source& source : *sources)
                agents_own.insert(source.substr(source.find_last_of("$/") + 1));
        }
    }
    Texts names;
    for (const Found& settings : home.find(home.agent.commands.settings)) {
        for (const auto& item : settings.value.items()) {
            if (is_identifier(item.key()) && !agents_own.contains(item.key()) &&
                !suggests_secret(item.key()))
                names.push_back(item.key());
        }
    }
    return names;
}

bool is_linked(const Home& home, std::string_view entry) {
    return std::ranges::any_of(home.agent.home.linked, [&](const std::string& pattern) {
        return pattern.substr(0, pattern.find('/')) == entry;
    });
}

/// Grants entries of the home that is in use. A wildcard stands for what is there now, since a
/// grant with one would send every read through the broker.
void add_entries(Statements& rules, const std::string& kind, const Texts& patterns,
                 const Home& home, const Setting& setting) {
    const AbsolutePath in_use = setting.copy.value_or(home.folder);
    for (const std::string& pattern : home.filled_patterns(patterns)) {
        const Glob glob(pattern);
        if (pattern.starts_with('/')) {
            // Otherwise the grant would need the whole of the host's /tmp.
            if (path_exists(parent_of(parent_of(glob.literal())))) rules.add_pattern(kind, pattern);
        } else if (pattern.starts_with("~/")) {
            if (path_exists(home.path_of(pattern))) rules.read_with_links(home.path_of(pattern));
        } else {
            for (const std::string& entry :
                 glob.is_literal() ? Texts{glob.literal()} : names_matching(in_use, pattern))
                rules.add_path(kind, in_use / entry);
            if (kind != "allow read" || !is_linked(home, pattern)) continue;
            for (const std::string& entry : names_matching(home.folder, pattern))
                rules.read_with_links(home.folder / entry);
        }
    }
}

} // namespace

Texts rules_for_commands(const Home& home, const Setting& setting) {
    const Description& agent = home.agent;
    Statements rules;
    add_entries(rules, "allow read", agent.commands.reads, home, setting);
    if (!setting.copy) {
        add_entries(rules, "allow read", agent.hook.reads, home, setting);
        add_entries(rules, "allow write", agent.hook.writes, home, setting);
    }
    // Agents put programs of their own, such as `rg`, at their commands' service.
    read_program(rules, setting.program, home, setting);
    for (const std::string& folder : added_folders(home, setting.arguments))
        rules.add_path("allow write", home.host.absolute(folder));

    // The user may have moved these, or linked them from somewhere that can be written.
    rules.add_path("guard write", home.folder);
    for (const std::string& name : home.files(agent.home.copied))
        rules.add_path("guard write", home.path_of(name));
    for (const std::string& name : agent.home.logins)
        rules.add_path("guard read", home.path_of(name));

    for (const std::string& name : agent.commands.variables) rules.add_variable(name);
    for (const std::string& name : variables_in_settings(home)) rules.add_variable(name);
    return rules.texts();
}

Texts rules_for_tools(const Home& home, const Setting& setting) {
    Statements rules;
    add_entries(rules, "allow read", home.agent.tools.reads, home, setting);
    add_entries(rules, "allow write", home.agent.tools.writes, home, setting);
    return rules.texts();
}

Texts rules_for_agent(const Home& home, const Setting& setting) {
    Statements rules;
    for (const std::string& entry : home.entries(home.agent.home.linked))
        rules.read_with_links(home.folder / entry);
    for (const std::string& pattern : home.agent.caches)
        rules.add_path("allow read",
                       home.host.cache_root.parent() / pattern.substr(0, pattern.find('*')));
    for (const Found& server : home.find(home.agent.servers)) {
        for (const Found& part : home.find({"#/command", "#/args/*"}, server))
            read_program(rules, part.text(), home, setting);
    }
    // Its hooks and its shell are Cordon again.
    for (const std::string& path : {os::own_program(), installed_plugin_folder().text(),
                                    descriptions_folder(home.host).text()})
        rules.add_path("allow read", path);
    Texts statements = rules.texts();
    statements.push_back(home.agent.rule);
    return statements;
}

} // namespace cordon::agents
