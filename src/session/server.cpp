// The process that keeps a session alive. It reads each command's policy as that command's own
// `cordon run` would have, with the caller's variables and folder.
#include "run/bypass.hpp"
#include "run/environment.hpp"
#include "session/connections.hpp"
#include "session/folder.hpp"
#include "session/peer.hpp"
#include "session/sessions.hpp"
#include "trust/trust.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <csignal>

namespace cordon::session {
namespace {

using namespace std::chrono_literals;
using posix::checked;
using Clock = std::chrono::steady_clock;

/// An upgrade replaces the files in this folder, which then no longer suit those that are loaded.
auto state_of_installation() {
    struct stat folder{};
    ::stat(installed_plugin_folder().c_str(), &folder);
    return std::tuple(folder.st_ino, folder.st_mtim.tv_sec, folder.st_mtim.tv_nsec);
}

/// /dev/fd/63, as a shell's `<(...)` gives, means the client's descriptor.
std::string as_client_means(const std::string& path, pid_t client) {
    const std::string process = "/proc/" + std::to_string(client);
    for (const auto& [own, theirs] :
         {std::pair("/dev/fd", "/fd"), {"/dev/stdin", "/fd/0"}, {"/proc/self", ""}}) {
        if (is_within(path, own))
            return process + theirs + path.substr(std::string_view(own).size());
    }
    return path;
}

/// Whether the session is in use. Any thread may use this.
class Activity {
public:
    /// Lasts while a client waits for its command.
    std::shared_ptr<void> begin() {
        const std::scoped_lock lock(mutex_);
        ++waiting_;
        return {nullptr, [this](void*) {
                    const std::scoped_lock ending(mutex_);
                    --waiting_;
                    last_ = Clock::now();
                }};
    }

    void set_patience(std::chrono::milliseconds patience) {
        const std::scoped_lock lock(mutex_);
        patience_ = patience;
    }

    /// How long it may yet be idle.
    [[nodiscard]] std::chrono::milliseconds time_left() const {
        const std::scoped_lock lock(mutex_);
        return patience_ - (waiting_ > 0 ? 0ms : idle_time());
    }

private:
    [[nodiscard]] std::chrono::milliseconds idle_time() const {
        return std::chrono::floor<std::chrono::milliseconds>(Clock::now() - last_);
    }

    mutable std::mutex mutex_;
    unsigned waiting_ = 0;
    Clock::time_point last_ = Clock::now();
    std::chrono::milliseconds patience_ = 1s; ///< Until a command has got as far as a sandbox.
};

class Server {
public:
    explicit Server(SessionFolder folder)
        : folder_(std::move(folder)), claim_(folder_.path()), listener_(folder_.listen()) {}

    /// Returns whether the session is over for good, so that its files can go.
    bool run() {
        const Fd signals = watch_ending_signals();
        for (Fd owner;;) {
            std::array watched{pollfd{listener_.get(), POLLIN, 0}, pollfd{signals.get(), POLLIN, 0},
                               pollfd{owner.get(), POLLIN, 0}};
            const auto pause =
                std::clamp<std::chrono::milliseconds>(activity_.time_left(), 0ms, 1s);
            ::poll(watched.data(), watched.size(), static_cast<int>(pause.count()));
            if (watched[1].revents != 0) return finish("the session was ended", false);
            // An agent that was resumed has the same session in another process.
            if (watched[2].revents != 0 && !has_other_owner(owner))
                return finish("the agent that owned the session has ended", true);
            if (watched[0].revents != 0) {
                accept();
                if (Fd recorded = folder_.watch_owner()) owner = std::move(recorded);
            } else if (activity_.time_left() <= 0ms || !folder_.has_socket()) {
                return finish("the session was ended", false);
            }
        }
    }

private:
    static Fd watch_ending_signals() {
        sigset_t ending;
        sigemptyset(&ending);
        for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&ending, signal);
        return Fd(checked(::signalfd(-1, &ending, SFD_CLOEXEC), "watch for signals"));
    }

    bool has_other_owner(Fd& owner) const {
        owner = folder_.watch_owner();
        pollfd ended{owner.get(), POLLIN, 0};
        return owner && ::poll(&ended, 1, 0) == 0;
    }

    bool finish(const std::string& why, bool is_for_good) {
        if (folder_.has_socket()) folder_.remove_socket();
        listener_ = Fd();
        // A helper or a slow server must not keep this process for ever. Its end ends the
        // sandboxes.
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        ::pthread_sigmask(SIG_UNBLOCK, &alarm, nullptr);
        ::alarm(5);
        session_.end(why);
        return is_for_good;
    }

    void accept() {
        Fd socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!socket) return std::this_thread::sleep_for(10ms); // Until a descriptor is free.
        try {
            connections_.add(std::move(socket),
                             [this](const Channel& client) { serve_client(client); });
        } catch (const std::system_error&) { // NOLINT(*-empty-catch): the client tries again.
        }
    }

    void serve_client(const Channel& client) {
        const Peer peer(client);
        if (!peer.is_equally_confined() || !peer.runs_this_program()) return;
        auto asked = client.receive<std::variant<message::Run, message::Describe>>();
        if (!asked) return;
        if (std::holds_alternative<message::Describe>(*asked))
            return client.send(
                message::Description{Descriptor(posix::make_attachment(to_cbor(description())))});
        if (state_of_installation() != installation_) return client.send(message::Outdated{});
        std::shared_ptr<void> in_use = activity_.begin();
        client.send(message::Heard{});
        try {
            serve_run(client, std::get<message::Run>(std::move(*asked)), peer, in_use);
        } catch (const NoLiveSessions&) {
            client.send(message::NoLiveSessions{});
        }
    }

    void serve_run(const Channel& client, message::Run order, const Peer& peer,
                   std::shared_ptr<void>& in_use) {
        Request request = read_request(order.request);
        request.options.policy = as_client_means(request.options.policy, peer.id());
        const Project project = find_project(
            request.options, Host::of(std::move(request.environment), request.working_dir));
        if (project.places.session_dir != folder_.path())
            throw Error("the workspace changed while the command was starting", "run it again");
        AuditLog audit(project);
        try {
            const auto policy =
                std::make_shared<const EffectivePolicy>(PolicyReader(project).read());
            require_trust(*policy);
            const auto backends = [&] { return live_backends(*policy, request.backend); };
            if (request.options.bypass) {
                backends(); // Otherwise the client would ask a second time.
                require_bypass_consent(project, join(request.argv, " "), false, audit);
            }
            const auto new_room = [&] {
                std::vector<Manifest> candidates = backends();
                folder_.record_name(project);
                activity_.set_patience(project.settings.session_idle);
                return candidates;
            };
            if (!session_.backend().empty()) activity_.set_patience(project.settings.session_idle);
            serve_command(client, std::move(order),
                          {policy, *policy, request, command_environment(*policy), new_room,
                           [&] { in_use.reset(); }},
                          session_, audit);
        } catch (const Error& error) {
            audit.outcome(exit_status::refused, error.what());
            throw;
        }
    }

    static std::vector<Manifest> live_backends(const EffectivePolicy& policy,
                                               const std::string& named) {
        std::vector<Manifest> candidates = candidate_backends(policy, named);
        if (candidates.empty() || live_sessions_of(candidates[0]) == nullptr)
            throw NoLiveSessions();
        return candidates;
    }

    Json description() const {
        Json processes = Json::array();
        for (const auto& [id, line] : session_.processes())
            processes.push_back({{"pid", id}, {"command", line}});
        return {{"backend", session_.backend()}, {"processes", processes}};
    }

    SessionFolder folder_;
    os::Claim claim_;
    Fd listener_;
    const decltype(state_of_installation()) installation_ = state_of_installation();
    Activity activity_;
    Session session_;
    Connections connections_;
};

/// Leaves the caller's process group, terminal and folder, and takes on none of its signal
/// settings.
void detach() {
    if (checked(::fork(), "start the session") != 0) ::_exit(0);
    ::setsid();
    checked(::chdir("/"), "start the session");
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
    sigset_t all;
    sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    os::raise_descriptor_limit();
}

} // namespace

int serve(const AbsolutePath& path) {
    detach();
    const SessionFolder folder(path);
    os::make_private_folder(path);
    const Fd lock = folder.try_lock();
    if (!lock) return 0;
    std::optional<Server> server(std::in_place, folder);
    // The client waits for this stream to close.
    ::dup2(STDIN_FILENO, STDERR_FILENO);
    const bool is_for_good = server->run();
    server.reset();
    ::alarm(0);
    if (is_for_good) folder.remove();
    return 0;
}

} // namespace cordon::session
