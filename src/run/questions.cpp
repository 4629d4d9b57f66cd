#include "run/questions.hpp"

#include <thread>

namespace cordon {

void Questions::open(const Backend& backend) {
    const std::scoped_lock lock(mutex_);
    backend_ = &backend;
}

void Questions::close() {
    is_closed_ = true;
    // A question at the terminal must put the terminal back first.
    while (is_at_terminal_) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    const std::scoped_lock lock(mutex_);
    backend_ = nullptr;
    audit_ = nullptr;
}

bool Questions::approves(const Access& access) {
    const std::scoped_lock one_at_a_time(asking_);
    const std::string target = access.target();
    if (const auto known = settled_.find(target); known != settled_.end() || is_closed_) return !is_closed_ && known->second;

    const Consent::Question question{"connect", target, "the command wants to connect to " + printable(target),
                                     {{"once", "allow this once"}, {"run", "allow it for this run"}, {"always", "allow it, and add it to the policy"}}};
    const auto hold_still = [&](bool paused) {
        const std::scoped_lock lock(mutex_);
        const bool is_done = backend_ != nullptr && !is_closed_ && backend_->pause(paused);
        is_at_terminal_ = paused && is_done;
        return is_done;
    };
    const std::string answer = consent_.ask(question, hold_still, [&] { return is_closed_.load(); });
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
