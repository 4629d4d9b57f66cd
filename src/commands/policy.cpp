#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "review/explanation.hpp"
#include "review/lints.hpp"
#include "trust/trust.hpp"

namespace cordon {
namespace {

struct Line {
    std::string text;
    const Origin* origin;
    Json details = Json::object();
    std::string remark = {};
};

Line rule_line(const EffectivePolicy& policy, const Rule& rule) {
    Line line{spell(rule, policy.places()),
              &rule.origin,
              {{"effect", word_for(rule.effect)}, {"action", word_for(rule.action)}}};
    if (rule.is_for_private_folder) line.details["private"] = true;
    for (const auto& [key, targets] :
         {std::pair("targets", &rule.targets), std::pair("except", &rule.except)}) {
        line.details[key] = Json::array();
        for (const Target& target : *targets) line.details[key].push_back(text_of(target));
    }
    for (const Target& target : rule.targets) {
        const Rule* denial = grants(rule.effect) && !rule.origin.is_standard
                                 ? cancelling_rule(policy.evaluator(), rule, target)
                                 : nullptr;
        if (denial == nullptr) continue;
        line.details["cancelled"].push_back(
            {{"target", text_of(target)}, {"by", denial->origin.place()}});
        line.remark +=
            fmt::format("; {} is cancelled by {}{}", spell_target(target, policy.places()),
                        denial->origin.layer == Layer::organisation ? "your organisation, at " : "",
                        printable(denial->origin.place()));
    }
    return line;
}

std::vector<Line> effective_lines(const EffectivePolicy& policy) {
    std::vector<Line> lines;
    const BoundPolicy& bound = policy.bound();
    for (const Rule& rule : bound.rules) lines.push_back(rule_line(policy, rule));
    const auto add_as_written = [&](const auto& statements) {
        for (const auto& statement : statements)
            lines.push_back({printable(statement.origin.statement), &statement.origin});
    };
    add_as_written(bound.settings);
    add_as_written(bound.secrets);
    add_as_written(bound.limits);
    add_as_written(bound.backend_requirements);
    std::ranges::stable_sort(lines, {}, [](const Line& line) {
        return std::tie(line.origin->layer, line.origin->file, line.origin->line);
    });
    return lines;
}

} // namespace

int commands::policy(const Invocation& invocation) {
    const EffectivePolicy policy = load_policy(invocation.policy);
    const std::vector<Line> lines = effective_lines(policy);
    const bool is_trusted = untrusted_grants(policy).empty();
    if (invocation.wants_json()) {
        Json statements = Json::array();
        for (const Line& line : lines) {
            Json& entry = statements.emplace_back(to_json(*line.origin));
            entry["text"] = line.text;
            entry["tolerated_on"] = line.origin->tolerated_on;
            entry.update(line.details);
        }
        print_json(
            {{"workspace", policy.places().workspace},
             {"policy",
              policy.project().policy_file.empty() ? Json() : Json(policy.project().policy_file)},
             {"trusted", is_trusted},
             {"statements", statements}});
        return 0;
    }
    print(fmt::format("# workspace: {}\n# policy: {}{}\n", printable(policy.places().workspace),
                      policy.project().policy_file.empty()
                          ? "the default"
                          : printable(policy.project().policy_file),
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
