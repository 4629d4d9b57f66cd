#include "session/room.hpp"

#include "os/signals.hpp"
#include "run/backend_choice.hpp"

namespace cordon::session {
namespace {

/// A live sandbox is planned like any other, and this is never run.
CommandSpec no_command() { return {{"true"}, {}}; }

} // namespace

Room::Room(SharedPolicy policy, const std::vector<Manifest>& backends,
           std::shared_ptr<Room> beneath)
    : beneath_(std::move(beneath)), first_policy_(std::move(policy)),
      audit_(first_policy_->project()),
      account_(*first_policy_, *first_policy_,
               {.on_failure = [this](const std::string& target,
                                     const std::string& why) { tell_commands(target, why); }},
               audit_),
      request_(*first_policy_, no_command()) {
    account_.prepare_folders();
    backend_ = choose_backend(backends, *first_policy_, request_, account_, [&](Backend& backend) {
        if (backend.extension<cordon_sessions_1>() == nullptr) throw NoLiveSessions();
        sandbox_ = backend.open(beneath_ ? beneath_->sandbox_.get() : nullptr);
    });
    server_ = std::thread([this] { serve(); });
}

Room::~Room() {
    end("");
    backend_->stop_watching();
    sandbox_.reset();
}

void Room::serve() {
    std::string why = "the session's sandbox was ended from inside, and the command with it";
    try {
        while (sandbox_->wait().kind == CORDON_STOPPED) {
        }
    } catch (const std::exception& error) {
        why = error.what();
    }
    const std::scoped_lock lock(mutex_);
    if (!why_ended_) why_ended_ = why;
}

bool Room::update(const EffectivePolicy& policy) try {
    const BackendRequest request(policy, no_command());
    Backend planned(backend(), policy, nullptr);
    planned.compile(request);
    planned.require_enforceable();
    return planned.update(*sandbox_);
} catch (const Error&) {
    return false; // A new sandbox meets the same obstacle, and reports it.
}

void Room::end(const std::string& why) {
    std::call_once(ending_, [&] {
        if (const std::scoped_lock lock(mutex_); !why_ended_) why_ended_ = why;
        sandbox_->signal(os::kill_signal);
        server_.join();
        const std::scoped_lock lock(mutex_);
        for (const Visit* visit : visitors_) {
            if (visit->inner_runs_) visit->inner_runs_->end();
        }
    });
}

std::optional<std::string> Room::why_ended() const {
    const std::scoped_lock lock(mutex_);
    return why_ended_;
}

bool Room::is_empty() const {
    const std::scoped_lock lock(mutex_);
    return visitors_.empty();
}

void Room::tell_commands(const std::string& target, const std::string& why) const {
    const std::scoped_lock lock(mutex_);
    for (const Visit* visit : visitors_) visit->account_.failed(target, why);
}

Room::Visit::Visit(std::shared_ptr<Room> room, Account& account)
    : room(std::move(room)), account_(account) {
    const std::scoped_lock lock(this->room->mutex_);
    this->room->visitors_.insert(this);
}

void Room::Visit::keep(std::unique_ptr<InnerRuns> inner_runs) {
    const std::scoped_lock lock(room->mutex_);
    inner_runs_ = std::move(inner_runs);
}

Room::Visit::~Visit() {
    if (inner_runs_) inner_runs_->end();
    const std::scoped_lock lock(room->mutex_);
    room->visitors_.erase(this);
}

} // namespace cordon::session
