#pragma once

#include "linux/common/locked.hpp"
#include "linux/common/orders.hpp"
#include "linux/launcher/cgroup.hpp"
#include "linux/launcher/holdings.hpp"
#include "linux/launcher/network_bridge.hpp"
#include "linux/launcher/starter.hpp"

namespace cordon::sandbox {

/// The launcher's end of a run: starts the warden, and serves it until the command has finished.
class WardenProcess final : public plugin::Process {
public:
    WardenProcess(std::unique_ptr<Starter> starter, const cordon_request& request,
                  plugin::Host host, bool has_namespaces);
    ~WardenProcess() override;

    /// Before start().
    void limit(const CgroupSite& site, Resource resource, std::uint64_t value);
    /// Returns what went wrong if the command did not start.
    std::optional<std::string> start(Orders& orders, const BoundPolicy& policy,
                                     const WardenProcess* beneath);

    void signal(int number) override;
    bool pause(bool paused) override { return channel_.error_from(message::Pause{paused}) == 0; }
    cordon_outcome wait() override;
    [[nodiscard]] std::string note() const override { return reports_.own().note(); }

    /// Null once the sandbox has ended.
    Locked<std::unique_ptr<Holdings>>& holdings() const { return holdings_; }

    // For a live sandbox.
    void release_holdings();
    [[nodiscard]] const Channel& channel() const { return channel_; }
    void stop_publishing() { network_.stop_publishing(); }
    /// An overlay remembers what it has looked up, even where the host has changed it since. A
    /// remount makes it forget.
    void refresh_copies() const;
    CommandReports& reports() { return reports_; }

private:
    struct Limited {
        const Cgroup* group = nullptr;
        std::uint64_t times_exceeded = 0; ///< When a command last ended.
    };

    void lend_own_streams(Launch& launch, message::Start& start);
    std::optional<message::ToLauncher> next_message();

    // One for each kind of message.
    template <class AboutCommand>
    void handle(AboutCommand& news) {
        reports_.of(news.command)->add(news);
    }
    static void handle(message::Failed& failure) { failure.raise(); }
    void handle(message::Finished& end);
    void handle(message::CommandGone& gone) { reports_.close(gone.command); }
    void handle(message::HitLimit& limit);
    void handle(message::ListGuarded& question);
    void handle(message::BeginStep& question);
    void handle(message::AskToWrite& question);
    void handle(message::MayConnect& question);
    void handle(message::ReclaimTerminal& question);
    void handle(message::ServeDns& socket) { network_.serve_dns(socket); }
    void handle(message::Relay& streams) { network_.relay(streams); }
    void handle(message::OpenNetwork& question) { network_.open(question); }
    void handle(message::Publish& question) { network_.publish(question); }
    static void handle(message::OpenSocket& question) { NetworkBridge::open_socket(question); }

    void reclaim_terminal() const;

    plugin::Host host_;
    std::string lock_path_;
    std::string ledger_path_;
    mutable Locked<std::unique_ptr<Holdings>> holdings_;
    std::unique_ptr<Starter> starter_;
    const Channel& channel_;
    bool has_namespaces_ = false;
    const WardenProcess* beneath_ = nullptr;
    std::vector<Fd> overlays_; ///< Under the lock of `holdings_`.
    Fd terminal_;              ///< Open if this process had the terminal at the start.
    std::map<std::string, Cgroup> cgroups_;
    std::map<Resource, Limited> limited_;
    CommandReports reports_;
    NetworkBridge network_;
};

} // namespace cordon::sandbox
