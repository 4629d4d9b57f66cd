#include "gateway/dialer.hpp"

#include "support/proxy_tunnel.hpp"

#include <list>

namespace cordon::net {
namespace {

constexpr const char* too_many_connections =
    "Cordon needs two descriptors for each connection, and has run out; raise `ulimit -Hn`";

/// Tries addresses in turn, without waiting long for one that is silent (RFC 8305).
class Race : public std::enable_shared_from_this<Race> {
public:
    explicit Race(asio::io_context& loop) : loop_(loop), pause_(loop) {}

    Task<> run(std::vector<Address> addresses, std::uint16_t port) {
        constexpr std::chrono::milliseconds head_start{250};
        ErrorCode ignored;
        for (std::size_t next = 0; !winner && (next < addresses.size() || running_ > 0);) {
            if (next < addresses.size()) attempt(addresses[next++], port);
            if (running_ == 0) continue;
            pause_.expires_at(next < addresses.size()
                                  ? std::chrono::steady_clock::now() + head_start
                                  : std::chrono::steady_clock::time_point::max());
            co_await pause_.async_wait(into(ignored));
        }
        for (Socket& loser : attempts_) loser.close(ignored);
    }

    std::optional<Socket> winner;
    Address winning_address;
    ErrorCode error;

private:
    void attempt(const Address& address, std::uint16_t port) {
        ++running_;
        Socket& socket = attempts_.emplace_back(loop_);
        socket.async_connect(asio::ip::tcp::endpoint(to_asio(address), port),
                             [self = shared_from_this(), &socket, address](ErrorCode result) {
                                 --self->running_;
                                 if (!result && !self->winner) {
                                     socket.set_option(asio::ip::tcp::no_delay(true), result);
                                     socket.non_blocking(true, result);
                                     self->winner.emplace(std::move(socket));
                                     self->winning_address = address;
                                 } else if (self->error != asio::error::connection_refused) {
                                     self->error = result;
                                 }
                                 self->pause_.cancel();
                             });
    }

    asio::io_context& loop_;
    asio::steady_timer pause_;
    std::list<Socket> attempts_;
    std::size_t running_ = 0;
};

class Dial {
public:
    Dial(Core& core, Access access) : core_(core) { outcome_.access = std::move(access); }

    Task<Dialled> run() {
        Access& access = outcome_.access;
        const UpstreamProxy* proxy = core_.upstream.proxy_for(access);
        std::vector<Address> addresses = access.address
                                             ? std::vector{*access.address}
                                             : core_.names.listed_addresses(access.subject);
        if (access.subject == "localhost" && addresses[0] == Address::v4(127, 0, 0, 1))
            addresses.push_back(networks::loopback()[1].first);
        if (addresses.empty()) {
            if (!co_await permits(access)) co_return refused();
            if (proxy == nullptr) {
                Core::Lookup lookup = co_await core_.look_up(access.subject);
                if (lookup.addresses.empty()) co_return failed(lookup.problem);
                addresses = std::move(lookup.addresses);
            }
        }
        std::vector<Address> permitted;
        for (const Address& address : addresses) {
            Access candidate = access;
            candidate.address = address;
            if (co_await permits(candidate)) permitted.push_back(address);
        }
        if (!addresses.empty() && permitted.empty()) co_return refused();
        co_return co_await reach(std::move(permitted), proxy);
    }

private:
    Task<bool> permits(Access access) {
        const Decision decision = core_.decide_finally(access);
        const bool is_question = decision.outcome() == Effect::ask;
        if (is_question && !answer_) answer_ = co_await core_.approve(access);
        if (decision.allowed() || (is_question && answer_ == true)) co_return true;
        if (!refusal_) refusal_.emplace(std::move(access), decision);
        co_return false;
    }

    Task<Dialled> reach(std::vector<Address> addresses, const UpstreamProxy* proxy) {
        if (!addresses.empty()) outcome_.access.address = addresses[0];
        if (proxy != nullptr) proxy = core_.upstream.proxy_for(outcome_.access);
        if (proxy != nullptr) {
            if (!proxy->problem.empty()) co_return failed(proxy->problem);
            Core::Lookup lookup = co_await core_.look_up(proxy->host);
            if (lookup.addresses.empty()) co_return failed("the upstream proxy: " + lookup.problem);
            addresses = std::move(lookup.addresses);
        }
        const auto race = std::make_shared<Race>(core_.loop);
        co_await race->run(std::move(addresses),
                           proxy != nullptr ? proxy->port : outcome_.access.port);
        if (!race->winner) {
            if (race->error == asio::error::no_descriptors) co_return failed(too_many_connections);
            if (proxy == nullptr && race->error == asio::error::connection_refused)
                outcome_.result = CORDON_REFUSED_BY_SERVER;
            co_return failed((proxy != nullptr ? "the upstream proxy does not answer: "
                                               : "the server does not answer: ") +
                             race->error.message());
        }
        outcome_.server = std::move(race->winner);
        if (proxy == nullptr) {
            outcome_.access.address = race->winning_address;
        } else if (outcome_.access.port == 80) {
            outcome_.plain_proxy = proxy; // Proxies commonly refuse to tunnel to this port.
        } else if (const std::string problem = co_await open_tunnel(
                       *outcome_.server, outcome_.access.target(), proxy->authorization);
                   !problem.empty()) {
            co_return failed("the upstream proxy " + problem);
        }
        outcome_.result = CORDON_CONNECTED;
        co_return std::move(outcome_);
    }

    Dialled refused() {
        if (refusal_) core_.listener.refused(refusal_->first, refusal_->second);
        outcome_.result = CORDON_REFUSED_BY_POLICY;
        outcome_.problem = "the policy refuses " + outcome_.access.target();
        return std::move(outcome_);
    }

    Dialled failed(std::string problem) {
        core_.listener.failed(outcome_.access.target(), problem);
        outcome_.problem = std::move(problem);
        outcome_.server.reset();
        return std::move(outcome_);
    }

    Core& core_;
    Dialled outcome_;
    std::optional<bool> answer_;
    std::optional<std::pair<Access, Decision>> refusal_;
};

} // namespace

Access destination_of(Core& core, const Address& address, std::uint16_t port) {
    if (const auto name = stand_ins().name_behind(address)) {
        if (auto access = Access::connection(*name, port)) return *access;
    }
    // A name from the hosts file never reaches the gateway, so the best one for the address is
    // taken.
    std::optional<Access> best;
    for (const std::string& name : core.names.listed_names(address)) {
        Access access{Action::connect, name, port, address};
        const Decision decision = core.decide(access);
        if (decision.allowed()) return access;
        if (!best || decision.outcome() == Effect::ask) best = std::move(access);
    }
    return best.value_or(Access{Action::connect, address.text(), port, address});
}

Task<Dialled> dial(Core& core, Access access) {
    core.has_dialled = true;
    Dial attempt(core, std::move(access));
    co_return co_await attempt.run();
}

} // namespace cordon::net
