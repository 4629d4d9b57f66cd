#include "linux/launcher/linux_plan.hpp"
#include "platform/library_path.hpp"
#include "platform/posix/folder.hpp"
#include "posix/plain_process.hpp"

#include <sys/prctl.h>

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

constexpr const char* ssh_drop_ins = "/etc/ssh/ssh_config.d";

Starter::Recipe recipe_for(const std::string& bwrap) {
    Starter::Recipe recipe{{bwrap}};
    recipe.argv.insert(recipe.argv.end(), isolation.begin(), isolation.end());
    recipe.argv.insert(recipe.argv.end(),
                       {"--args", std::to_string(late_arguments_descriptor), "--",
                        "/proc/self/fd/" + std::to_string(warden_descriptor)});
    for (const auto& entry :
         ::geteuid() == 0 ? std::vector<posix::FolderEntry>{} : posix::entries_of(ssh_drop_ins)) {
        const std::string path = join_path(ssh_drop_ins, entry.name);
        if (entry.type != DT_DIR && ::access(path.c_str(), R_OK) == 0) recipe.files.push_back(path);
    }
    return recipe;
}

std::string find_bwrap(const plugin::Host& host) {
    if (auto path = host.find_program("bwrap")) return *path;
    throw Error("`bwrap` is not on PATH, outside what the command can write",
                "install the `bubblewrap` package");
}

Error explain_bwrap_failure(const std::string& output) {
    const auto mentions = [&](std::string_view text) {
        return output.find(text) != std::string::npos;
    };
    const bool is_restricted =
        posix::read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").starts_with('1');
    if (is_restricted || mentions("RTM_NEWADDR") || mentions("uid map")) {
        return Error(
            output,
            "AppArmor keeps bwrap from using user namespaces; an administrator can allow just "
            "bwrap by loading the `bwrap-userns-restrict` profile from `apparmor-profiles`");
    }
    if (::prctl(PR_GET_SECCOMP) == 2) {
        return Error(
            output,
            "a container or an outer sandbox forbids namespaces; the landlock backend needs none");
    }
    if (mentions("namespace"))
        return Error(output, "user namespaces are off: see `sysctl user.max_user_namespaces`");
    return Error(output);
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
        // In the order of their places, so that a folder comes before what is mounted in it.
        for (const auto& [place, option] : mounts()) {
            arguments.insert(arguments.end(), option.begin(), option.end());
            arguments.push_back(place);
        }
        return arguments;
    }

    [[nodiscard]] std::map<std::string, Arguments> mounts() const {
        const FileGrants& grants = orders_.files;
        std::map<std::string, Arguments> mounts;
        const auto bind = [&](const std::string& path) {
            const bool is_writable = is_within_any(path, grants.writable);
            mounts[path] = {!is_writable              ? "--ro-bind"
                            : is_within("/dev", path) ? "--dev-bind"
                                                      : "--bind",
                            path};
        };
        for (const auto& [link, text] : files_.links) mounts[link] = {"--symlink", text};
        for (const std::string& tree : grants.readable) bind(tree);
        for (const std::string& tree : grants.writable) bind(tree);
        if (grants.has_private_tmp) {
            // An outer tree may have brought in parts of the host's /tmp, which this one now
            // covers.
            for (const std::string& tree : granted_roots(Action::read, "/tmp")) bind(tree);
            std::erase_if(mounts, [&](const auto& mount) {
                return is_within(mount.first, orders_.temp_dir);
            });
            mounts["/tmp"] = uses_host_temp() ? Arguments{"--bind", orders_.temp_dir}
                                              : Arguments{"--perms", "1777", "--tmpfs"};
        }
        for (const std::string& socket : granted_roots(Action::socket, "/")) {
            const bool is_covered = grants.has_private_tmp && is_within(socket, "/tmp");
            if (is_covered || !is_within_any(socket, grants.readable))
                mounts.try_emplace(socket, Arguments{"--ro-bind", socket});
        }
        std::erase_if(mounts, [&](const auto& mount) {
            return is_within(mount.first, "/proc") ||
                   (grants.has_private_dev && is_within(mount.first, "/dev") &&
                    !mount.first.starts_with("/dev/shm/"));
        });
        add_ssh_drop_ins(mounts);
        mounts["/proc"] = {"--proc"};
        if (grants.has_private_dev) add_devices(mounts);
        if (!is_within_any(orders_.working_dir, grants.readable))
            mounts.try_emplace(orders_.working_dir, Arguments{"--dir"});
        return mounts;
    }

    /// ssh refuses included files that belong to a stranger, which is how root looks from inside.
    void add_ssh_drop_ins(std::map<std::string, Arguments>& mounts) const {
        const bool may_connect = std::ranges::any_of(request_.policy().rules, [](const Rule& rule) {
            return rule.action == Action::connect && grants(rule.effect);
        });
        for (int descriptor = first_file_descriptor; const std::string& path : recipe_.files) {
            const Arguments copy{"--perms", "0444", "--file", std::to_string(descriptor++)};
            if (!may_connect || !request_.evaluator().allows(Action::read, path)) continue;
            mounts[ssh_drop_ins] = {"--tmpfs"};
            mounts[path] = copy;
        }
    }

    void add_devices(std::map<std::string, Arguments>& mounts) const {
        const Paths built_in{"/dev/null",   "/dev/zero",    "/dev/full",
                             "/dev/random", "/dev/urandom", "/dev/tty"};
        mounts["/dev"] = {"--dev"};
        for (const std::string& device : orders_.files.devices) {
            if (!is_within_any(device, built_in)) mounts[device] = {"--dev-bind", device};
        }
    }

    /// The existing folders, or for Action::socket the sockets, that grants name beneath `folder`.
    [[nodiscard]] Paths granted_roots(Action action, std::string_view folder) const {
        Paths roots;
        if (action == Action::read && !is_within_any(folder, orders_.files.readable)) return roots;
        for (const Rule& rule : request_.policy().rules) {
            if (rule.effect != Effect::allow || !bears_on(rule.effect, rule.action, action))
                continue;
            for (const Target& target : rule.targets) {
                const std::string root = std::get<PathPattern>(target).root();
                if (!is_within(root, folder) || !exists_without_links(root)) continue;
                if (action == Action::read || posix::type_of(root) == S_IFSOCK)
                    roots.push_back(root);
            }
        }
        return roots;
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
