#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "review/explanation.hpp"
#include "trust/trust.hpp"

namespace cordon {
namespace {

Access read_access(const EffectivePolicy& policy, const std::vector<std::string>& operands) {
    const auto action = from_word<Action>(operands.at(0));
    if (!action)
        throw Error("unknown action " + ticked(operands[0]), suggest(operands[0], words<Action>));
    if (operands.size() != (takes_targets(*action) ? 2 : 1))
        throw Error(ticked(operands[0]) +
                    (takes_targets(*action) ? " takes one target" : " takes no target"));
    std::string target = operands.back();
    if (!takes_paths(*action))
        return policy.access_to(*action, takes_targets(*action) ? target : "");
    for (const auto& [name, folder] : {std::pair("$TMP", &policy.places().temp_dir),
                                       std::pair("$CACHE", &policy.places().cache_dir)}) {
        if (is_within(target, name)) target.replace(0, std::string_view(name).size(), *folder);
    }
    return policy.access_to(*action, policy.host().absolute(target));
}

struct Bearing {
    const Rule* rule;
    std::string part; ///< What the rule did here.
};

std::vector<Bearing> bearings_on(const Evaluator& evaluator, const Access& access,
                                 const Decision& decision) {
    std::map<const Rule*, bool> is_excepted;
    const Hits hits = evaluator.hits(access);
    for (const Hit& hit : hits) {
        if (hit.bears_on(access.action) && !hit.is_exception) is_excepted.emplace(hit.rule, false);
    }
    for (const Hit& hit : hits) {
        if (hit.is_exception && is_excepted.contains(hit.rule)) is_excepted[hit.rule] = true;
    }
    std::vector<Bearing> bearings;
    for (const auto& [rule, excepted] : is_excepted) {
        const bool is_overruled = grants(rule->effect) != (decision.outcome() != Effect::deny);
        const bool by_organisation =
            decision.rule != nullptr && decision.rule->origin.layer == Layer::organisation;
        const char* part = rule == decision.rule   ? "decides"
                           : excepted              ? "excepts it"
                           : !is_overruled         ? "agrees"
                           : !grants(rule->effect) ? "is opened by a grant that names it"
                           : by_organisation       ? "is cancelled by your organisation"
                                                   : "is overruled";
        bearings.push_back({rule, part});
    }
    return bearings;
}

} // namespace

int commands::explain(const Invocation& invocation) {
    const EffectivePolicy for_host = load_policy(invocation.policy);
    const EffectivePolicy policy = for_host.with_private_copies();
    const Access access = read_access(policy, invocation.operands);
    const Decision decision = policy.decide_here(access);
    const std::vector<Bearing> bearings = bearings_on(policy.evaluator(), access, decision);
    const std::string fix = decision.allowed() ? "" : fix_for(access, decision, policy.places());

    const bool goes_to_copy = decision.allowed() && !for_host.evaluator().decide(access).allowed();

    if (invocation.wants_json()) {
        Json rules = Json::array();
        for (const Bearing& bearing : bearings)
            rules.emplace_back(to_json(bearing.rule->origin))["part"] = bearing.part;
        print_json(
            {{"action", word_for(access.action)},
             {"target", access.target()},
             {"decision", word_for(decision.outcome())},
             {"rule", decision.rule != nullptr ? Json(decision.rule->origin.place()) : Json()},
             {"reason", reason_for(access, decision)},
             {"fix", fix.empty() ? Json() : Json(fix)},
             {"private", goes_to_copy},
             {"rules", rules}});
    } else {
        const char* verdict = decision.allowed()                  ? "allowed"
                              : decision.outcome() == Effect::ask ? "asks"
                                                                  : "refused";
        print(fmt::format("{}: {}\n  {}\n", verdict, describe(access, policy.places()),
                          reason_for(access, decision)));
        for (const auto& [rule, part] : bearings) {
            if (rule != decision.rule)
                print(fmt::format("  {} ({}) {}\n", printable(rule->origin.place()),
                                  printable(rule->origin.statement.substr(0, 60)), part));
        }
        if (goes_to_copy)
            print("  it changes this workspace's copy, and is refused on a backend that keeps "
                  "none\n");
        if (!fix.empty()) print("  fix: " + fix + "\n");
    }
    if (!untrusted_grants(for_host).empty())
        print_error("cordon: this policy needs `cordon trust` before anything runs under it\n");
    return decision.allowed() ? 0 : 1;
}

} // namespace cordon
