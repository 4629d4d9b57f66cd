#include "linux/warden/trial_launch.hpp"

#include "linux/warden/command_start.hpp"
#include "linux/warden/filter_options.hpp"
#include "linux/warden/namespaces/entry.hpp"
#include "linux/warden/namespaces/new_root.hpp"
#include "linux/warden/process/table.hpp"

#include <sys/ptrace.h>

namespace cordon::sandbox {
namespace {

/// No process has this id, so only a container's refusal gives another error.
bool can_trace() { return ::ptrace(PTRACE_INTERRUPT, -1, 0, 0) != 0 && errno == ESRCH; }

} // namespace

int try_launch(std::span<char*> arguments) try {
    if (arguments.size() != 3) throw Error("`--probe` takes three arguments");
    Orders orders;
    orders.has_namespaces = std::string_view(arguments[0]) == "1";
    orders.landlock_abi = parse_number<int>(arguments[1]).value_or(0);
    orders.workspace = orders.launch.working_dir = arguments[2];
    orders.files.readable = {orders.workspace};
    const StartedCommand command = start_command(orders, {}, Channel(Fd()));
    end_descendants();
    if ((command.filter.options & filter::sees_handlers) != 0 && !can_trace())
        posix::write_all(1, "; no ptrace, so a signal can fail a brokered call");
    return 0;
} catch (const Error& error) {
    posix::write_all(1, std::string(error.what()) + "\n" + error.help());
    return 1;
}

int try_namespaces() {
    enter_new_namespaces();
    RootBuilder().finish(RootBuilder::usual_mounts());
    return 0;
}

} // namespace cordon::sandbox
