#include "run/questions.hpp"

#include "review/explanation.hpp"

namespace cordon {

void Questions::open(const BackendProcess& command) {
    const std::scoped_lock lock(mutex_);
    command_ = &command;
}

void Questions::close() {
    is_closed_ = true;
    // A question in progress must first put the terminal back, or end its approver.
    const std::scoped_lock none_in_progress(asking_);
    const std::scoped_lock lock(mutex_);
    command_ = nullptr;
    audit_ = nullptr;
}

bool Questions::approves(const Access& access) noexcept try {
    return ask(access);
} catch (const std::exception&) {
    return false;
}

Consent::Question Questions::question_for(const Access& access, const Rule* rule) const {
    const std::string target = access.target();
    const std::pair<std::string, std::string> always{"always",
                                                     "allow it, and add it to the policy"};
    if (rule == nullptr) {
        return {"connect",
                target,
                "the command wants to connect to " + printable(target),
                {{"once", "allow this once"}, {"run", "allow it for this run"}, always}};
    }
    return {"write",
            target,
            "the command wants to " + describe(access, policy_.places()),
            {{"once", "allow this path, until the command ends"},
             {"run", "allow all of " + ticked(rule->origin.statement) + ", until it ends"},
             always}};
}

bool Questions::ask(const Access& access) {
    const std::scoped_lock one_at_a_time(asking_);
    const std::string target = access.target();
    if (const auto known = settled_.find(target); known != settled_.end() || is_closed_)
        return !is_closed_ && known->second;
    const bool is_write = access.action == Action::write;
    const Rule* rule = is_write ? policy_.evaluator().decide(access).rule : nullptr;
    if (opened_.contains(rule)) return true;
    // That is no answer: the user may yet start `cordon watch`.
    const bool is_heard = consent_.has_anyone_to_ask();

    const auto hold_still = [&](bool paused) {
        const std::scoped_lock lock(mutex_);
        return command_ != nullptr && !is_closed_ && command_->pause(paused);
    };
    const std::string answer =
        consent_.ask(question_for(access, rule), hold_still, [&] { return is_closed_.load(); });
    if (is_heard && (is_write || answer != "once")) settled_[target] = answer != "no";
    if (rule != nullptr && answer == "run") opened_.insert(rule);

    const std::scoped_lock lock(mutex_);
    if (audit_ != nullptr) audit_->approval(access, answer);
    if (answer == "always")
        lasting_grants_.push_back(is_write ? "allow write " + policy_.places().speller.path(target)
                                           : "allow connect " + target);
    return answer != "no";
}

std::vector<std::string> Questions::lasting_grants() const {
    const std::scoped_lock lock(mutex_);
    return lasting_grants_;
}

} // namespace cordon
