#include "linux/warden/process/table.hpp"

#include "cordon/text.hpp"
#include "platform/posix/folder.hpp"

#include <sys/wait.h>

#include <csignal>
#include <map>

namespace cordon::sandbox {
namespace {

std::optional<ProcessInfo> info_in(const std::string& folder, pid_t id) {
    const std::string line = posix::read_file(folder + std::to_string(id) + "/stat");
    // The name in brackets is the process's own choice, so only the last bracket can be trusted.
    const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), " ");
    if (fields.size() < 22) return std::nullopt;
    const auto number = [&](std::size_t i) {
        return parse_number<std::uint64_t>(fields[i]).value_or(0);
    };
    const auto pid = [&](std::size_t i) { return static_cast<pid_t>(number(i)); };
    return ProcessInfo{id,
                       fields[0][0],
                       pid(1),
                       pid(2),
                       pid(3),
                       number(4),
                       number(17),
                       number(21) * static_cast<std::uint64_t>(::getpagesize()),
                       number(11) + number(12)};
}

} // namespace

std::optional<ProcessInfo> process_info(pid_t id) { return info_in("/proc/", id); }

std::optional<ProcessInfo> thread_info(pid_t id) {
    return info_in("/proc/" + std::to_string(id) + "/task/", id);
}

bool is_descendant(pid_t id) {
    const pid_t self = ::getpid();
    for (auto process = process_info(id); process && process->parent > 0;
         process = process_info(process->parent)) {
        if (process->parent == self) return true;
    }
    return false;
}

std::vector<ProcessInfo> descendants() { return descendants_of(::getpid()); }

std::vector<ProcessInfo> descendants_of(pid_t ancestor) {
    std::multimap<pid_t, ProcessInfo> by_parent;
    for (const auto& entry : posix::entries_of("/proc")) {
        const auto pid = parse_number<pid_t>(entry.name);
        if (const auto process = pid ? process_info(*pid) : std::nullopt)
            by_parent.emplace(process->parent, *process);
    }
    std::vector<ProcessInfo> found;
    const auto adopt_children = [&](pid_t parent) {
        while (auto child = by_parent.extract(parent)) found.push_back(child.mapped());
    };
    adopt_children(ancestor);
    for (std::size_t i = 0; i < found.size(); ++i)
        adopt_children(found[i].pid); // NOLINT(*-loop-convert): it grows.
    return found;
}

std::optional<std::uint64_t> status_field(pid_t id, const char* name, int base) {
    return field_of_status(posix::read_file("/proc/" + std::to_string(id) + "/status"), name, base);
}

std::optional<std::uint64_t> field_of_status(std::string_view status, const char* name, int base) {
    const std::string label = std::string("\n") + name + ":\t";
    const auto at = status.find(label);
    if (at == std::string::npos) return std::nullopt;
    const std::string_view rest = status.substr(at + label.size());
    return parse_number<std::uint64_t>(rest.substr(0, rest.find('\n')), base);
}

void end_descendants() {
    for (;;) {
        pid_t reaped = 0;
        while ((reaped = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
        }
        if (reaped < 0) return;
        // The first process of a namespace can reach all the others at once.
        if (::getpid() == 1) {
            ::kill(-1, SIGKILL);
        } else {
            for (const ProcessInfo& process : descendants()) ::kill(process.pid, SIGKILL);
        }
        ::usleep(200);
    }
}

} // namespace cordon::sandbox
