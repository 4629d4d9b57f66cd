#include "linux/launcher/cgroup.hpp"

#include "cordon/path.hpp"
#include "platform/posix/folder.hpp"

#include <csignal>

namespace cordon::sandbox {
namespace {

constexpr std::string_view prefix = "cordon-";

bool lists(const std::string& text, std::string_view word) {
    return std::ranges::count(split(text, " ,\n"), word) > 0;
}

bool can_write(const std::string& path) { return ::access(path.c_str(), W_OK) == 0; }

/// A killed Cordon cannot remove its group. Removing one that is in use fails.
void remove_abandoned(const std::string& parent) {
    for (const auto& entry : posix::entries_of(parent)) {
        if (!entry.name.starts_with(prefix)) continue;
        const auto owner = parse_number<pid_t>(entry.name.substr(prefix.size()));
        if (owner && (*owner == ::getpid() || ::kill(*owner, 0) != 0))
            ::rmdir(join_path(parent, entry.name).c_str());
    }
}

bool has_own_limits(const std::string& group) {
    return std::ranges::any_of(std::array{"/memory.max", "/cpu.max"}, [&](const char* file) {
        const std::string value = posix::read_file(group + file);
        return !value.empty() && !value.starts_with("max");
    });
}

} // namespace

std::optional<Cgroup::Site> Cgroup::find_site(Resource resource) {
    const std::string controller = resource == Resource::memory ? "memory" : "pids";
    const std::string memberships = posix::read_file("/proc/self/cgroup");
    for (const std::string_view line : split(memberships, "\n")) {
        const auto first = line.find(':');
        const auto second = line.find(':', first + 1);
        const std::string controllers(line.substr(first + 1, second - first - 1));
        const std::string own =
            normal_path("/sys/fs/cgroup/" + controllers + std::string(line.substr(second + 1)));
        if (lists(controllers, controller) && can_write(own)) return Site{own, false};
        if (!controllers.empty()) continue;
        // Version 2 gives controllers only to the children of a group that holds no process.
        for (const std::string& parent : {own, std::string(parent_of(own))}) {
            if (lists(posix::read_file(parent + "/cgroup.subtree_control"), controller) &&
                can_write(parent) && can_write(parent + "/cgroup.procs")) {
                return Site{parent, true};
            }
            if (has_own_limits(own)) break;
        }
    }
    return std::nullopt;
}

Cgroup::Cgroup(Site site)
    : is_unified_(site.is_unified),
      path_(join_path(site.parent, std::string(prefix) + std::to_string(::getpid()))) {
    remove_abandoned(site.parent);
    posix::checked(::mkdir(path_.c_str(), 0755), "create the cgroup " + ticked(path_));
}

Cgroup::~Cgroup() { ::rmdir(path_.c_str()); }

bool Cgroup::write(const std::string& file, const std::string& text) const {
    return posix::write_all(
        posix::Fd(::open(join_path(path_, file).c_str(), O_WRONLY | O_CLOEXEC)).get(), text);
}

void Cgroup::set_limit(Resource resource, std::uint64_t value) const {
    constexpr std::uint64_t most_processes = 4 << 20;
    const bool is_memory = resource == Resource::memory;
    const std::string amount = std::to_string(is_memory ? value : std::min(value, most_processes));
    const char* file = !is_memory    ? "pids.max"
                       : is_unified_ ? "memory.max"
                                     : "memory.limit_in_bytes";
    if (!write(file, amount))
        throw Error("cannot set " + ticked(join_path(path_, file)) + ": " + posix::error_text());
    if (!is_memory) return;
    // These files exist only where swap is accounted.
    write(is_unified_ ? "memory.swap.max" : "memory.memsw.limit_in_bytes",
          is_unified_ ? "0" : amount);
    write(is_unified_ ? "memory.oom.group" : "memory.swappiness", is_unified_ ? "1" : "0");
}

posix::Fd Cgroup::entrance() const {
    return posix::Fd(posix::checked(::open((path_ + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC),
                                    "open the cgroup"));
}

bool Cgroup::was_exceeded(Resource resource) const {
    const bool is_memory = resource == Resource::memory;
    const std::string events = posix::read_file(path_ + (!is_memory    ? "/pids.events"
                                                         : is_unified_ ? "/memory.events"
                                                                       : "/memory.oom_control"));
    const auto fields = split(events, " \n");
    const auto counter = std::ranges::find(fields, is_memory ? "oom_kill" : "max");
    return fields.end() - counter >= 2 && counter[1] != "0";
}

} // namespace cordon::sandbox
