#include "linux/launcher/linux_plan.hpp"

#include <sys/prctl.h>

namespace cordon::sandbox {
namespace {

Starter::Recipe keeper_recipe() {
    return {.argv = {Starter::warden_path(), std::string(keeper_flag)}, .forks_at_once = true};
}

class LandlockPlan final : public LinuxPlan {
public:
    LandlockPlan(const plugin::Request& request, plugin::Host host,
                 const plugin::Verdicts& verdicts)
        : LinuxPlan(request, host, verdicts, false) {}

private:
    [[nodiscard]] Starter::Recipe recipe() const override { return keeper_recipe(); }
    [[nodiscard]] Paths late_arguments() const override {
        return orders_.in_session ? Paths{} : Paths{orders_.temp_dir};
    }
};

class Landlock final : public plugin::Backend {
public:
    std::string probe(plugin::Host host, bool thorough) override {
        if (LinuxPlan::landlock_abi(host) > 0)
            return LinuxPlan::probe_broker(host, thorough, false);
        if (::prctl(PR_GET_SECCOMP) == 2) {
            throw Error("Landlock is missing, or a container or an outer sandbox forbids it",
                        "in a container, allow the three `landlock_*` system calls");
        }
        throw Error("this kernel has no Landlock",
                    "use Linux 5.13 or later, with `landlock` in its `lsm=` list");
    }

    void warm_up() override { Starter::warm_up(keeper_recipe()); }

    const void* extension(std::string_view name, std::uint32_t revision) noexcept override {
        static constexpr cordon_traits_1 traits{.reports_ungranted_reads = 1};
        return plugin::offer(name, revision, &traits, &plugin::sessions<true>, &records);
    }

    std::unique_ptr<plugin::Plan> compile(const plugin::Request& request, plugin::Host host,
                                          const plugin::Verdicts& verdicts) override {
        return std::make_unique<LandlockPlan>(request, host, verdicts);
    }
};

} // namespace
} // namespace cordon::sandbox

CORDON_EXPORT_BACKEND(cordon::sandbox::Landlock);
