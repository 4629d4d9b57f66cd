#include "cordon/quoting.hpp"
#include "linux/common/kernel.hpp"
#include "linux/launcher/linux_plan.hpp"
#include "linux/launcher/mount_plan.hpp"
#include "linux/launcher/namespace_obstacles.hpp"
#include "posix/plain_process.hpp"

namespace cordon::sandbox {
namespace {

Starter::Recipe own_namespaces() {
    return {.argv = {Starter::warden_path(), std::string(namespaces_flag)}, .forks_at_once = true};
}

Error explain_namespace_failure(const std::string& failure) {
    if (!apparmor_restricts_namespaces())
        return Error(failure, other_obstacle_to_namespaces(failure));
    const std::string profile = "abi <abi/4.0>, profile cordon \"" + Starter::warden_path() +
                                "\" flags=(unconfined) { userns, }";
    return Error(failure, "AppArmor lets only programs with a profile use namespaces. Install "
                          "Cordon where only root can write, and run `echo " +
                              shell_word(profile) +
                              " | sudo tee /etc/apparmor.d/cordon && sudo apparmor_parser -r "
                              "/etc/apparmor.d/cordon`");
}

class NamespacesPlan final : public LinuxPlan {
public:
    NamespacesPlan(const plugin::Request& request, plugin::Host host,
                   const plugin::Verdicts& verdicts)
        : LinuxPlan(request, host, verdicts, true) {
        orders_.mounts = plan_mounts(request_, files_, uses_host_temp());
    }

private:
    [[nodiscard]] Starter::Recipe recipe() const override { return own_namespaces(); }
    [[nodiscard]] Paths late_arguments() const override { return {}; }
    [[nodiscard]] Error explain_failure(const std::string& output) const override {
        return explain_namespace_failure(output);
    }
};

class Namespaces final : public plugin::Backend {
public:
    std::string probe(plugin::Host host, bool thorough) override {
        if (!kernel::is_at_least(5, 12))
            throw Error("it needs Linux 5.12 or later", "use bubblewrap, or upgrade the kernel");
        if (thorough) try_namespaces();
        return LinuxPlan::probe_broker(host, thorough, true);
    }

    void warm_up() override { Starter::warm_up(own_namespaces()); }

    const void* extension(std::string_view name, std::uint32_t revision) noexcept override {
        return plugin::offer(name, revision, &plugin::sessions<true>);
    }

    std::unique_ptr<plugin::Plan> compile(const plugin::Request& request, plugin::Host host,
                                          const plugin::Verdicts& verdicts) override {
        return std::make_unique<NamespacesPlan>(request, host, verdicts);
    }

private:
    static void try_namespaces() {
        const auto [works, output] =
            posix::run_helper({Starter::warden_path(), std::string(probe_namespaces_flag)});
        if (!works || !output.empty()) throw explain_namespace_failure(printable(trim(output)));
    }
};

} // namespace
} // namespace cordon::sandbox

CORDON_EXPORT_BACKEND(cordon::sandbox::Namespaces);
