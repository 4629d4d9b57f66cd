#include "run/consent.hpp"

#include "os/process.hpp"
#include "os/terminal.hpp"
#include "secrets/values.hpp"
#include "support/json.hpp"

namespace cordon {

bool Consent::has_terminal(const PolicyOptions& options) {
    // In a session the terminal, if there is one, is the agent's.
    return options.session.empty() && os::has_person_at_terminal();
}

Consent::Consent(const EffectivePolicy& policy)
    : approver_(policy.settings().approver), workspace_(policy.places().workspace),
      has_terminal_(has_terminal(policy.project().options)) {
    if (!approver_.empty()) environment_ = helper_environment(policy);
}

std::string Consent::ask_approver(const Question& question,
                                  const std::function<bool()>& is_moot) const {
    Json request{{"kind", question.kind},
                 {"target", question.target},
                 {"text", question.text},
                 {"workspace", os::to_native(workspace_)}};
    for (const auto& choice : question.choices) request["choices"].push_back(choice.first);
    const os::Captured result =
        os::capture({approver_}, environment_, "/", json_text(request) + "\n", false, is_moot);
    const std::string answer(trim(result.output));
    const bool is_offered = std::ranges::any_of(
        question.choices, [&](const auto& choice) { return choice.first == answer; });
    return result.status == 0 && is_offered ? answer : "no";
}

std::string Consent::ask(const Question& question, const std::function<bool(bool)>& hold_still,
                         const std::function<bool()>& is_moot) const {
    if (!approver_.empty() && question.kind != "rerun") return ask_approver(question, is_moot);
    if (!has_terminal_ || (hold_still && !hold_still(true))) return "no";

    // A command can make the terminal type, by asking it questions, but cannot know these codes.
    std::string text = "cordon: " + question.text + "\n";
    std::map<std::string, std::string> by_code;
    for (const auto& [word, meaning] : question.choices) {
        const std::string code = word[0] + lowercase(os::random_text(3));
        by_code[code] = word;
        text += fmt::format("  {}  {}\n", code, meaning);
    }
    const auto typed = os::ask_at_terminal(text + "Type a code, or press Enter for no: ",
                                           [&] { return !is_moot || !is_moot(); });
    if (hold_still) hold_still(false);
    const auto chosen = by_code.find(lowercase(typed.value_or("")));
    return chosen == by_code.end() ? "no" : chosen->second;
}

} // namespace cordon
