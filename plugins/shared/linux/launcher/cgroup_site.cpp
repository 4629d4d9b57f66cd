#include "linux/launcher/cgroup_site.hpp"

#include "cordon/path.hpp"
#include "platform/posix/folder.hpp"

namespace cordon::sandbox {
namespace {

bool lists(const std::string& text, std::string_view word) {
    return std::ranges::contains(split(text, " ,\n"), word);
}

bool can_write(const std::string& path) { return ::access(path.c_str(), W_OK) == 0; }

bool can_make_groups_in(const std::string& group, std::string_view controller) {
    return lists(posix::read_file(group + "/cgroup.subtree_control"), controller) &&
           can_write(group) && can_write(group + "/cgroup.procs");
}

/// By its name and its form, so that a controller that is newer than Cordon counts too.
bool is_limit(const std::string& group, const std::string& file) {
    const bool is_set_of_units = file == "cpuset.cpus" || file == "cpuset.mems";
    if (!is_set_of_units && !file.ends_with(".max") && !file.ends_with(".high")) return false;
    const std::string value = posix::read_file(join_path(group, file));
    if (is_set_of_units) return !trim(value).empty();
    if (value.starts_with("max")) return false; // cpu.max gives its period after that.
    return std::ranges::any_of(split(value, " =.\n"), [](std::string_view word) {
        // hugetlb shows no limit as a number near the largest.
        return parse_number<std::uint64_t>(word).value_or(UINT64_MAX) < std::uint64_t{1} << 62U;
    });
}

std::optional<std::uint64_t> number_in(const std::string& file) {
    return parse_number<std::uint64_t>(trim(posix::read_file(file)));
}

std::optional<CgroupSite> site_beside(const std::string& own, std::string_view controller) {
    CgroupSite site{std::string(parent_of(own)), true, {}};
    if (!can_make_groups_in(site.parent, controller)) return std::nullopt;
    for (const auto& entry : posix::entries_of(own)) {
        if (entry.name != "pids.max" && is_limit(own, entry.name)) return std::nullopt;
    }
    // systemd gives every scope this one, so it cannot be a reason to do without.
    if (const auto most = number_in(own + "/pids.max")) {
        const std::uint64_t used =
            std::min(*most, number_in(own + "/pids.current").value_or(*most));
        site.allowance = {std::string(last_name_of(own)), *most - used};
    }
    return site;
}

} // namespace

std::optional<CgroupSite> find_cgroup_site(Resource resource) {
    return find_cgroup_site(resource, posix::read_file("/proc/self/cgroup"), "/sys/fs/cgroup");
}

std::optional<CgroupSite> find_cgroup_site(Resource resource, std::string_view memberships,
                                           const std::string& mount) {
    const std::string controller = resource == Resource::memory ? "memory" : "pids";
    for (const std::string_view line : split(memberships, "\n")) {
        const auto first = line.find(':');
        const auto second = line.find(':', first + 1);
        const std::string controllers(line.substr(first + 1, second - first - 1));
        const std::string own =
            normal_path(mount + "/" + controllers + std::string(line.substr(second + 1)));
        if (lists(controllers, controller) && can_write(own)) return CgroupSite{own, false, {}};
        if (!controllers.empty()) continue;
        // Version 2 gives controllers only to the children of a group that holds no process.
        if (can_make_groups_in(own, controller)) return CgroupSite{own, true, {}};
        if (auto site = site_beside(own, controller)) return site;
    }
    return std::nullopt;
}

} // namespace cordon::sandbox
