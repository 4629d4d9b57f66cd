#include "cordon/quoting.hpp"
#include "linux/common/kernel.hpp"
#include "linux/launcher/linux_plan.hpp"
#include "linux/launcher/mount_plan.hpp"
#include "linux/launcher/namespace_obstacles.hpp"
#include "namespaces/layers.hpp"
#include "namespaces/private_copies.hpp"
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

/// Each private folder's layers, by the folder.
struct LayersInUse final : Holdings {
    [[nodiscard]] bool are_current() const override {
        return std::ranges::all_of(by_folder, [&](const auto& copy) {
            return shared_with_beneath.contains(copy.first) || copy.second->are_current();
        });
    }

    std::map<std::string, std::shared_ptr<const Layers>> by_folder;
    std::set<std::string> shared_with_beneath;
};

class NamespacesPlan final : public LinuxPlan {
public:
    NamespacesPlan(std::unique_ptr<PrivateCopies> copies, plugin::Host host,
                   const plugin::Verdicts& verdicts)
        : LinuxPlan(copies->request(), host, verdicts.about(copies->request()), true,
                    copies->folders()),
          copies_(std::move(copies)) {
        copies_->give_verdicts(verdicts);
        orders_.mounts = plan_mounts(request_, files_, uses_host_temp());
    }

private:
    std::unique_ptr<Holdings> take_holdings(const Holdings* beneath) override {
        const auto* below = static_cast<const LayersInUse*>(beneath);
        auto held = std::make_unique<LayersInUse>();
        for (Mount& mount : orders_.mounts) {
            if (mount.kind != Mount::Kind::private_copy) continue;
            mount.source = copies_->store_for(mount.place);
            mount.is_optional = copies_->is_standard(mount.place);
            auto& layers = held->by_folder[mount.place];
            if (below != nullptr && below->by_folder.contains(mount.place)) {
                layers = below->by_folder.at(mount.place);
                held->shared_with_beneath.insert(mount.place);
                mount.layers.clear();
            } else {
                if (!layers) layers = std::make_shared<Layers>(mount.source, mount.place);
                mount.layers = layers->names();
            }
        }
        return held;
    }

    [[nodiscard]] Starter::Recipe recipe() const override { return own_namespaces(); }
    [[nodiscard]] Paths late_arguments() const override { return {}; }
    [[nodiscard]] Error explain_failure(const std::string& output) const override {
        return explain_namespace_failure(output);
    }

    std::unique_ptr<PrivateCopies> copies_;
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
        static constexpr cordon_copies_1 copies{.keeps_copies = 1};
        return plugin::offer(name, revision, &plugin::sessions<true>, &copies, &records);
    }

    std::unique_ptr<plugin::Plan> compile(const plugin::Request& request, plugin::Host host,
                                          const plugin::Verdicts& verdicts) override {
        return std::make_unique<NamespacesPlan>(std::make_unique<PrivateCopies>(request), host,
                                                verdicts);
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
