#include "run/consent.hpp"

#include "os/process.hpp"
#include "os/terminal.hpp"
#include "secrets/values.hpp"

#include <ranges>

namespace cordon {

bool Consent::has_terminal(const PolicyOptions& options) {
    // In a session the terminal, if there is one, is the agent's.
    return options.session.empty() && os::has_person_at_terminal();
}

Consent::Consent(const EffectivePolicy& policy)
    : watchers_(policy.host()), approver_(policy.settings().approver),
      workspace_(policy.places().workspace), has_terminal_(has_terminal(policy.project().options)) {
    if (!approver_.empty()) environment_ = helper_environment(policy);
}

bool Consent::has_anyone_to_ask() const {
    return !approver_.empty() || has_terminal_ || watchers_.can_answer();
}

std::string Consent::ask_elsewhere(const Question& question,
                                   const std::function<bool()>& is_moot) const {
    Json request{{"kind", question.kind},
                 {"target", question.target},
                 {"text", question.text},
                 {"workspace", os::to_native(workspace_)}};
    std::string answer;
    if (approver_.empty()) {
        request["choices"] = question.choices;
        answer = watchers_.ask(request, is_moot);
    } else {
        for (const auto& choice : question.choices) request["choices"].push_back(choice.first);
        const os::Captured result =
            os::capture({approver_}, environment_, "/", json_text(request) + "\n", false, is_moot);
        if (result.status == 0) answer = trim(result.output);
    }
    return std::ranges::contains(question.choices | std::views::keys, answer) ? answer : "no";
}

std::string Consent::ask(const Question& question, const std::function<bool(bool)>& hold_still,
                         const std::function<bool()>& is_moot) const {
    if (question.kind != "rerun" && (!approver_.empty() || watchers_.can_answer()))
        return ask_elsewhere(question, is_moot);
    if (!has_terminal_ || (hold_still && !hold_still(true))) return "no";
    std::string answer = ask_at_terminal(question, is_moot);
    if (hold_still) hold_still(false);
    return answer;
}

std::string Consent::ask_at_terminal(const Question& question,
                                     const std::function<bool()>& is_moot) {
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
    const auto chosen = by_code.find(lowercase(typed.value_or("")));
    return chosen == by_code.end() ? "no" : chosen->second;
}

} // namespace cordon
