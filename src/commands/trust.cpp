#include "trust/trust.hpp"

#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "os/terminal.hpp"
#include "review/explanation.hpp"
#include "trust/record.hpp"

namespace cordon {

int commands::trust(const Invocation& invocation) {
    const Project project = find_project(for_consent(invocation.policy));
    if (project.policy_file.empty())
        throw Error("there is no policy.cordon here or above",
                    "the default needs no trust; `cordon init` writes a policy");
    const std::string name = printable(project.policy_file);
    if (invocation.has("revoke")) {
        print(revoke_trust(project) ? "no longer trusted: " + name + "\n"
                                    : "it was not trusted: " + name + "\n");
        return 0;
    }
    const EffectivePolicy policy = PolicyReader(project).read();
    const std::vector<Change> changes = grants_needing_consent(policy);
    for (const Change& change : changes)
        print(fmt::format("+ {}  ({})\n", describe(change, policy.places()),
                          printable(change.origin.place())));
    std::fflush(stdout);
    if (invocation.has("show")) return changes.empty() ? 0 : 1;
    if (!changes.empty() && !invocation.has("yes") && os::has_person_at_terminal()) {
        const std::string answer = lowercase(
            os::ask_at_terminal("Trust " + name + "? [y/N] ", [] { return true; }).value_or(""));
        if (answer != "y" && answer != "yes") return 1;
    }
    record_trust(policy);
    print("trusted: " + name + "\n");
    return 0;
}

int commands::allow(const Invocation& invocation) {
    // One operand is the rule as written; several are its words, which the shell has unquoted.
    std::vector<std::string> words = invocation.operands;
    for (std::string& text : words) {
        if (words.size() > 1 && text != "except" && text != "because") text = word(text);
    }
    std::string statement(trim(join(words, " ")));
    if (statement.empty())
        throw Error("there is no rule to add",
                    "write one such as `cordon allow connect example.com`");
    if (from_word<Action>(split(statement, " \t").at(0)) && !statement.starts_with("secret "))
        statement.insert(0, "allow ");
    const std::string path = add_trusted_statement(invocation.policy, statement);
    print("added to " + printable(path) + ": " + printable(statement) + "\n");
    return 0;
}

} // namespace cordon
