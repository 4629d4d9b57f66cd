#include "linux/launcher/mount_plan.hpp"

#include "platform/library_path.hpp"
#include "platform/posix/folder.hpp"

namespace cordon::sandbox {
namespace {

constexpr const char* ssh_drop_ins = "/etc/ssh/ssh_config.d";

class MountPlanner {
public:
    MountPlanner(const plugin::Request& request, const FilePlan& files)
        : request_(request), files_(files), grants_(files.grants) {}

    std::vector<Mount> run(bool uses_host_temp) {
        for (const auto& [link, text] : files_.links) add(Kind::link, link, text);
        for (const std::string& tree : grants_.readable) show(tree);
        for (const std::string& tree : grants_.writable) show(tree);
        if (grants_.has_private_tmp) add_private_tmp(uses_host_temp);
        for (const std::string& folder : files_.private_copies) add_private_copy(folder);
        add_sockets();
        std::erase_if(mounts_, [&](const auto& mount) {
            return is_within(mount.first, "/proc") ||
                   (grants_.has_private_dev && is_within(mount.first, "/dev") &&
                    !mount.first.starts_with("/dev/shm/"));
        });
        add_ssh_drop_ins();
        add(Kind::processes, "/proc");
        if (grants_.has_private_dev) add_devices();
        const std::string working_dir = request_.raw.working_dir;
        if (!is_within_any(working_dir, grants_.readable) && !mounts_.contains(working_dir))
            add(Kind::empty_folder, working_dir);

        std::vector<Mount> in_order;
        for (auto& entry : mounts_) in_order.push_back(std::move(entry.second));
        return in_order;
    }

private:
    using Kind = Mount::Kind;

    void add(Kind kind, const std::string& place, const std::string& source = {}) {
        mounts_[place] = {kind, place, source};
    }

    void show(const std::string& path) {
        if (!is_within_any(path, grants_.writable)) return add(Kind::read_only, path, path);
        const bool holds_devices = is_within("/dev", path);
        add(holds_devices ? Kind::device : Kind::writable, path, path);
    }

    void add_private_tmp(bool uses_host_temp) {
        const std::string temp_dir = request_.raw.temp_dir;
        // An outer tree may have brought in parts of the host's /tmp, which this one now covers.
        for (const std::string& tree : granted_roots(Action::read, "/tmp")) show(tree);
        std::erase_if(mounts_, [&](const auto& mount) { return is_within(mount.first, temp_dir); });
        if (uses_host_temp) return add(Kind::writable, "/tmp", temp_dir);
        add(Kind::temporary_folder, "/tmp");
    }

    void add_private_copy(const std::string& folder) {
        // No other way may lead to the host's files in it.
        std::erase_if(mounts_, [&](const auto& mount) { return is_within(mount.first, folder); });
        add(Kind::private_copy, folder);
    }

    void add_sockets() {
        for (const std::string& socket : granted_roots(Action::socket, "/")) {
            const bool is_covered = grants_.has_private_tmp && is_within(socket, "/tmp");
            const bool is_unseen = is_covered || !is_within_any(socket, grants_.readable);
            if (is_unseen && !mounts_.contains(socket)) add(Kind::read_only, socket, socket);
        }
    }

    /// ssh refuses included files that belong to a stranger, which is how root looks from inside.
    void add_ssh_drop_ins() {
        const bool may_connect = std::ranges::any_of(request_.policy().rules, [](const Rule& rule) {
            return rule.action == Action::connect && grants(rule.effect);
        });
        if (!may_connect) return;
        for (const std::string& path : files_to_copy()) {
            if (!request_.evaluator().allows(Action::read, path)) continue;
            add(Kind::covering_folder, ssh_drop_ins);
            add(Kind::copied_file, path, path);
        }
    }

    void add_devices() {
        add(Kind::standard_devices, "/dev");
        for (const std::string& device : grants_.devices) {
            if (!std::ranges::contains(standard_devices, device)) add(Kind::device, device, device);
        }
    }

    /// The existing folders, or for Action::socket the sockets, that grants name beneath `folder`.
    [[nodiscard]] Paths granted_roots(Action action, std::string_view folder) const {
        Paths roots;
        if (action == Action::read && !is_within_any(folder, grants_.readable)) return roots;
        for (const Rule& rule : request_.policy().rules) {
            if (!grants(rule.effect) || !bears_on(rule.effect, rule.action, action)) continue;
            for (const Target& target : rule.targets) {
                const std::string root = std::get<PathPattern>(target).root();
                if (!is_within(root, folder) || !exists_without_links(root)) continue;
                if (action == Action::read || posix::type_of(root) == S_IFSOCK)
                    roots.push_back(root);
            }
        }
        return roots;
    }

    const plugin::Request& request_;
    const FilePlan& files_;
    const FileGrants& grants_;
    std::map<std::string, Mount> mounts_; ///< By place.
};

} // namespace

std::vector<Mount> plan_mounts(const plugin::Request& request, const FilePlan& files,
                               bool uses_host_temp) {
    return MountPlanner(request, files).run(uses_host_temp);
}

std::string describe_mount(const Mount& mount) {
    const std::string place = printable(mount.place);
    const std::string from = mount.source == mount.place ? "" : " from " + printable(mount.source);
    switch (mount.kind) {
    case Mount::Kind::read_only: return "read-only " + place + from;
    case Mount::Kind::writable: return "writable " + place + from;
    case Mount::Kind::private_copy: return "private " + place;
    case Mount::Kind::device: return "device " + place;
    case Mount::Kind::copied_file: return "copied " + place;
    case Mount::Kind::link: return "link " + place + " to " + printable(mount.source);
    case Mount::Kind::empty_folder:
    case Mount::Kind::temporary_folder:
    case Mount::Kind::covering_folder: return "empty " + place;
    case Mount::Kind::processes:
    case Mount::Kind::standard_devices: break;
    }
    return "its own " + place;
}

Paths files_to_copy() {
    Paths files;
    if (::geteuid() == 0) return files;
    for (const auto& entry : posix::entries_of(ssh_drop_ins)) {
        const std::string path = join_path(ssh_drop_ins, entry.name);
        if (entry.type != DT_DIR && ::access(path.c_str(), R_OK) == 0) files.push_back(path);
    }
    return files;
}

} // namespace cordon::sandbox
