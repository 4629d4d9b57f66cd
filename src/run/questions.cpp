#include "run/questions.hpp"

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

bool Questions::approves(const Access& access) {
    const std::scoped_lock one_at_a_time(asking_);
    const std::string target = access.target();
    if (const auto known = settled_.find(target); known != settled_.end() || is_closed_)
        return !is_closed_ && known->second;

    const Consent::Question question{"connect",
                                     target,
                                     "the command wants to connect to " + printable(target),
                                     {{"once", "allow this once"},
                                      {"run", "allow it for this run"},
                                      {"always", "allow it, and add it to the policy"}}};
    const auto hold_still = [&](bool paused) {
        const std::scoped_lock lock(mutex_);
        return command_ != nullptr && !is_closed_ && command_->pause(paused);
    };
    const std::string answer =
        consent_.ask(question, hold_still, [&] { return is_closed_.load(); });
    if (answer != "once") settled_[target] = answer != "no";

    const std::scoped_lock lock(mutex_);
    if (audit_ != nullptr) audit_->approval(target, answer);
    if (answer == "always") lasting_grants_.push_back("allow connect " + target);
    return answer != "no";
}

std::vector<std::string> Questions::lasting_grants() const {
    const std::scoped_lock lock(mutex_);
    return lasting_grants_;
}

} // namespace cordon
