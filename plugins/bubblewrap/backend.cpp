#include "linux/launcher/linux_plan.hpp"
#include "linux/launcher/mount_plan.hpp"
#include "linux/launcher/namespace_obstacles.hpp"
#include "posix/plain_process.hpp"

namespace cordon::sandbox {
namespace {

using Arguments = std::vector<std::string>;

// Everything used here is in bwrap 0.5. There is no --new-session, because the command must keep
// its terminal; the filter stops terminal injection. There is no --die-with-parent, which can
// strand bwrap's child half made; the warden leaves when its channel closes.
const Arguments isolation{"--unshare-user",
                          "--unshare-pid",
                          "--unshare-ipc",
                          "--unshare-net",
                          "--as-pid-1",
                          "--cap-drop",
                          "ALL"};

Starter::Recipe recipe_for(const std::string& bwrap) {
    Starter::Recipe recipe{{bwrap}};
    recipe.argv.insert(recipe.argv.end(), isolation.begin(), isolation.end());
    recipe.argv.insert(recipe.argv.end(),
                       {"--args", std::to_string(late_arguments_descriptor), "--",
                        "/proc/self/fd/" + std::to_string(warden_descriptor)});
    recipe.files = files_to_copy();
    return recipe;
}

std::string find_bwrap(const plugin::Host& host) {
    if (auto path = host.find_program("bwrap")) return *path;
    throw Error("`bwrap` is not on PATH, outside what the command can write",
                "install the `bubblewrap` package");
}

Error explain_bwrap_failure(const std::string& output) {
    const auto mentions = [&](std::string_view text) { return output.contains(text); };
    if (apparmor_restricts_namespaces() || mentions("RTM_NEWADDR") || mentions("uid map")) {
        return Error(
            output,
            "AppArmor keeps bwrap from using user namespaces; an administrator can allow just "
            "bwrap by loading the `bwrap-userns-restrict` profile from `apparmor-profiles`");
    }
    return Error(output, other_obstacle_to_namespaces(output));
}

class BubblewrapPlan final : public LinuxPlan {
public:
    BubblewrapPlan(const plugin::Request& request, plugin::Host host,
                   const plugin::Verdicts& verdicts)
        : LinuxPlan(request, host, verdicts, true),
          recipe_(recipe_for(host.find_program("bwrap").value_or("bwrap"))) {}

private:
    [[nodiscard]] Starter::Recipe recipe() const override { return recipe_; }

    [[nodiscard]] Arguments late_arguments() const override {
        Arguments arguments;
        for (const Mount& mount : plan_mounts(request_, files_, uses_host_temp())) {
            std::ranges::copy(option_for(mount), std::back_inserter(arguments));
            arguments.push_back(mount.place);
        }
        return arguments;
    }

    /// All but its last word, which is the place.
    [[nodiscard]] Arguments option_for(const Mount& mount) const {
        switch (mount.kind) {
        case Mount::Kind::read_only: return {"--ro-bind", mount.source};
        case Mount::Kind::writable: return {"--bind", mount.source};
        case Mount::Kind::device: return {"--dev-bind", mount.source};
        case Mount::Kind::copied_file:
            return {"--perms", "0444", "--file", descriptor_for(mount.source)};
        case Mount::Kind::private_copy: throw Error("bwrap cannot mount an overlay");
        case Mount::Kind::link: return {"--symlink", mount.source};
        case Mount::Kind::empty_folder: return {"--dir"};
        case Mount::Kind::temporary_folder: return {"--perms", "1777", "--tmpfs"};
        case Mount::Kind::covering_folder: return {"--tmpfs"};
        case Mount::Kind::processes: return {"--proc"};
        case Mount::Kind::standard_devices: break;
        }
        return {"--dev"};
    }

    [[nodiscard]] std::string descriptor_for(const std::string& file) const {
        const auto index = std::ranges::find(recipe_.files, file) - recipe_.files.begin();
        return std::to_string(first_file_descriptor + index);
    }

    [[nodiscard]] Error explain_failure(const std::string& output) const override {
        return explain_bwrap_failure(output);
    }

    Starter::Recipe recipe_;
};

class Bubblewrap final : public plugin::Backend {
public:
    std::string probe(plugin::Host host, bool thorough) override {
        const std::string bwrap = find_bwrap(host);
        if (thorough) try_namespaces(bwrap);
        return bwrap + "; " + LinuxPlan::probe_broker(host, thorough, true);
    }

    /// Which `bwrap` on PATH is safe depends on the policy, but the system's own always is.
    void warm_up() override { Starter::warm_up(recipe_for("/usr/bin/bwrap")); }

    /// bwrap follows a link that appears in a mount's path while it starts.
    const void* extension(std::string_view name, std::uint32_t revision) noexcept override {
        return plugin::offer(name, revision, &plugin::sessions<false>, &records);
    }

    std::unique_ptr<plugin::Plan> compile(const plugin::Request& request, plugin::Host host,
                                          const plugin::Verdicts& verdicts) override {
        return std::make_unique<BubblewrapPlan>(request, host, verdicts);
    }

private:
    static void try_namespaces(const std::string& bwrap) {
        Arguments argv{bwrap, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"};
        argv.insert(argv.end(), isolation.begin(), isolation.end());
        argv.insert(argv.end(), {"/bin/sh", "-c", ":"});
        if (const auto [succeeded, output] = posix::run_helper(argv); !succeeded)
            throw explain_bwrap_failure(printable(trim(output)));
    }
};

} // namespace
} // namespace cordon::sandbox

CORDON_EXPORT_BACKEND(cordon::sandbox::Bubblewrap);
