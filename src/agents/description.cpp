#include "agents/description.hpp"

#include "agents/documents.hpp"
#include "cordon/spelling.hpp"
#include "layers/modules.hpp"
#include "os/files.hpp"

namespace cordon::agents {
namespace {

/// Reads a table in which any key may be missing.
class Section {
public:
    Section(std::optional<TomlReader> table, std::initializer_list<std::string_view> known)
        : table_(std::move(table)) {
        if (table_) table_->allow_only(known);
    }

    template <class Value>
    [[nodiscard]] std::optional<Value> given(std::string_view key) const {
        return table_ ? table_->get<Value>(key) : std::nullopt;
    }
    [[nodiscard]] std::string text(std::string_view key) const {
        return given<std::string>(key).value_or("");
    }
    [[nodiscard]] Texts texts(std::string_view key) const {
        return table_ ? table_->strings(key).value_or(Texts{}) : Texts{};
    }
    [[nodiscard]] Json value(std::string_view key) const {
        const toml::node* node = table_ ? table_->node(key) : nullptr;
        return node != nullptr ? json_from(*node) : Json();
    }

private:
    std::optional<TomlReader> table_;
};

Provider read_provider(const TomlReader& table) {
    const Section in(table, {"each", "when", "hosts", "addresses", "keys", "helpers", "withheld",
                             "renewal", "keychain"});
    Provider provider{in.text("each"),
                      in.texts("when"),
                      in.texts("hosts"),
                      in.texts("addresses"),
                      in.texts("keys"),
                      in.texts("helpers"),
                      in.texts("withheld"),
                      {},
                      {}};
    if (const auto found = table.table("renewal")) {
        const Section renewal(found, {"key", "expiry", "never", "arguments"});
        provider.renewal = {renewal.text("key"), renewal.text("expiry"), renewal.value("never"),
                            renewal.texts("arguments")};
    }
    if (const auto found = table.table("keychain")) {
        const Section keychain(found, {"unless", "variable", "line"});
        provider.keychain = {keychain.texts("unless"), keychain.text("variable"),
                             keychain.text("line")};
    }
    return provider;
}

void read_home(const TomlReader& file, Description& agent) {
    const auto table = file.table("home");
    if (!table) throw file.error("home", "is missing");
    const Section in(table,
                     {"variable", "folder", "beside", "linked", "copied", "logins", "by-project",
                      "history", "history-mark", "prompts", "read-only", "overrides"});
    agent.home = {table->required<std::string>("variable"),
                  table->required<std::string>("folder"),
                  in.texts("beside"),
                  in.texts("linked"),
                  in.texts("copied"),
                  in.texts("logins"),
                  in.texts("by-project"),
                  in.texts("history"),
                  in.given<std::string>("history-mark"),
                  in.text("prompts"),
                  in.texts("read-only"),
                  in.value("overrides")};
}

void read_shell(const TomlReader& file, Description& agent) {
    const Section in(file.table("shell"),
                     {"variable", "takes-line", "session", "command-mark", "other-marks",
                      "other-tools", "zsh-mark", "command-after", "folder-after", "folder-file"});
    agent.shell = {in.text("variable"),     in.given<bool>("takes-line").value_or(false),
                   in.text("session"),      in.text("command-mark"),
                   in.texts("other-marks"), in.text("other-tools"),
                   in.text("zsh-mark"),     in.text("command-after"),
                   in.text("folder-after"), in.text("folder-file")};
}

void read_hook(const TomlReader& file, Description& agent) {
    const Section in(file.table("hook"),
                     {"file", "managed-file", "trust-file", "project-variable", "switches", "reads",
                      "writes", "outputs", "settings", "rewrite", "denial"});
    agent.hook = {in.text("file"),       in.text("managed-file"),
                  in.text("trust-file"), in.text("project-variable"),
                  in.texts("switches"),  in.texts("reads"),
                  in.texts("writes"),    in.texts("outputs"),
                  in.value("settings"),  in.value("rewrite"),
                  in.value("denial")};
}

Description read_description(std::string_view text, const std::string& shown_name) {
    const toml::table table = parse_toml(text, shown_name);
    const TomlReader file(table, shown_name);
    const Section top(file, {"program", "arguments", "folder-options", "folders", "servers",
                             "server-files", "project-servers", "caches", "expected-refusals",
                             "home", "commands", "tools", "shell", "hook", "providers"});
    Description agent;
    agent.program = file.required<std::string>("program");
    agent.arguments = top.value("arguments");
    agent.folder_options = top.texts("folder-options");
    agent.folders = top.texts("folders");
    agent.servers = top.texts("servers");
    agent.server_files = top.texts("server-files");
    agent.project_servers = top.texts("project-servers");
    agent.caches = top.texts("caches");
    agent.expected_refusals = top.texts("expected-refusals");
    read_home(file, agent);
    const Section commands(file.table("commands"), {"reads", "variables", "settings", "aliases"});
    agent.commands = {commands.texts("reads"), commands.texts("variables"),
                      commands.texts("settings"), commands.texts("aliases")};
    const Section tools(file.table("tools"), {"reads", "writes", "unjudged"});
    agent.tools = {tools.texts("reads"), tools.texts("writes"), tools.texts("unjudged")};
    read_shell(file, agent);
    read_hook(file, agent);
    for (const TomlReader& provider : file.tables("providers"))
        agent.providers.push_back(read_provider(provider));
    return agent;
}

} // namespace

AbsolutePath descriptions_folder(const Host& host) { return host.config_dir / "agents"; }

std::set<std::string> known_agents(const Host& host) {
    std::set<std::string> names;
    for (const auto& entry : standard_agents()) names.emplace(entry.first);
    for (const std::string& file : os::names_in(descriptions_folder(host))) {
        if (file.ends_with(".toml")) names.insert(file.substr(0, file.rfind('.')));
    }
    return names;
}

Description describe_agent(const std::string& name, const Host& host) {
    const std::string own = join_path(descriptions_folder(host), name);
    const auto standard = standard_agents().find(name);
    const bool is_plain =
        std::ranges::all_of(name, [](char c) { return is_identifier_char(c) || c == '-'; });
    Description agent;
    if (is_plain && os::kind_of(own + ".toml") != os::Kind::missing) {
        agent = read_description(os::read_file(own + ".toml"), own + ".toml");
    } else if (standard != standard_agents().end()) {
        agent = read_description(standard->second, "<agents/" + name + ">");
    } else {
        throw Error("unknown agent " + ticked(name),
                    "write one of: " + printable(join(known_agents(host), ", ")));
    }
    agent.name = name;
    if (standard != standard_agents().end()) agent.rule = "use agents/" + name + "\n";
    if (os::kind_of(own + ".cordon") != os::Kind::missing)
        agent.rule += "use " + word(own + ".cordon");
    return agent;
}

} // namespace cordon::agents
