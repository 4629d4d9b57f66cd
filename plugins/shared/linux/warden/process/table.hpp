#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

/// The run's processes, as /proc shows them. Orphans stay descendants, since the warden adopts
/// them.
namespace cordon::sandbox {

struct ProcessInfo {
    pid_t pid = 0;
    char state = '?';
    pid_t parent = 0;
    pid_t group = 0;
    pid_t session = 0;
    dev_t terminal = 0;
    std::uint64_t threads = 0;
    std::uint64_t resident_bytes = 0;
    std::uint64_t busy_ticks = 0;
};

/// `id` may be a thread's.
std::optional<ProcessInfo> process_info(pid_t id);
/// The same, with the ticks of that thread alone.
std::optional<ProcessInfo> thread_info(pid_t id);
bool is_descendant(pid_t id);
/// Parents come before their children.
std::vector<ProcessInfo> descendants_of(pid_t ancestor);
std::vector<ProcessInfo> descendants();

/// A number from /proc/`id`/status, such as "Tgid".
std::optional<std::uint64_t> status_field(pid_t id, const char* name, int base);
/// The same, from the text of that file.
std::optional<std::uint64_t> field_of_status(std::string_view status, const char* name, int base);

/// Kills and reaps until this process has no child.
void end_descendants();

} // namespace cordon::sandbox
