#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "policy/explanation.hpp"

namespace cordon {
namespace {

void add_lost_requirements(const Binding& from, const Binding& to, bool is_wider,
                           std::vector<Change>& changes) {
    for (const BackendRequirement& old : from.backend_requirements) {
        const auto is_permitted = [&](const std::string& name) {
            return std::ranges::count(old.names, name) > 0;
        };
        if (std::ranges::any_of(to.backend_requirements, [&](const auto& kept) {
                return std::ranges::all_of(kept.names, is_permitted);
            }))
            continue;
        changes.push_back({.is_wider = is_wider,
                           .origin = old.origin,
                           .description = "backends other than " + join(old.names, " and ")});
    }
}

/// A code span that no text can break out of, not even into the table around it.
std::string markdown_code(const std::string& text) {
    std::string fence = "`";
    while (text.find(fence) != std::string::npos) fence += '`';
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
    Context context(options);
    const auto layers_of = [&](const std::string& file) {
        return context.layers_with(file == "default" ? "" : context.host.absolute(file));
    };
    const Context::Layers before = layers_of(invocation.operands.at(0));
    const Context::Layers after = layers_of(invocation.operands.at(1));
    std::vector<Change> changes = cordon::diff(*before.binding.evaluator, *after.binding.evaluator);
    // Each side guards its own files, which says nothing about the policies.
    std::erase_if(changes, [](const Change& change) {
        return change.origin.layer == Layer::builtin && change.example;
    });
    add_lost_requirements(before.binding, after.binding, true, changes);
    add_lost_requirements(after.binding, before.binding, false, changes);
    const bool is_wider = std::ranges::any_of(changes, &Change::is_wider);

    if (invocation.wants_json()) {
        print_json(as_json(changes, is_wider, context.places));
    } else if (invocation.format == "markdown") {
        print(as_markdown(changes, is_wider, context.places));
    } else {
        for (const Change& change : changes)
            print(fmt::format("{} {}  ({})\n", change.is_wider ? '+' : '-',
                              describe(change, context.places), printable(change.origin.place())));
        if (changes.empty()) print("no change in meaning\n");
    }
    return is_wider ? 1 : 0;
}

} // namespace cordon
