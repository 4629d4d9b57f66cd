// Starts commands for a Cordon that runs inside a sandbox. Linux lets a process have one broker, so
// the inner Cordon cannot confine them itself. Each gets a sandbox beside the outer one instead,
// under what both policies allow. The client is a confined process, and may be hostile.
#include "session/inner_server.hpp"

#include "session/connections.hpp"
#include "session/narrowing.hpp"
#include "session/sessions.hpp"

#include <sys/stat.h>

namespace cordon::session {
namespace {

constexpr std::size_t most_sessions = 256;

/// A session, and the folder that lasts as long.
struct InnerSession {
    explicit InnerSession(const Host& host)
        : folder(host.runtime_dir / ("run-" + os::random_text(10))) {}

    os::ScratchFolder folder;
    os::Claim claim{folder.path};
    Session session;
};

class InnerServer final : public InnerRuns {
public:
    InnerServer(const EffectivePolicy& outer, const EffectivePolicy& outermost, Manifest backend,
                AgentService serve_agent)
        : outer_(outer), outermost_(outermost), outer_backend_(std::move(backend)),
          serve_agent_(std::move(serve_agent)) {}
    InnerServer(const InnerServer&) = delete;
    InnerServer& operator=(const InnerServer&) = delete;

    ~InnerServer() override { end(); }

    void end() override {
        const std::scoped_lock lock(mutex_);
        has_ended_ = true;
        for (const auto& known : all_) {
            if (const auto inner = known.lock())
                inner->session.end("the sandbox outside has ended");
        }
    }

    void serve(cordon_socket socket) override {
        connections_.add(Fd(socket), [this](const Channel& client) { serve_client(client); });
    }

private:
    void serve_client(const Channel& client) {
        const auto first = client.receive<std::variant<message::AskFolders, message::FromAgent>>();
        if (!first) return;
        if (std::visit([](const auto& asked) { return asked.version; }, *first) != message::version)
            throw Error("the Cordon outside is another release", "use the same `cordon` inside");
        if (const auto* asked = std::get_if<message::AskFolders>(&*first))
            return serve_run(client, *asked);
        if (!serve_agent_)
            throw Error("this process is not part of an agent that `cordon agent` runs");
        serve_agent_(client, std::get<message::FromAgent>(*first));
    }

    void serve_run(const Channel& client, const message::AskFolders& asked) {
        const std::shared_ptr<InnerSession> inner = session_for(asked);
        const AbsolutePath folder(inner->folder.path);
        client.send(message::Folders{folder / "tmp", outer_.places().cache_dir,
                                     outer_.places().tool_caches});

        auto order = client.receive_only<message::Run>();
        if (!order) return;
        client.send(message::Heard{});
        Request request = read_request(order->request);
        request.backend.clear();
        require_hosts_folder(AbsolutePath(request.working_dir), order->working_dir);
        const SharedPolicy policy = narrowed_policy(outer_, request, folder);
        AuditLog audit(policy->project());
        Job job{policy, outermost_, request, request.environment,
                [&] { return backends_for(*policy); }};
        // With no session, nothing outlives the command.
        if (asked.session.empty()) job.on_end = [&] { inner->session.end(""); };
        serve_command(client, std::move(*order), std::move(job), inner->session, audit);
    }

    std::shared_ptr<InnerSession> session_for(const message::AskFolders& asked) {
        const std::scoped_lock lock(mutex_);
        if (has_ended_) throw Error("the sandbox outside has ended");
        if (asked.session.empty()) return new_session();
        const std::pair name(asked.workspace, asked.session);
        if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
        if (by_name_.size() >= most_sessions)
            throw Error(fmt::format("a sandbox can hold at most {} sessions", most_sessions));
        return by_name_.emplace(name, new_session()).first->second;
    }

    std::shared_ptr<InnerSession> new_session() {
        auto inner = std::make_shared<InnerSession>(outer_.host());
        std::erase_if(all_, [](const auto& known) { return known.expired(); });
        all_.push_back(inner);
        return inner;
    }

    void require_hosts_folder(const AbsolutePath& path, const Descriptor& folder) const {
        struct stat inside{};
        struct stat outside{};
        if (::fstat(folder.get(), &inside) == 0 && ::stat(path.c_str(), &outside) == 0 &&
            inside.st_dev == outside.st_dev && inside.st_ino == outside.st_ino &&
            !is_within(path, outer_.places().temp_dir))
            return;
        throw Error(ticked(path) +
                        " exists only in the sandbox outside, so a command cannot start there",
                    "`cd` to the workspace");
    }

    /// The outer sandbox's own or a better one, since a lesser one may show more of the host.
    [[nodiscard]] std::vector<Manifest> backends_for(const EffectivePolicy& policy) const {
        std::vector<Manifest> backends = find_backends(policy.project());
        std::erase_if(backends, [&](const Manifest& backend) {
            const auto is_required = [&](const BackendRequirement& requirement) {
                return std::ranges::contains(requirement.names, backend.name);
            };
            if (backend.name != outer_backend_.name && backend.priority <= outer_backend_.priority)
                return true;
            const cordon_sessions_1* sessions =
                backend.runs_here() ? live_sessions_of(backend) : nullptr;
            return sessions == nullptr || sessions->withstands_races == 0 ||
                   !std::ranges::all_of(policy.bound().backend_requirements, is_required);
        });
        if (backends.empty()) {
            throw Error("no backend that both policies accept can start a command from inside " +
                            ticked(outer_backend_.name),
                        "let `require backend` name `namespaces`");
        }
        std::stable_partition(backends.begin(), backends.end(), [&](const Manifest& backend) {
            return backend.name == outer_backend_.name;
        });
        return backends;
    }

    const EffectivePolicy& outer_;
    const EffectivePolicy& outermost_;
    const Manifest outer_backend_;
    const AgentService serve_agent_;
    std::mutex mutex_; ///< For the next three.
    std::vector<std::weak_ptr<InnerSession>> all_;
    std::map<std::pair<std::string, std::string>, std::shared_ptr<InnerSession>> by_name_;
    bool has_ended_ = false;
    Connections connections_;
};

} // namespace

std::unique_ptr<InnerRuns> make_inner_server(const EffectivePolicy& policy,
                                             const EffectivePolicy& outermost,
                                             const Manifest& backend, AgentService serve_agent) {
    return std::make_unique<InnerServer>(policy, outermost, backend, std::move(serve_agent));
}

std::unique_ptr<InnerRuns> serve_inner_runs(const EffectivePolicy& policy,
                                            const EffectivePolicy& outermost,
                                            const Manifest& backend) {
    return make_inner_server(policy, outermost, backend, {});
}

} // namespace cordon::session
