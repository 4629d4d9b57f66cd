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
    void limit(const Cgroup::Site& site, Resource resource, std::uint64_t value);
    /// Returns what went wrong if the command did not start.
    std::optional<std::string> start(Orders& orders, const BoundPolicy& policy);

    void signal(int number) override;
    bool pause(bool paused) override { return channel_.ask({Topic::pause, paused ? 1 : 0}) == 0; }
    cordon_outcome wait() override;
    [[nodiscard]] std::string note() const override { return note_; }

private:
    std::optional<Message> next_message();
    void report(const Message& message) const;
    cordon_outcome outcome_of(int status);
    void reclaim_terminal() const;

    plugin::Host host_;
    std::string lock_path_;
    std::unique_ptr<Starter> starter_;
    const Channel& channel_;
    Fd terminal_; ///< Open if this process had the terminal at the start.
    std::map<std::string, Cgroup> cgroups_;
    std::map<Resource, const Cgroup*> limited_;
    NetworkBridge network_;
    bool is_out_of_memory_ = false;
    std::string note_;
    Paths made_empty_;
};

} // namespace cordon::sandbox
