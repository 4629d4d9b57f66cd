#pragma once

#include "linux/common/orders.hpp"
#include "linux/launcher/cgroup.hpp"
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
    std::optional<std::string> start(Orders& orders, const BoundPolicy& policy);

    void signal(int number) override;
    bool pause(bool paused) override { return channel_.error_from(message::Pause{paused}) == 0; }
    cordon_outcome wait() override;
    [[nodiscard]] std::string note() const override { return note_; }

private:
    std::optional<message::ToLauncher> next_message();

    // One for each kind of message. Those that end a wait set `outcome_`.
    static void handle(const message::Failed& failure) { failure.raise(); }
    void handle(const message::Stopped& stop) { outcome_ = {CORDON_STOPPED, stop.signal}; }
    void handle(const message::Finished& end);
    void handle(const message::EndedLeftovers& leftovers);
    void handle(const message::HitLimit& limit);
    void handle(const message::Refused& refusal);
    void handle(const message::RefusedByBroker& refusal) const;
    void handle(const message::ClosedFeature& closed) { closed_features_.insert(closed.feature); }
    void handle(message::ListGuarded& question) const;
    void handle(message::ReclaimTerminal& question) const;
    void handle(message::ServeDns& socket) { network_.serve_dns(socket); }
    void handle(message::Relay& streams) { network_.relay(streams); }
    void handle(message::OpenNetwork& question) { network_.open(question); }
    void handle(message::Publish& question) { network_.publish(question); }
    static void handle(message::OpenSocket& question) { NetworkBridge::open_socket(question); }

    void reclaim_terminal() const;

    plugin::Host host_;
    std::string lock_path_;
    std::string ledger_path_;
    std::unique_ptr<Starter> starter_;
    const Channel& channel_;
    Fd terminal_; ///< Open if this process had the terminal at the start.
    std::map<std::string, Cgroup> cgroups_;
    std::map<Resource, const Cgroup*> limited_;
    NetworkBridge network_;
    std::optional<cordon_outcome> outcome_;
    bool is_out_of_memory_ = false;
    std::string note_;
    Paths made_empty_;
    std::set<message::ClosedFeature::Feature> closed_features_;
};

} // namespace cordon::sandbox
