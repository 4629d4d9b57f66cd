// Finds, starts and ends the servers of a user's sessions.
#include "os/files.hpp"
#include "platform/posix/child_process.hpp"
#include "session/client.hpp"
#include "session/folder.hpp"
#include "session/peer.hpp"
#include "session/sessions.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <csignal>
#include <thread>

namespace cordon::session {
namespace {

using namespace std::chrono_literals;

/// Returns once it listens, or has found that another server has the folder.
void start_server(const SessionFolder& folder, const Host& host) {
    os::make_private_folder(host.runtime_dir);
    auto [errors, servers_errors] = posix::make_pipe();
    posix::ChildProcess::Options options{
        .argv = {os::own_program(), "session", "--serve", "--", folder.path()},
        .descriptors = {-1, -1, servers_errors.get()}};
    for (const auto& [name, value] : host.environment)
        options.environment.push_back((name + "=").append(value));
    posix::ChildProcess starter(options);
    servers_errors = Fd();
    const std::string said = posix::read_all(errors.get(), 4096);
    starter.wait();
    if (!said.empty())
        throw Error("the session's server did not start:\n" + std::string(trim(said)));
}

/// Returns once it has gone, with all of the session's processes.
void stop_server(const Peer& server) {
    const Fd process = watch_process(server.id());
    const auto ends_at = [&](std::initializer_list<int> signals) {
        constexpr int patience_ms = 6000;
        for (const int signal : signals)
            ::syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
        pollfd ended{process.get(), POLLIN, 0};
        return ::poll(&ended, 1, patience_ms) > 0;
    };
    if (process && !ends_at({SIGTERM, SIGCONT})) ends_at({SIGKILL});
}

/// A server of another release, or one that is stuck, does not say.
Json description_from(const Channel& server) {
    constexpr int patience_ms = 3000;
    Json unknown{{"backend", nullptr}, {"processes", Json::array()}};
    if (!Peer(server).runs_this_program()) return unknown;
    server.send(message::Describe{});
    if (pollfd answer{server.fd(), POLLIN, 0}; ::poll(&answer, 1, patience_ms) <= 0) return unknown;
    const auto description = server.receive_only<message::Description>();
    return description ? from_cbor(posix::read_attachment(description->cbor)) : unknown;
}

std::vector<SessionFolder> all_folders(const Host& host) {
    if (host.is_inside_cordon)
        throw Error("the sessions inside a sandbox belong to it, and end with it",
                    "run this outside");
    std::vector<SessionFolder> folders;
    for (const std::string& name : os::names_in(host.runtime_dir)) {
        if (name.starts_with("session-")) folders.emplace_back(host.runtime_dir / name);
    }
    return folders;
}

/// The nearest ancestor that is no shell.
pid_t id_of_agent() {
    constexpr auto go_betweens =
        std::to_array<std::string_view>({"sh", "bash", "dash", "zsh", "fish", "pwsh", "timeout"});
    pid_t agent = ::getppid();
    for (ProcessFacts facts = ProcessFacts::of(agent);
         std::ranges::contains(go_betweens, facts.name) && facts.parent > 1;
         facts = ProcessFacts::of(agent))
        agent = facts.parent;
    return agent;
}

} // namespace

std::optional<RunResult> run_in_session(const Command& command, const Host& host) {
    const SessionFolder folder(
        session_folder(host, find_workspace(command.options, host), command.options.session));
    Client client({command.options, command.argv, command.backend, !command.report.empty(),
                   host.environment, host.working_dir, command.caller},
                  open_report(host, command.report));
    const auto replace = [](const Peer& server, const char* why) {
        stop_server(server);
        posix::write_all(
            STDERR_FILENO,
            fmt::format("cordon: {}, so whatever ran in this session was ended\n", why));
    };
    const auto give_up = std::chrono::steady_clock::now() + 30s;
    for (int attempt = 0; std::chrono::steady_clock::now() < give_up; ++attempt) {
        // Another server may be on its way in or out.
        if (attempt > 1) std::this_thread::sleep_for(std::min(attempt, 50) * 2ms);
        const std::optional<Channel> channel = folder.connect();
        if (!channel) {
            start_server(folder, host);
            continue;
        }
        const Peer server(*channel);
        if (!server.is_equally_confined()) {
            // One that is being killed looks the same, for as long as its threads take to end.
            if (attempt < 30) continue;
            throw Error("the session " + ticked(command.options.session) +
                            " was started in another container or sandbox",
                        "give this one another ID");
        }
        const auto outcome =
            server.runs_this_program() ? client.run(*channel) : Client::Refusal::server_outdated;
        if (const auto* result = std::get_if<RunResult>(&outcome)) return *result;
        switch (std::get<Client::Refusal>(outcome)) {
        case Client::Refusal::no_live_sessions: return std::nullopt;
        case Client::Refusal::server_outdated: replace(server, "Cordon has been upgraded"); break;
        case Client::Refusal::server_silent: replace(server, "the session did not answer"); break;
        case Client::Refusal::server_gone: break;
        }
    }
    throw Error("cannot start the session's server",
                "see whether " + ticked(folder.path()) + " can be written");
}

void end_with_agent(const AbsolutePath& folder) {
    SessionFolder(folder).record_owner(id_of_agent());
}

CallingAgent calling_agent() {
    const pid_t id = id_of_agent();
    const std::string process = "/proc/" + std::to_string(id);
    CallingAgent agent{std::to_string(id) + "-" + ProcessFacts::of(id).start_time,
                       posix::read_link(process + "/exe").value_or("")};
    const std::string line = posix::read_file(process + "/cmdline");
    for (const std::string_view word : split(line, {"\0", 1})) agent.arguments.emplace_back(word);
    return agent;
}

Json list(const Host& host) {
    Json sessions = Json::array();
    for (const SessionFolder& folder : all_folders(host)) {
        const std::optional<Channel> server = folder.connect();
        Json session = folder.name();
        if (!server || session.is_null()) continue;
        session.update(description_from(*server));
        sessions.push_back(std::move(session));
    }
    return sessions;
}

std::size_t end(const Host& host, const std::function<bool(const Json&)>& is_meant) {
    std::size_t count = 0;
    for (const SessionFolder& folder : all_folders(host)) {
        if (!is_meant(folder.name())) continue;
        if (const std::optional<Channel> server = folder.connect()) stop_server(Peer(*server));
        // A command on a backend with no live sessions may be using it.
        if (const Fd lock = folder.try_lock(); lock && !os::Claim::is_claimed(folder.path()))
            folder.remove();
        ++count;
    }
    return count;
}

} // namespace cordon::session
