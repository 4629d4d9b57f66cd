#include "session/client.hpp"

#include "os/process.hpp"
#include "os/signals.hpp"
#include "session/terminal_relay.hpp"

#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

namespace cordon::session {
namespace {

CallerState state_of_caller() {
    CallerState caller{};
    sigset_t blocked;
    ::sigprocmask(SIG_BLOCK, nullptr, &blocked);
    for (int signal = 1; signal <= 64; ++signal) {
        const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(signal - 1);
        struct sigaction action{};
        if (sigismember(&blocked, signal) == 1) caller.blocked_signals |= bit;
        if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
            caller.ignored_signals |= bit;
    }
    for (std::size_t resource = 0; resource < RLIM_NLIMITS; ++resource) {
        rlimit limit{};
        ::getrlimit(static_cast<__rlimit_resource>(resource), &limit);
        caller.limits.at(2 * resource) = limit.rlim_cur;
        caller.limits.at(2 * resource + 1) = limit.rlim_max;
    }
    caller.umask = ::umask(0);
    ::umask(caller.umask);
    caller.niceness = ::getpriority(PRIO_PROCESS, 0);
    TerminalRelay::describe(caller);
    return caller;
}

/// Passes this process's signals and terminal on to a running command.
class StandIn {
public:
    StandIn(const Channel& server, const CallerState& caller, Fd terminal_master)
        : server_(server) {
        sigset_t all;
        sigfillset(&all);
        ::sigprocmask(SIG_BLOCK, &all, nullptr);
        signals_ = Fd(
            posix::checked(::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
        if (terminal_master) terminal_.emplace(caller, std::move(terminal_master));
        os::release_streams();
    }

    void await_message() {
        for (;;) {
            std::vector watched{pollfd{server_.fd(), POLLIN, 0}, pollfd{signals_.get(), POLLIN, 0}};
            const int patience = terminal_ ? terminal_->watch(watched) : -1;
            ::poll(watched.data(), watched.size(), patience);
            for (const pollfd& ready : std::span(watched).subspan(2)) {
                if (ready.revents != 0) terminal_->carry(ready);
            }
            if (watched[0].revents != 0) return;
            if (watched[1].revents != 0) pass_on_signals();
        }
    }

    /// The command has stopped; if a shell's job control is behind that, so does this process.
    void mirror_stop(int signal) {
        if (!std::exchange(has_passed_on_stop_, false) &&
            !Fd(::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK)))
            return;
        if (terminal_) terminal_->give_back();
        tell_rest_of_job(signal);
        os::take_default_action(signal);
        ::raise(SIGCONT); // A job that no shell looks after does not stop, and gets none.
    }

    /// A key that was typed would have reached the script or pipeline around this process too.
    void tell_rest_of_job(int signal) {
        if (terminal_ && terminal_->was_typed(signal)) ::kill(0, signal);
    }

    void give_terminal_back(int ending_signal) {
        const bool was_typed = terminal_ && terminal_->was_typed(ending_signal);
        terminal_.reset();
        if (was_typed) ::kill(0, ending_signal);
    }

private:
    void pass_on_signals() {
        for (signalfd_siginfo caught{}; ::read(signals_.get(), &caught, sizeof caught) > 0;) {
            const auto signal = static_cast<int>(caught.ssi_signo);
            has_passed_on_stop_ |= signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
            if (signal == SIGWINCH && terminal_) {
                terminal_->resize();
            } else if (signal != SIGCHLD && signal != SIGPIPE) {
                server_.send(message::Signal{signal});
            }
        }
    }

    const Channel& server_;
    Fd signals_;
    std::optional<TerminalRelay> terminal_;
    bool has_passed_on_stop_ = false;
};

} // namespace

Client::Client(const Request& request, ReportWriter report, Fd working_dir)
    : order_{attach(request), state_of_caller(), {}, Descriptor(std::move(working_dir))},
      report_(std::move(report)) {
    for (const int stream : {0, 1, 2}) {
        // A closed stream has been filled with a placeholder that is closed on exec.
        const bool is_open = ::fcntl(stream, F_GETFD) == 0;
        const bool is_terminal =
            ((order_.caller.terminal_streams >> static_cast<unsigned>(stream)) & 1U) != 0;
        order_.streams.push_back(Descriptor::lent(is_open && !is_terminal ? stream : -1));
    }
}

std::variant<RunResult, Client::Refusal> Client::run(const Channel& server) {
    using Answer = std::variant<message::Heard, message::Outdated, message::NoLiveSessions,
                                message::Starting, message::Finished>;
    constexpr int patience_ms = 10'000;
    server.send(order_);
    if (pollfd answer{server.fd(), POLLIN, 0}; ::poll(&answer, 1, patience_ms) == 0) {
        // If it wakes, it finds that nobody waits, and starts nothing.
        ::shutdown(server.fd(), SHUT_WR);
        if (::poll(&answer, 1, 0) == 0) return Refusal::server_silent;
    }
    while (auto answer = server.receive<Answer>()) {
        if (auto* starting = std::get_if<message::Starting>(&*answer))
            return attend(server, std::move(*starting));
        if (const auto* end = std::get_if<message::Finished>(&*answer)) return conclude(*end);
        if (std::holds_alternative<message::Outdated>(*answer)) return Refusal::server_outdated;
        if (std::holds_alternative<message::NoLiveSessions>(*answer))
            return Refusal::no_live_sessions;
    }
    return Refusal::server_gone;
}

RunResult Client::attend(const Channel& server, message::Starting starting) {
    posix::write_all(STDERR_FILENO, starting.notice);
    StandIn stand_in(server, order_.caller, starting.terminal_master.take());
    for (;;) {
        stand_in.await_message();
        const auto news =
            server
                .receive<std::variant<message::ReportLine, message::Stopped, message::Finished>>();
        if (!news) throw Error("the session's server was killed, and the command with it");
        if (const auto* stop = std::get_if<message::Stopped>(&*news))
            stand_in.mirror_stop(stop->signal);
        if (const auto* refusal = std::get_if<message::ReportLine>(&*news);
            refusal != nullptr && report_ && !report_(refusal->line)) {
            posix::write_all(STDERR_FILENO, "cordon: the report could not be written in full\n");
            report_ = {};
        }
        if (const auto* end = std::get_if<message::Finished>(&*news)) {
            stand_in.give_terminal_back(end->signal);
            return conclude(*end);
        }
    }
}

RunResult conclude(const message::Finished& end) {
    if (end.text) posix::write_all(STDERR_FILENO, posix::read_attachment(end.text));
    return {end.status, end.signal, ""};
}

} // namespace cordon::session
