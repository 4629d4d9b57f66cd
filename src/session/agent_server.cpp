// Runs a whole agent. This process is both the client that stands in for the agent and the server
// of its session. The agent has the lowest room, with its key and its provider's hosts. Its shell
// commands run in rooms above, which have neither, and share its /tmp, network and process table.
// Whatever speaks from inside may be hostile, and can get no more than such a command.
#include "run/environment.hpp"
#include "session/client.hpp"
#include "session/connections.hpp"
#include "session/sessions.hpp"

#include <csignal>

namespace cordon::session {
namespace {

class AgentServer {
public:
    explicit AgentServer(const Agent& agent) : agent_(agent) {}

    void serve_agent(const Channel& client) {
        auto order = client.receive_only<message::Run>();
        if (!order) return;
        const Request request = read_request(order->request);
        const EffectivePolicy& policy = *agent_.policy;
        Job job{agent_.policy,
                policy,
                request,
                agent_.variables,
                [&] { return candidate_backends(policy, request.backend); },
                [this] { session_.end("the agent has ended"); },
                agent_.secrets,
                agent_.expected_refusals};
        job.make_agent_service = [this](Account& account, const Manifest& backend) {
            return
                [this, &account, backend](const Channel& inside, const message::FromAgent& first) {
                    first.event ? take_event(inside, first.event, account, backend)
                                : serve_shell(inside, backend);
                };
        };
        serve_audited(client, std::move(*order), std::move(job));
    }

private:
    void take_event(const Channel& client, const Descriptor& event, Account& account,
                    const Manifest& backend) {
        constexpr std::size_t most_bytes = 64 << 20;
        account.name_steps(
            agent_.on_event(posix::read_attachment(event, most_bytes), backend.name));
        send_end(client, 0, 0, "");
    }

    void serve_shell(const Channel& client, const Manifest& backend) {
        auto order = client.receive_only<message::Run>();
        if (!order) return;
        client.send(message::Heard{});
        Request request = read_request(order->request);
        request.backend = backend.name;
        const auto policy = std::make_shared<const EffectivePolicy>(
            agent_.policy_for_command(AbsolutePath(request.working_dir)));
        os::Environment offered = request.environment;
        // These name the certificates by which the agent alone gets its keys.
        const std::string given_files = GivenFiles::start_of_folder(policy->places().temp_dir);
        // What `cordon allow env` has opened since the launch never reached the agent.
        for (const auto& [name, value] : policy->host().environment) {
            const auto own = offered.find(name);
            if (!agent_.variables.contains(name) ||
                (own != offered.end() && own->second.contains(given_files)))
                offered.insert_or_assign(name, value);
        }
        std::erase_if(offered,
                      [&](const auto& variable) { return variable.second.contains(given_files); });
        serve_audited(client, std::move(*order),
                      {policy, *policy, request, command_environment(*policy, offered),
                       [&] { return candidate_backends(*policy, backend.name); }});
    }

    void serve_audited(const Channel& client, message::Run order, Job job) {
        AuditLog audit(job.policy->project());
        try {
            serve_command(client, std::move(order), std::move(job), session_, audit);
        } catch (const Error& error) {
            audit.outcome(exit_status::refused, error.what());
            throw;
        } catch (const NoLiveSessions&) {
            throw Error("this backend has no live sessions, which a whole agent needs",
                        "`cordon status` lists the backends");
        }
    }

    const Agent& agent_;
    Session session_;
};

} // namespace

RunResult run_agent(const Agent& agent) {
    const Host& host = agent.policy->host();
    const Command& command = agent.command;
    // First, since it notes the signals and limits that the agent is to inherit.
    Client client({command.options,
                   command.argv,
                   command.backend,
                   !command.report.empty(),
                   {},
                   host.working_dir},
                  open_report(host, command.report));
    sigset_t all;
    sigfillset(&all);
    ::sigprocmask(SIG_BLOCK, &all, nullptr); // Or the server's threads would take the agent's.
    os::raise_descriptor_limit();

    os::make_private_folder(host.runtime_dir);
    const os::ScratchFolder folder(agent.policy->places().session_dir.value());
    AgentServer server(agent);
    Connections connections;
    auto [ours, theirs] = Channel::make_pair();
    connections.add(std::move(theirs), [&](const Channel& channel) {
        channel.send(message::Heard{});
        server.serve_agent(channel);
    });
    const auto outcome = client.run(Channel(std::move(ours)));
    if (const auto* result = std::get_if<RunResult>(&outcome)) return *result;
    throw Error("the agent's sandbox did not start");
}

} // namespace cordon::session
