#pragma once

#include "gateway/gateway.hpp"
#include "gateway/name_table.hpp"
#include "support/async.hpp"

#include <atomic>
#include <mutex>

namespace cordon::net {

/// What the gateway's tasks share. It is used on the loop's thread alone.
class Core {
public:
    Core(const Evaluator& evaluator, Upstream upstream, GatewayListener& listener,
         Secrets* secrets);
    Core(const Core&) = delete;
    Core& operator=(const Core&) = delete;
    ~Core();

    struct Lookup {
        std::vector<Address> addresses;
        bool is_unknown = false; ///< As against a resolver that did not answer.
        std::string problem;
    };

    /// Asks the system's resolver. One answer serves a name's connections for a while.
    Task<Lookup> look_up(std::string name);
    /// Fills in whether the address is this machine's own.
    Decision decide(Access& access);
    /// The same, but before a refusal it looks for a rule that `cordon allow` has added.
    Decision decide_finally(Access& access);
    /// Turns a question into a yes or a no.
    Task<bool> approve(Access access);
    /// Runs `work`, which may block, on a thread of its own. It must touch nothing of the caller's.
    Task<> in_background(std::function<void()> work);

    std::atomic<bool> has_dialled = false; ///< Any thread may read this.
    std::array<char, 1 << 16> scratch;     ///< For bytes that are dealt with before the next wait.
    std::size_t dials_in_progress = 0;
    std::size_t uploads_in_progress = 0;
    std::uint64_t progress = 0; ///< Goes up whenever an upload moves.

    const Evaluator& evaluator;
    const Upstream upstream;
    GatewayListener& listener;
    Secrets* const secrets;
    NameTable names;
    bool restricts_names; ///< Some deny or guard goes by a host's name.
    asio::io_context loop{1};

private:
    struct CachedLookup;
    /// Lets a thread that outlasts the run find out that the loop is gone.
    struct Mailbox {
        std::mutex mutex;
        asio::io_context* loop = nullptr;
    };

    const Evaluator* newer_rules_ = nullptr;
    std::shared_ptr<Mailbox> mailbox_;
    std::map<std::string, std::shared_ptr<CachedLookup>> lookups_;
    std::map<std::string, std::shared_ptr<std::pair<Event, bool>>> questions_;
    std::vector<Address> own_addresses_;
    std::chrono::steady_clock::time_point own_addresses_expire_;
};

/// Keeps the gateway from stopping while bytes of the command's may still be on their way out.
class InProgress {
public:
    explicit InProgress(std::size_t& count) : count_(count) { ++count_; }
    InProgress(const InProgress&) = delete;
    InProgress& operator=(const InProgress&) = delete;
    ~InProgress() { --count_; }

private:
    std::size_t& count_;
};

inline asio::ip::address to_asio(const Address& address) {
    const asio::ip::address_v6 v6(address.bytes);
    return address.is_v4() ? asio::ip::address(asio::ip::make_address_v4(asio::ip::v4_mapped, v6))
                           : v6;
}

} // namespace cordon::net
