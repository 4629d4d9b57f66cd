#pragma once

#include "cordon/plugin/sessions.hpp"
#include "linux/launcher/cgroup.hpp"
#include "linux/launcher/file_plan.hpp"
#include "linux/launcher/holdings.hpp"
#include "linux/launcher/starter.hpp"

namespace cordon::sandbox {

class WardenProcess;

inline constexpr cordon_records_1 records{.records_steps = 1};

/// The variables that the host gives a command, as they must be in the sandbox of `orders`.
std::vector<std::string> environment_inside(const Orders& orders,
                                            std::vector<std::string> variables);

/// What the three Linux backends have in common: all but how the warden is started.
class LinuxPlan : public plugin::LivePlan {
public:
    /// Gives the verdicts. Each of `private_copies` is a folder that is to have a copy in its
    /// place.
    LinuxPlan(const plugin::Request& request, plugin::Host host, const plugin::Verdicts& verdicts,
              bool has_namespaces, Paths private_copies = {});

    [[nodiscard]] std::string describe() const override;
    std::unique_ptr<plugin::Process> launch(std::uint64_t blocked_signals) override;
    std::unique_ptr<plugin::LiveSandbox> open(plugin::LiveSandbox* beneath) override;

    [[nodiscard]] const Orders& orders() const { return orders_; }
    [[nodiscard]] const FilePlan& files() const { return files_; }
    [[nodiscard]] const BoundPolicy& policy() const { return request_.policy(); }

    /// Throws if the broker cannot work on this system. Returns how it will.
    static std::string probe_broker(const plugin::Host& host, bool thorough, bool has_namespaces);
    /// The kernel's Landlock ABI, or the lower `landlock-abi` setting.
    static int landlock_abi(const plugin::Host& host);

protected:
    [[nodiscard]] virtual Starter::Recipe recipe() const = 0;
    [[nodiscard]] virtual std::vector<std::string> late_arguments() const = 0;
    /// Before the mounts are sent, which it may complete. `beneath` may be null.
    virtual std::unique_ptr<Holdings> take_holdings(const Holdings* /*beneath*/) {
        return std::make_unique<Holdings>();
    }
    /// Turns what the starter printed into a cause and a fix.
    [[nodiscard]] virtual Error explain_failure(const std::string& output) const {
        return Error(output);
    }

    [[nodiscard]] bool uses_host_temp() const;

    const plugin::Request& request_;
    plugin::Host host_;
    FilePlan files_;
    Orders orders_;

private:
    std::unique_ptr<WardenProcess> start_warden(std::unique_ptr<Starter> starter,
                                                const WardenProcess* beneath);
    void judge_rule(const Rule& rule, const plugin::Verdicts& verdicts) const;
    void judge_rules(const plugin::Verdicts& verdicts) const;
    void plan_limit(const Limit& limit, const plugin::Verdicts& verdicts);

    std::map<Resource, CgroupSite> cgroup_sites_;
};

} // namespace cordon::sandbox
