#pragma once

#include "cordon/plugin/sessions.hpp"
#include "linux/launcher/footing.hpp"
#include "linux/launcher/warden_process.hpp"

namespace cordon::sandbox {

class LinuxPlan;

/// The launcher's end of a live sandbox.
class LiveWarden final : public plugin::LiveSandbox {
public:
    LiveWarden(std::unique_ptr<WardenProcess> warden, const LinuxPlan& plan, Footing footing);

    [[nodiscard]] const WardenProcess& warden() const { return *warden_; }
    /// For join_flag.
    [[nodiscard]] std::vector<Fd> namespaces() const;

    void signal(int number) override { warden_->signal(number); }
    cordon_outcome wait() override;

    [[nodiscard]] bool is_current(const std::string& working_dir) const override;
    bool update(plugin::LivePlan& plan) override;
    int open_terminal() override;
    std::unique_ptr<Process> start(const cordon_command_1& command, plugin::Host host) override;
    std::map<std::int64_t, std::string> list() override;

private:
    [[nodiscard]] bool has_current_holdings() const;

    std::unique_ptr<WardenProcess> warden_;
    const Orders orders_;
    const std::map<std::string, std::string> links_;
    const Paths private_copies_;
    const std::map<Resource, std::uint64_t> limits_;
    mutable std::mutex footing_mutex_;
    Footing footing_;
};

} // namespace cordon::sandbox
