#include "session/service.hpp"

#include "os/deadline.hpp"
#include "platform/posix/child_process.hpp"
#include "review/failure.hpp"
#include "session/sessions.hpp"
#include "trust/trust.hpp"

#include <poll.h>
#include <sys/socket.h>

namespace cordon::session {
namespace {

using posix::checked;

/// A terminal of the sandbox's own, so that nothing left running can read the caller's.
struct Terminal {
    Terminal() = default;
    Terminal(const BackendProcess& sandbox, const CallerState& caller)
        : master(sandbox.open_terminal()) {
        if (!master) throw Error("the sandbox cannot make a terminal");
        const int unlocked = 0;
        ::ioctl(master.get(), TIOCSPTLCK, &unlocked);
        ::fcntl(master.get(), F_SETFL, O_NONBLOCK);
        device = Fd(checked(::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC),
                            "open the command's terminal"));
        ::tcsetattr(device.get(), TCSANOW, &caller.terminal_modes);
        ::ioctl(device.get(), TIOCSWINSZ, &caller.terminal_size);
    }

    Fd master;
    Fd device;
};

class Service {
public:
    Service(const Channel& client, Job job, AuditLog& audit)
        : client_(client), job_(std::move(job)), policy_(*job_.policy), audit_(audit),
          account_(policy_, job_.outermost, account_options(), audit) {}

    void start(message::Run order, Session& session) {
        const CommandSpec command = account_.prepare(std::move(job_.variables));
        if (command.needs_shared_temp) account_.prepare_temp();
        Session::Admission admission =
            session.admit(job_.policy, job_.request.backend, job_.backends, account_);
        visit_ = std::move(admission.visit);
        const Room& room = *visit_->room;
        AgentService serve_agent;
        if (job_.make_agent_service) {
            session.keep_as_ground();
            serve_agent = job_.make_agent_service(account_, room.backend());
        }
        visit_->keep(
            make_inner_server(policy_, job_.outermost, room.backend(), std::move(serve_agent)));
        const Terminal terminal = order.caller.terminal_streams != 0
                                      ? Terminal(room.sandbox(), order.caller)
                                      : Terminal();
        if (has_client_gone()) throw Error("the caller went away before the command started");
        audit_.starting(policy_, room.backend().name, command.argv);
        client_.send(message::Starting{admission.notice, posix::lend(terminal.master)});
        account_.note_backend(room.backend().name);
        services_.emplace(policy_, room.backend().name, &account_);
        command_ = launch(command, order, terminal);
    }

    void see_through() noexcept {
        std::optional<std::jthread> listener;
        try {
            listener.emplace([this] { pass_on_signals(); });
            report_end(await_end());
        } catch (const std::exception& error) {
            audit_.outcome(exit_status::refused, error.what());
            command_->signal(os::kill_signal);
            report_failure(client_, error);
        }
        if (job_.on_end) job_.on_end();
        listener.reset(); // The client reads the terminal until it goes.
        try {
            command_->wait();
        } catch (const Error&) { // NOLINT(*-empty-catch): releasing the command ends what is left.
        }
    }

private:
    Account::Options account_options() {
        Account::Options options{job_.request.argv};
        options.caller = job_.request.caller;
        options.secrets = job_.secrets;
        options.expected_refusals = job_.expected_refusals;
        if (job_.request.wants_report) {
            options.report = [this](const std::string& line) {
                // A client that has stopped reading must not hold up the whole sandbox.
                pollfd room{client_.fd(), POLLOUT, 0};
                is_client_deaf_ = is_client_deaf_ || ::poll(&room, 1, 1000) <= 0;
                if (!is_client_deaf_) client_.send(message::ReportLine{line}, MSG_DONTWAIT);
                return !is_client_deaf_;
            };
        }
        options.serve_inner_cordon = [this](cordon_socket socket) {
            visit_->inner_runs().serve(socket);
        };
        return options;
    }

    [[nodiscard]] bool has_client_gone() const {
        pollfd state{client_.fd(), POLLRDHUP, 0};
        return ::poll(&state, 1, 0) > 0;
    }

    [[nodiscard]] std::uint64_t time_limit_ms() const {
        const Limit* time = policy_.bound().limit(Resource::time);
        return time != nullptr ? time->value : 0;
    }

    std::unique_ptr<BackendProcess> launch(const CommandSpec& spec, const message::Run& order,
                                           const Terminal& terminal) {
        std::vector<std::string> variables;
        for (const auto& [name, value] : spec.environment)
            variables.push_back((name + "=").append(value));
        const std::vector<char*> argv = posix::c_array(spec.argv);
        const std::vector<char*> environment = posix::c_array(variables);
        const CallerState& caller = order.caller;
        const auto stream = [&](unsigned number) {
            const bool is_terminal = ((caller.terminal_streams >> number) & 1U) != 0;
            return is_terminal ? terminal.device.get() : order.streams.at(number).get();
        };
        return visit_->room->sandbox().start({.argv = argv.data(),
                                              .environment = environment.data(),
                                              .working_dir = policy_.host().working_dir.c_str(),
                                              .streams = {stream(0), stream(1), stream(2)},
                                              .terminal = terminal.device.get(),
                                              .terminal_master = terminal.master.get(),
                                              .blocked_signals = caller.blocked_signals,
                                              .ignored_signals = caller.ignored_signals,
                                              .umask = caller.umask,
                                              .niceness = caller.niceness,
                                              .limits = caller.limits.data(),
                                              .limit_count = caller.limits.size() / 2,
                                              .time_limit_ms = time_limit_ms()},
                                             *services_);
    }

    void pass_on_signals() {
        try {
            while (const auto signal = client_.receive_only<message::Signal>()) {
                if (!has_ended_) command_->signal(signal->number);
            }
        } catch (const std::exception&) { // NOLINT(*-empty-catch): it counts as having gone.
        }
        // Whoever kills `cordon run` means to kill the command.
        if (!has_ended_) command_->signal(os::kill_signal);
    }

    cordon_outcome await_end() {
        std::optional<os::Deadline> deadline;
        if (time_limit_ms() > 0) {
            deadline.emplace(std::chrono::milliseconds(time_limit_ms()), [this](int signal) {
                account_.record_time_limit();
                command_->signal(signal);
            });
        }
        cordon_outcome outcome = command_->wait();
        for (; outcome.kind == CORDON_STOPPED; outcome = command_->wait()) {
            if (!account_.hit_time_limit())
                client_.send(message::Stopped{outcome.code}, MSG_DONTWAIT);
        }
        has_ended_ = true;
        return outcome;
    }

    void report_end(const cordon_outcome& outcome) {
        RunResult result = account_.result_of(outcome, command_->note());
        if (const auto why = visit_->room->why_ended(); why && result.signal == os::kill_signal)
            result = {result.status, 0, "the command was ended: " + *why};
        audit_.outcome(result.status, result.note);
        std::string text = account_.summary(result);
        const Project& project = job_.outermost.project();
        for (const std::string& statement : account_.questions().lasting_grants())
            text += keep_grant(project, statement);
        send_end(client_, result.status, result.signal, text);
    }

    const Channel& client_;
    Job job_;
    const EffectivePolicy& policy_;
    AuditLog& audit_;
    std::atomic<bool> is_client_deaf_ = false;
    std::atomic<bool> has_ended_ = false;
    Account account_;
    std::unique_ptr<Room::Visit> visit_;
    std::optional<HostServices> services_;
    std::unique_ptr<BackendProcess> command_;
};

} // namespace

void serve_command(const Channel& client, message::Run order, Job job, Session& session,
                   AuditLog& audit) {
    Service service(client, std::move(job), audit);
    service.start(std::move(order), session);
    service.see_through();
}

void send_end(const Channel& client, int status, int signal, const std::string& text) {
    client.send(message::Finished{
        status, signal, text.empty() ? Descriptor() : Descriptor(posix::make_attachment(text))});
}

void report_failure(const Channel& client, const std::exception& error) {
    send_end(client, exit_status::refused, 0, failure_text(error));
}

} // namespace cordon::session
