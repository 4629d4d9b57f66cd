#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "policy/explanation.hpp"
#include "policy/lints.hpp"
#include "policy/trust.hpp"

namespace cordon {
namespace {

struct Line {
    std::string text;
    const Origin* origin;
    Json details = Json::object();
    std::string remark = {};
};

Line rule_line(Context& context, const Rule& rule) {
    Line line{spell(rule, context.places),
              &rule.origin,
              {{"effect", word_for(rule.effect)}, {"action", word_for(rule.action)}}};
    for (const auto& [key, targets] :
         {std::pair("targets", &rule.targets), std::pair("except", &rule.except)}) {
        line.details[key] = Json::array();
        for (const Target& target : *targets) line.details[key].push_back(text_of(target));
    }
    for (const Target& target : rule.targets) {
        const Rule* denial = grants(rule.effect) && !rule.origin.is_standard
                                 ? cancelling_rule(context.evaluator(), rule, target)
                                 : nullptr;
        if (denial == nullptr) continue;
        line.details["cancelled"].push_back(
            {{"target", text_of(target)}, {"by", denial->origin.place()}});
        line.remark +=
            fmt::format("; {} is cancelled by {}{}", spell_target(target, context.places),
                        denial->origin.layer == Layer::organisation ? "your organisation, at " : "",
                        printable(denial->origin.place()));
    }
    return line;
}

std::vector<Line> effective_lines(Context& context) {
    std::vector<Line> lines;
    const BoundPolicy& policy = context.policy();
    for (const Rule& rule : policy.rules) lines.push_back(rule_line(context, rule));
    const auto add_as_written = [&](const auto& statements) {
        for (const auto& statement : statements)
            lines.push_back({printable(statement.origin.statement), &statement.origin});
    };
    add_as_written(policy.settings);
    add_as_written(policy.secrets);
    add_as_written(policy.limits);
    add_as_written(context.layers().binding.backend_requirements);
    std::ranges::stable_sort(lines, {}, [](const Line& line) {
        return std::tie(line.origin->layer, line.origin->file, line.origin->line);
    });
    return lines;
}

} // namespace

int commands::policy(const Invocation& invocation) {
    Context context(invocation.policy);
    const std::vector<Line> lines = effective_lines(context);
    const bool is_trusted = untrusted_grants(context).empty();
    if (invocation.wants_json()) {
        Json statements = Json::array();
        for (const Line& line : lines) {
            Json& entry = statements.emplace_back(to_json(*line.origin));
            entry["text"] = line.text;
            entry["tolerated_on"] = line.origin->tolerated_on;
            entry.update(line.details);
        }
        print_json({{"workspace", context.places.workspace},
                    {"policy", context.project_file.empty() ? Json() : Json(context.project_file)},
                    {"trusted", is_trusted},
                    {"statements", statements}});
        return 0;
    }
    print(
        fmt::format("# workspace: {}\n# policy: {}{}\n", printable(context.places.workspace),
                    context.project_file.empty() ? "the default" : printable(context.project_file),
                    is_trusted ? "" : " (needs `cordon trust`)"));
    const Origin* previous = nullptr;
    for (const Line& line : lines) {
        if (previous == nullptr || previous->layer != line.origin->layer)
            print("\n# ---- " + word_for(line.origin->layer) + " ----\n");
        previous = line.origin;
        const auto& tolerated = line.origin->tolerated_on;
        print(fmt::format(
            "{}  # {}{}{}\n", line.text, printable(line.origin->place()), line.remark,
            tolerated.empty() ? "" : "; may be partial on " + printable(join(tolerated, ", "))));
    }
    return 0;
}

} // namespace cordon
