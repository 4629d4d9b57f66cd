// Code between fork and exec. Each of these processes has one thread, so it may allocate.
#include "linux/warden/live/minder.hpp"

#include "linux/warden/command_start.hpp"
#include "linux/warden/filter_options.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

/// A limit can only be lowered, so the sandbox's own hard limit stands where it is the lower.
void take_callers_limits(const std::vector<std::uint64_t>& limits) {
    for (std::size_t i = 0; i + 1 < limits.size(); i += 2) {
        const auto resource = static_cast<__rlimit_resource>(i / 2);
        rlimit own{};
        if (::getrlimit(resource, &own) != 0) continue;
        const rlimit wanted{std::min<rlim_t>(limits[i], own.rlim_max),
                            std::min<rlim_t>(limits[i + 1], own.rlim_max)};
        if (wanted.rlim_cur != own.rlim_cur || wanted.rlim_max != own.rlim_max)
            ::setrlimit(resource, &wanted);
    }
}

[[noreturn]] void run_command(const Orders& orders, const message::StartCommand& order) try {
    const Launch launch = decode_launch(posix::read_attachment(order.launch));
    for (int stream = 0; const message::Descriptor& given : order.streams)
        ::dup2(given.get(), stream++);
    constexpr int terminal = 3;
    if (order.terminal) ::dup2(order.terminal.get(), terminal);
    ::closefrom(order.terminal ? terminal + 1 : terminal);

    // Nothing of Cordon's is left by now, so the broker, and anyone, may look into this process.
    Filter::seal(orders);
    checked(::prctl(PR_SET_DUMPABLE, 1), "let the broker see the command");
    ::setpgid(0, 0);
    if (order.terminal) ::tcsetpgrp(Fd(terminal).get(), ::getpid());
    checked(::chdir(launch.working_dir.c_str()), "enter " + ticked(launch.working_dir));
    ::umask(launch.umask);
    ::setpriority(PRIO_PROCESS, 0, launch.niceness);
    take_callers_limits(launch.limits);
    for (int signal = 1; signal <= 64; ++signal) {
        if (((launch.ignored_signals >> (signal - 1)) & 1U) != 0) std::signal(signal, SIG_IGN);
    }
    execute(orders, launch);
} catch (const std::exception& error) {
    posix::write_all(2, std::string("cordon: ") + error.what() + "\n");
    ::_exit(125);
}

/// A terminal, and whoever ends or stops a job, means every process of it.
bool is_for_whole_job(int signal) {
    return signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGHUP ||
           signal == SIGTSTP || signal == SIGCONT || signal == SIGWINCH;
}

class Minder {
public:
    explicit Minder(const Channel& warden) : warden_(warden) {
        ::setsid();
        checked(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the command's orphans");
        sigset_t child_changes;
        sigemptyset(&child_changes);
        sigaddset(&child_changes, SIGCHLD);
        children_ = Fd(checked(::signalfd(-1, &child_changes, SFD_CLOEXEC), "watch the command"));
    }

    void start(const Orders& orders, message::StartCommand order) {
        if (order.terminal)
            checked(::ioctl(order.terminal.get(), TIOCSCTTY, 0), "take the command's terminal");
        command_ = checked(::fork(), "fork");
        if (command_ == 0) run_command(orders, order);
        ::setpgid(command_, command_); // A signal may come before the child has done so itself.
        terminal_master_ = order.terminal_master.take();
    }

    void stay_while_needed() {
        while (has_children_) {
            // What is left running would block on a terminal that nobody reads.
            std::array watched{pollfd{children_.get(), POLLIN, 0}, pollfd{warden_.fd(), POLLIN, 0},
                               pollfd{is_released_ ? terminal_master_.get() : -1, POLLIN, 0}};
            ::poll(watched.data(), watched.size(), -1);
            if (watched[0].revents != 0) collect();
            if (watched[1].revents != 0) obey();
            if (watched[2].revents != 0) discard_output();
        }
    }

private:
    void collect() {
        signalfd_siginfo ignored{};
        static_cast<void>(::read(children_.get(), &ignored, sizeof ignored) > 0);
        int status = 0;
        pid_t child = 0;
        while ((child = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
            if (child != command_) continue;
            if (WIFSTOPPED(status)) {
                warden_.send(message::Stopped{WSTOPSIG(status)}, filter::unbrokered_send);
            } else {
                // Any brokered call makes the broker judge the git configs that the command's end
                // has closed, which must come first.
                ::unlink("");
                warden_.send(message::Finished{status}, filter::unbrokered_send);
                command_ = 0;
            }
        }
        has_children_ = child == 0;
    }

    void obey() {
        const auto order =
            warden_.receive<std::variant<message::Signal, message::ReleaseCommand>>();
        if (!order) ::_exit(0);
        const auto* signal = std::get_if<message::Signal>(&*order);
        if (signal == nullptr) is_released_ = true;
        if (signal == nullptr || command_ == 0) return;
        const bool is_in_its_group = ::getpgid(command_) == command_;
        if (is_for_whole_job(signal->number)) ::kill(-command_, signal->number);
        if (!is_for_whole_job(signal->number) || !is_in_its_group) ::kill(command_, signal->number);
    }

    void discard_output() {
        std::array<char, 4096> unread{};
        if (::read(terminal_master_.get(), unread.data(), unread.size()) <= 0 && errno != EAGAIN)
            terminal_master_ = Fd();
    }

    const Channel& warden_;
    Fd children_;
    Fd terminal_master_;
    pid_t command_ = 0; ///< Zero once it has ended.
    bool has_children_ = true;
    bool is_released_ = false;
};

} // namespace

void become_minder(const Orders& orders, const Channel& warden) noexcept {
    try {
        Minder minder(warden);
        warden.send(message::MinderReady{::getpid()}, filter::unbrokered_send);
        if (auto order = warden.receive_only<message::StartCommand>()) {
            minder.start(orders, std::move(*order));
            minder.stay_while_needed();
        }
    } catch (const std::exception& error) {
        warden.send(message::NotStarted{error.what()}, filter::unbrokered_send);
    }
    ::_exit(0);
}

} // namespace cordon::sandbox
