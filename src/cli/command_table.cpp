#include "cli/command_table.hpp"

#include "os/process.hpp"

namespace cordon::cli {
namespace {

using Text = const std::string&;
constexpr std::size_t many = 100'000;

constexpr Option json{"--json", nullptr, "Print JSON",
                      [](Invocation& i, Text) { i.format = "json"; }};
constexpr Option backend{"--backend", "NAME", "Use this backend; `cordon status` lists them",
                         [](Invocation& i, Text v) { i.backend = v; }};
constexpr Option shell_line{
    .name = "-c",
    .value = "LINE",
    .help = "Run a shell line",
    .apply = [](Invocation& i, Text v) { i.command = os::shell_command(v); },
    .may_be_empty = true};

constexpr Option workspace{"--workspace", "DIR",
                           "The folder that relative paths in rules start from",
                           [](Invocation& i, Text v) { i.policy.workspace = v; }};

constexpr const char* kinds = "copilot, copilot-managed, vscode, claude, srt or codex";
void set_kind(Invocation& invocation, Text kind) { invocation.kind = kind; }

constexpr Option hidden_switch(const char* name) {
    return {.name = name, .value = nullptr, .help = "", .is_hidden = true};
}

std::vector<Option> with_policy(std::vector<Option> options) {
    options.insert(
        options.end(),
        {{"--policy", "FILE", "Use this policy in place of the nearest policy.cordon",
          [](Invocation& i, Text v) { i.policy.policy = v; }},
         {.name = "--rule",
          .value = "STATEMENT",
          .help = "Add a statement",
          .apply = [](Invocation& i, Text v) { i.policy.rules.push_back(v); },
          .may_repeat = true},
         workspace,
         {"--read-only", nullptr, "Deny writing to all but $TMP, $CACHE and the standard devices",
          [](Invocation& i, Text) { i.policy.read_only = true; }}});
    return options;
}

} // namespace

const std::vector<Command>& all_commands() {
    static const std::vector<Command> table{
        {"run",
         "Run a command confined",
         commands::run,
         {.shown = "-- COMMAND...", .are_a_command = true},
         with_policy(
             {shell_line,
              backend,
              {"--report", "FILE", "Write each refusal there, as JSON Lines",
               [](Invocation& i, Text v) { i.report = v; }},
              {"--session", "ID", "Run in this session's sandbox, where what is started lives on",
               [](Invocation& i, Text v) { i.policy.session = v; }},
              {"--bypass", nullptr, "Drop all but the organisation's rules, once a person confirms",
               [](Invocation& i, Text) { i.policy.bypass = true; }}}),
         "Exits as the command does; 124 at the time limit; 125 if Cordon refused or "
         "failed.\nExample: cordon run --rule 'use registries/npm' -- npm install",
         125},
        {"session",
         "List the live sessions, or end them",
         commands::session,
         {"list | end [ID]", 1, 2},
         {json,
          {"--all", nullptr, "With `end`: every session"},
          {"--workspace", "DIR", "With `end`: only those of this workspace", workspace.apply},
          hidden_switch("--serve")},
         "Exits 1 if there is no session of that ID."},
        {"storage",
         "Show or clear each workspace's $CACHE and private copies",
         commands::storage,
         {"[list | clear]", 0, 1},
         {json,
          {"--all", nullptr, "With `clear`: those of every workspace"},
          {"--workspace", "DIR", "With `clear`: those of this workspace", workspace.apply}},
         "`clear` exits 1 if a command or session is using them."},
        {"check",
         "Find errors, weak rules and failed `expect` lines",
         commands::check,
         {"[FILE...]", 0, many},
         with_policy(
             {json,
              {"--sarif", nullptr, "Print SARIF", [](Invocation& i, Text) { i.format = "sarif"; }},
              {"--strict", nullptr, "Fail on warnings too"},
              {"--managed", nullptr, "Check the files as an organisation's"}}),
         "Exits 0 if the policy is good, 1 if not."},
        {"explain",
         "Say whether an access is allowed, and why",
         commands::explain,
         {"ACTION [TARGET]", 1, 2},
         with_policy({json}),
         "Exits 0 if it is allowed, 1 if not.\nExample: cordon explain read ~/.ssh/id_ed25519"},
        {"policy",
         "Print the effective policy, each rule with its origin",
         commands::policy,
         {},
         with_policy({json})},
        {"status",
         "List the backends, and how to fix those that cannot run",
         commands::status,
         {},
         with_policy({json})},
        {"compile",
         "Print a backend's plan, and its verdict on each rule",
         commands::compile,
         {.shown = "[-- COMMAND...]", .are_a_command = true},
         with_policy({backend, json}),
         "Exits 0 if the backend can enforce the policy, 1 if not."},
        {"verify",
         "Probe a live sandbox, each probe beside an unconfined control",
         commands::verify,
         {"", 0, 1},
         with_policy(
             {backend,
              json,
              {"--csv", nullptr, "Print CSV", [](Invocation& i, Text) { i.format = "csv"; }},
              {"--conformance", nullptr, "Test the backend itself, on scratch files"},
              {.name = "--target",
               .value = "HOST:PORT",
               .help = "Dial this host too",
               .apply = [](Invocation& i, Text v) { i.targets.push_back(v); },
               .may_repeat = true},
              hidden_switch("--inside")}),
         "Exits 0 if everything held, 1 if not."},
        {"diff",
         "Show what a new policy grants or withdraws",
         commands::diff,
         {"OLD NEW", 2, 2},
         with_policy({json,
                      {"--markdown", nullptr, "Print Markdown, for a pull request",
                       [](Invocation& i, Text) { i.format = "markdown"; }}}),
         "Either side may be the word `default`. Exits 0 if nothing is wider, 1 if something is."},
        {"trust",
         "Consent to what the project's policy grants",
         commands::trust,
         {},
         with_policy({{"--yes", nullptr, "Do not ask at the terminal"},
                      {"--show", nullptr, "Only list what needs consent"},
                      {"--revoke", nullptr, "Withdraw consent"}})},
        {"allow",
         "Add a rule to the project's policy, and trust it",
         commands::allow,
         {"RULE...", 1, many},
         with_policy({}),
         "Example: cordon allow connect api.example.com"},
        {"init",
         "Write a first policy for this project, and trust it",
         commands::init,
         {},
         {workspace}},
        {"learn",
         "Run a command, and propose the lines that it needs",
         commands::learn,
         {.shown = "-- COMMAND...", .are_a_command = true},
         with_policy({shell_line,
                      backend,
                      {"--permissive", nullptr,
                       "Run it again with what it needed; this counts as a bypass"}}),
         "Exits 0 if the command passed, 1 if not."},
        {"fmt",
         "Lay policies out evenly",
         commands::format,
         {"[FILE...]", 0, many},
         {{"--check", nullptr, "Change nothing; exit 1 if a file would change"}},
         "The file `-` is standard input."},
        {"lsp",
         "Serve an editor, on standard input and output",
         commands::lsp,
         {},
         {hidden_switch("--stdio")}},
        {"hook",
         "Answer an agent's pre-tool hook, or install it",
         commands::hook,
         {"claude|copilot|codex", 1, 1},
         with_policy(
             {{"--install", nullptr, "Add the hook to the agent's settings"},
              {"--managed", nullptr, "With --install: to its managed settings"},
              {"--servers", nullptr, "With --install: wrap its MCP and language servers too"},
              {"--approve", nullptr, "Skip the agent's own prompt for a confined command"}}),
         "Exits 2, which blocks the tool, at a refusal or at any error."},
        {"import",
         "Print another sandbox's settings as a policy",
         commands::import_settings,
         {"FILE", 1, 1},
         {{"--from", "KIND", kinds, set_kind}, workspace}},
        {"export",
         "Print the policy as another sandbox's settings",
         commands::export_settings,
         {},
         with_policy({{"--to", "KIND", kinds, set_kind},
                      {"--accept-losses", nullptr, "Print them even if they grant more"}}),
         "Exits 1, and lists the losses, if the settings would grant more than the policy."},
        {"completions",
         "Print shell completions, or the man page",
         commands::completions,
         {"bash|zsh|fish|man", 1, 1},
         {}},
        {"log",
         "Read the audit log",
         commands::log,
         {"[FILE]", 0, 1},
         {json, {"--refusals", nullptr, "Show only refusals"}}},
    };
    return table;
}

} // namespace cordon::cli
