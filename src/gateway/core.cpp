#include "gateway/core.hpp"

#include "os/files.hpp"

#include <thread>

namespace cordon::net {
namespace {

using Clock = std::chrono::steady_clock;

bool has_name_restriction(const BoundPolicy& policy) {
    bool found = false;
    for (const Rule& rule : policy.rules) {
        if (rule.action != Action::connect) continue;
        for_each_target(rule, [&](const Hit& hit) {
            found =
                found || (hit.restricts() && std::get<HostPattern>(*hit.target).networks.empty());
        });
    }
    return found;
}

Core::Lookup resolve_now(const std::string& name) {
    asio::io_context unused;
    ErrorCode error;
    Core::Lookup lookup;
    for (const auto& entry : asio::ip::tcp::resolver(unused).resolve(
             name, "", asio::ip::resolver_base::flags{}, error)) {
        const asio::ip::address address = entry.endpoint().address();
        lookup.addresses.push_back(
            {(address.is_v4() ? asio::ip::make_address_v6(asio::ip::v4_mapped, address.to_v4())
                              : address.to_v6())
                 .to_bytes()});
    }
    lookup.is_unknown = error == asio::error::host_not_found || error == asio::error::no_data;
    if (lookup.addresses.empty())
        lookup.problem =
            lookup.is_unknown ? "DNS does not know the name" : "DNS failed: " + error.message();
    return lookup;
}

} // namespace

struct Core::CachedLookup {
    Event done;
    Lookup lookup = {};
    Clock::time_point expires = Clock::time_point::max();
};

// NOLINTNEXTLINE(*-member-init): `scratch` is written before it is read.
Core::Core(const Evaluator& evaluator, Upstream upstream, GatewayListener& listener,
           Secrets* secrets)
    : evaluator(evaluator), upstream(std::move(upstream)), listener(listener), secrets(secrets),
      names(os::read_or_empty(os::hosts_file())),
      restricts_names(has_name_restriction(evaluator.policy())),
      mailbox_(std::make_shared<Mailbox>()) {
    mailbox_->loop = &loop;
}

Core::~Core() {
    const std::scoped_lock lock(mailbox_->mutex);
    mailbox_->loop = nullptr;
}

Task<> Core::in_background(std::function<void()> work) {
    // The event lives in this task, which the loop destroys along with any handler that names it.
    Event done(loop);
    std::thread([work = std::move(work), mailbox = mailbox_, &done] {
        try {
            work();
        } catch (
            const std::exception&) { // NOLINT(*-empty-catch): the result keeps its failing default.
        }
        const std::scoped_lock lock(mailbox->mutex);
        if (mailbox->loop != nullptr) asio::post(*mailbox->loop, [&done] { done.set(); });
    }).detach();
    co_await done.wait();
}

Task<Core::Lookup> Core::look_up(std::string name) {
    std::shared_ptr<CachedLookup> cached = lookups_[name];
    if (!cached || cached->expires < Clock::now()) {
        cached = lookups_[name] = std::make_shared<CachedLookup>(CachedLookup{Event(loop)});
        const auto result =
            std::make_shared<Lookup>(Lookup{{}, false, "no thread is free to ask DNS"});
        std::function<void()> work = [result, name] { *result = resolve_now(name); };
        try {
            co_await in_background(std::move(work));
        } catch (const std::system_error&) { // NOLINT(*-empty-catch): others wait for the failure.
        }
        cached->lookup = *result;
        cached->expires = Clock::now() + std::chrono::seconds(result->addresses.empty() ? 1 : 30);
        cached->done.set();
    }
    co_await cached->done.wait();
    co_return cached->lookup;
}

Decision Core::decide(Access& access) {
    if (access.address && !is_loopback(*access.address)) {
        if (Clock::now() > own_addresses_expire_) {
            own_addresses_ = os::own_addresses();
            own_addresses_expire_ = Clock::now() + std::chrono::seconds(1);
        }
        access.note_own_addresses(own_addresses_);
    }
    const Decision at_launch = evaluator.decide(access);
    if (at_launch.allowed() || newer_rules_ == nullptr) return at_launch;
    const Decision now = newer_rules_->decide(access);
    return now.allowed() ? now : at_launch;
}

Decision Core::decide_finally(Access& access) {
    if (const Decision known = decide(access); known.allowed()) return known;
    newer_rules_ = listener.newer_rules();
    restricts_names |= newer_rules_ != nullptr && has_name_restriction(newer_rules_->policy());
    return decide(access);
}

Task<bool> Core::approve(Access access) {
    // Connections that come while a person is being asked share the answer.
    const std::string target = access.target();
    auto question = questions_[target];
    if (!question) {
        question = questions_[target] =
            std::make_shared<std::pair<Event, bool>>(Event(loop), false);
        const auto answer = std::make_shared<bool>(false);
        std::function<void()> work = [answer, ask = listener.question_about(access)] {
            *answer = ask();
        };
        try {
            co_await in_background(std::move(work));
        } catch (const std::system_error&) { // NOLINT(*-empty-catch): with no thread, it is a no.
        }
        questions_.erase(target);
        question->second = *answer;
        question->first.set();
    }
    co_await question->first.wait();
    co_return question->second;
}

} // namespace cordon::net
