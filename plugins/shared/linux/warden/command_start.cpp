// The code between fork and exec. The warden has one thread at the fork, so the child may allocate.
#include "linux/warden/command_start.hpp"

#include "cordon/path.hpp"
#include "linux/common/kernel.hpp"
#include "linux/warden/filter_options.hpp"
#include "linux/warden/landlock.hpp"
#include "linux/warden/live/spawner.hpp"
#include "linux/warden/self_checks.hpp"
#include "platform/if_copy.hpp"
#include "platform/posix/child_process.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

/// A spawner lives among commands, which must not trace it. The filter would not let it hide.
void hide_once_checked(const Channel& warden) {
    warden.send(message::Done{});
    if (!warden.receive_only<message::Done>()) ::_exit(125);
    checked(::prctl(PR_SET_DUMPABLE, 0), "hide the spawner");
}

void confine(const Orders& orders, const Fd& ruleset, const std::vector<Fd>& cgroups,
             const Channel& warden) {
    for (const Fd& cgroup : cgroups) checked(::write(cgroup.get(), "0", 1), "join the cgroup");
    if (orders.limits_by_rlimit) {
        // The warden's two threads count too, and so does whatever made the namespaces.
        const rlim_t cordons_own = 2 + (orders.mounts.empty() ? 0 : 1) + orders.helpers();
        rlimit most{};
        ::getrlimit(RLIMIT_NPROC, &most);
        most.rlim_cur = most.rlim_max =
            std::min<rlim_t>(most.rlim_max, orders.process_limit + cordons_own);
        checked(::setrlimit(RLIMIT_NPROC, &most), "limit processes");
    }
    const std::string& folder = orders.launch.working_dir;
    checked(::chdir(folder.c_str()), "enter " + ticked(folder));
    checked(::prctl(PR_SET_DUMPABLE, 1), "let the broker see the command");
    if (orders.is_live) hide_once_checked(warden);
    if (ruleset) checked(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply Landlock");
    if (ruleset) require_readable_workspace(orders);
    Filter::install(orders, warden);
}

template <class Message>
Message await(const Channel& child) {
    auto report = child.receive<std::variant<Message, message::Failed>>();
    if (!report) throw Error("the command died before it could start");
    if (const auto* failure = std::get_if<message::Failed>(&*report)) failure->raise();
    return std::get<Message>(std::move(*report));
}

bool has_copy_of(const Orders& orders, const std::string& folder) {
    const auto is_copy = [&](const Mount& mount) {
        return mount.kind == Mount::Kind::private_copy && is_within(folder, mount.place);
    };
    // Where the kernel refused the overlay, the host's folder stands in, read-only.
    return std::ranges::any_of(orders.mounts, is_copy) && ::access(folder.c_str(), W_OK) == 0;
}

/// See if_copy.hpp.
Paths variables_for_copies(const Orders& orders, const Paths& given) {
    const auto is_alternative = [](const std::string& text) {
        return text.starts_with(if_copy_prefix);
    };
    Paths variables = given;
    std::erase_if(variables, is_alternative);
    for (const std::string& text : given) {
        const std::size_t start = text.find('=') + 1;
        const std::size_t end = text.find('\n');
        if (!is_alternative(text) || end == std::string::npos || end < start ||
            !has_copy_of(orders, text.substr(start, end - start)))
            continue;
        const std::string name = text.substr(if_copy_prefix.size(), start - if_copy_prefix.size());
        std::erase_if(variables, [&](const std::string& other) { return other.starts_with(name); });
        if (end + 1 < text.size()) variables.push_back(name + text.substr(end + 1));
    }
    return variables;
}

bool is_on_path(const std::string& program) {
    const char* path = std::getenv("PATH");
    return std::ranges::any_of(split(path != nullptr ? path : "", ":"),
                               [&](std::string_view folder) {
                                   return ::access(join_path(folder, program).c_str(), F_OK) == 0;
                               });
}

} // namespace

void execute(const Orders& orders, const Launch& launch) {
    for (const unsigned stream : {0U, 1U, 2U}) {
        if (((launch.open_streams >> stream) & 1U) == 0) ::close(static_cast<int>(stream));
    }
    const Paths variables = variables_for_copies(orders, launch.environment);
    std::vector<char*> environment = posix::c_array(variables);
    environ = environment.data();
    ::syscall(SYS_rt_sigprocmask, SIG_SETMASK, &launch.blocked_signals, nullptr,
              sizeof launch.blocked_signals);
    const std::string& program = launch.argv.at(0);
    ::execvp(program.c_str(), posix::c_array(launch.argv).data());

    const int error = errno;
    // Searching PATH meets folders that are closed, which says nothing about the program.
    const bool is_missing =
        error == ENOENT || (error == EACCES && !program.contains('/') && !is_on_path(program));
    posix::write_all(2, "cordon: " + printable(program) + ": " +
                            (is_missing ? "command not found" : posix::error_text(error)) + "\n");
    ::_exit(is_missing ? 127 : 126);
}

StartedCommand start_command(const Orders& orders, const std::vector<Fd>& cgroups,
                             const Channel& launcher) {
    const Fd ruleset = command_ruleset(orders);
    auto [ours, theirs] = Channel::make_pair();
    const pid_t pid = checked(::fork(), "start the command");
    if (pid == 0) {
        ours = Fd();
        const Channel warden(std::move(theirs));
        try {
            confine(orders, ruleset, cgroups, warden);
            if (!warden.receive_only<message::Done>() || orders.launch.argv.empty()) ::_exit(125);
            launcher.send(message::Started{}, filter::unbrokered_send);
            if (orders.is_live) become_spawner(orders, warden);
            Filter::seal(orders);
            execute(orders, orders.launch);
        } catch (const std::exception& error) {
            warden.send(message::Failed::from(error), filter::unbrokered_send);
        }
        ::_exit(125);
    }
    theirs = Fd();
    const Channel child(ours.copy());
    if (orders.is_live) {
        await<message::Done>(child);
        require_readable_calls(pid);
        child.send(message::Done{});
    }
    auto confined = await<message::Confined>(child);
    Fd listener = confined.seccomp_listener.take();
    if (!listener) throw Error("the warden has run out of descriptors");
    if (!orders.is_live) require_readable_calls(pid);
    child.send(message::Done{});
    return {pid,
            std::move(listener),
            {confined.filter_options, confined.finishes_calls},
            orders.is_live ? std::move(ours) : Fd()};
}

} // namespace cordon::sandbox
