#include "linux/launcher/cgroup.hpp"

#include "cordon/path.hpp"
#include "platform/posix/folder.hpp"

#include <atomic>
#include <csignal>

namespace cordon::sandbox {
namespace {

constexpr std::string_view prefix = "cordon-";

bool write_setting(const std::string& group, const std::string& file, const std::string& text) {
    return posix::write_all(
        posix::Fd(::open(join_path(group, file).c_str(), O_WRONLY | O_CLOEXEC)).get(), text);
}

/// A killed Cordon cannot remove its group. Removing one that is in use fails.
void remove_abandoned(const std::string& parent) {
    for (const auto& entry : posix::entries_of(parent)) {
        if (!entry.name.starts_with(prefix)) continue;
        const std::string id = entry.name.substr(prefix.size());
        const auto owner = parse_number<pid_t>(id.substr(0, id.find('.')));
        if (owner && ::kill(*owner, 0) != 0) ::rmdir(join_path(parent, entry.name).c_str());
    }
}

/// Returns false if another run has removed the group meanwhile.
bool make_shared_group(const std::string& path, std::uint64_t processes) {
    if (::mkdir(path.c_str(), 0755) != 0 && errno != EEXIST)
        throw posix::failure("create the cgroup", path);
    write_setting(path, "cgroup.subtree_control", "+memory"); // The parent may not give it.
    return write_setting(path, "pids.max", std::to_string(processes)) &&
           write_setting(path, "cgroup.subtree_control", "+pids");
}

} // namespace

Cgroup::Cgroup(const CgroupSite& site) : is_unified_(site.is_unified) {
    if (site.allowance)
        shared_ =
            join_path(site.parent, std::string(prefix) + "of-" + site.allowance->callers_name);
    const std::string& parent = site.allowance ? shared_ : site.parent;
    // A session's process has a group for each of its sandboxes.
    static std::atomic<unsigned> made = 0;
    path_ = join_path(parent, std::string(prefix) + std::to_string(::getpid()) + "." +
                                  std::to_string(++made));
    // The last run to leave a shared group removes it, perhaps just as this one arrives.
    for (int tries_left = 20; tries_left > 0; --tries_left) {
        if (site.allowance && !make_shared_group(shared_, site.allowance->processes)) continue;
        remove_abandoned(parent);
        ::rmdir(path_.c_str()); // An earlier process may have had this id.
        if (::mkdir(path_.c_str(), 0755) == 0) return;
    }
    throw posix::failure("create the cgroup", path_);
}

Cgroup::~Cgroup() {
    ::rmdir(path_.c_str());
    if (!shared_.empty()) ::rmdir(shared_.c_str());
}

void Cgroup::set_limit(Resource resource, std::uint64_t value) const {
    constexpr std::uint64_t most_processes = 4 << 20;
    const bool is_memory = resource == Resource::memory;
    const std::string amount = std::to_string(is_memory ? value : std::min(value, most_processes));
    const char* file = !is_memory    ? "pids.max"
                       : is_unified_ ? "memory.max"
                                     : "memory.limit_in_bytes";
    if (!write_setting(path_, file, amount))
        throw Error("cannot set " + ticked(join_path(path_, file)) + ": " + posix::error_text());
    if (!is_memory) return;
    // These files exist only where swap is accounted.
    write_setting(path_, is_unified_ ? "memory.swap.max" : "memory.memsw.limit_in_bytes",
                  is_unified_ ? "0" : amount);
    write_setting(path_, is_unified_ ? "memory.oom.group" : "memory.swappiness",
                  is_unified_ ? "1" : "0");
}

posix::Fd Cgroup::entrance() const {
    return posix::Fd(posix::checked(::open((path_ + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC),
                                    "open the cgroup"));
}

std::uint64_t Cgroup::times_exceeded(Resource resource) const {
    const bool is_memory = resource == Resource::memory;
    const std::string events = posix::read_file(path_ + (!is_memory    ? "/pids.events"
                                                         : is_unified_ ? "/memory.events"
                                                                       : "/memory.oom_control"));
    const auto fields = split(events, " \n");
    const auto counter = std::ranges::find(fields, is_memory ? "oom_kill" : "max");
    return fields.end() - counter < 2 ? 0 : parse_number<std::uint64_t>(counter[1]).value_or(0);
}

} // namespace cordon::sandbox
