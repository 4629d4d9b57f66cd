#pragma once

#include "policy/effective_policy.hpp"
#include "run/watchers.hpp"

namespace cordon {

/// Gets a person's answer: from the approver program if there is one, else in `cordon watch` if
/// that is running, else at the terminal. With nobody to ask, the answer is no.
class Consent {
public:
    explicit Consent(const EffectivePolicy& policy);

    struct Question {
        std::string kind;   ///< "connect", "write", "bypass" or "rerun".
        std::string target; ///< For the approver.
        std::string text;   ///< For the person.
        /// Each is a word for the approver, and what it means.
        std::vector<std::pair<std::string, std::string>> choices;
    };

    static bool has_terminal(const PolicyOptions& options);
    /// Returns the chosen word, or "no".
    static std::string ask_at_terminal(const Question& question,
                                       const std::function<bool()>& is_moot);

    [[nodiscard]] bool has_anyone_to_ask() const;

    /// Returns the chosen word, or "no". `hold_still` is called around a question at the terminal,
    /// and returns false if the command cannot be kept from interfering. `is_moot` ends the wait.
    [[nodiscard]] std::string ask(const Question& question,
                                  const std::function<bool(bool)>& hold_still = {},
                                  const std::function<bool()>& is_moot = {}) const;

private:
    [[nodiscard]] std::string ask_elsewhere(const Question& question,
                                            const std::function<bool()>& is_moot) const;

    Watchers watchers_;
    std::string approver_;
    os::Environment environment_;
    std::string workspace_;
    bool has_terminal_;
};

} // namespace cordon
