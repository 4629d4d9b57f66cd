#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "policy/comparison.hpp"
#include "review/explanation.hpp"

namespace cordon {
namespace {

/// A code span that no text can break out of, not even into the table around it.
std::string markdown_code(const std::string& text) {
    std::string fence = "`";
    while (text.contains(fence)) fence += '`';
    return fence + " " + replace_all(text, "|", "\\|") + " " + fence;
}

std::string as_markdown(const std::vector<Change>& changes, bool is_wider, const Places& places) {
    if (changes.empty()) return "**Cordon:** the policy means the same as before.\n";
    std::string text = is_wider ? "**Cordon:** this change **widens** the policy.\n"
                                : "**Cordon:** this change only narrows the policy.\n";
    text += "\n| | For example | Rule |\n|---|---|---|\n";
    for (const Change& change : changes) {
        text += fmt::format("| {} | {} | {} |\n", change.is_wider ? "wider" : "narrower",
                            markdown_code(describe(change, places)),
                            markdown_code(printable(change.origin.place())));
    }
    return text;
}

Json as_json(const std::vector<Change>& changes, bool is_wider, const Places& places) {
    Json list = Json::array();
    for (const Change& change : changes) {
        Json& entry = list.emplace_back(Json{
            {"wider", change.is_wider}, {"text", describe(change, places)}, {"example", nullptr}});
        entry.update(to_json(change.origin));
        if (!change.example) continue;
        entry["example"] = {{"action", word_for(change.example->action)},
                            {"target", change.example->target()},
                            {"decision", word_for(change.outcome)}};
        if (change.example->address) entry["example"]["address"] = change.example->address->text();
    }
    return {{"wider", is_wider}, {"changes", list}};
}

} // namespace

int commands::diff(const Invocation& invocation) {
    PolicyOptions options = invocation.policy;
    options.any_workspace = true;
    const PolicyReader reader(find_project(options));
    const Project& project = reader.project();
    const auto policy_in = [&](const std::string& file) {
        return reader.read_with({file == "default" ? "" : project.host.absolute(file)});
    };
    const EffectivePolicy before = policy_in(invocation.operands.at(0));
    const EffectivePolicy after = policy_in(invocation.operands.at(1));
    const std::vector<Change> changes = changes_between(before, after);
    const bool is_wider = std::ranges::any_of(changes, &Change::is_wider);

    if (invocation.wants_json()) {
        print_json(as_json(changes, is_wider, project.places));
    } else if (invocation.format == "markdown") {
        print(as_markdown(changes, is_wider, project.places));
    } else {
        for (const Change& change : changes)
            print(fmt::format("{} {}  ({})\n", change.is_wider ? '+' : '-',
                              describe(change, project.places), printable(change.origin.place())));
        if (changes.empty()) print("no change in meaning\n");
    }
    return is_wider ? 1 : 0;
}

} // namespace cordon
