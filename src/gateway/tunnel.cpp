#include "gateway/tunnel.hpp"

#include "gateway/inspector.hpp"
#include "os/conveyor.hpp"
#include "secrets/secrets.hpp"
#include "tls/substitution.hpp"

#include <boost/asio/write.hpp>

namespace cordon::net {
namespace {

using State = os::Conveyor::State;
using Verdict = Inspector::Verdict;

std::intptr_t handle_of(Socket& socket) {
    return static_cast<std::intptr_t>(socket.native_handle());
}

/// Puts in the secrets that may go to `access` with no TLS. Empty if there are none.
std::function<std::string(std::string_view)> filler_for(const Secrets& secrets,
                                                        const Access& access) {
    std::vector<Credential> credentials = secrets.clear_credentials_for(access);
    if (credentials.empty()) return {};
    return [substitution = tls::Substitution(std::move(credentials))](
               std::string_view value) mutable { return substitution.outgoing(value); };
}

class Tunnel {
public:
    Tunnel(Core& core, Socket client, Socket server)
        : core_(core), client_(std::move(client)), server_(std::move(server)) {}

    static Task<> download(std::shared_ptr<Tunnel> self) {
        co_await self->carry(self->server_, self->client_);
    }

    static Task<> upload(std::shared_ptr<Tunnel> self, std::string first_bytes) {
        const std::unique_ptr<InProgress> mark = std::move(self->mark_);
        if (self->inspector_) {
            if (!co_await self->inspect(*self->inspector_, std::move(first_bytes))) co_return;
            self->inspector_.reset();
        } else if (!first_bytes.empty()) {
            co_await asio::async_write(self->server_, asio::buffer(first_bytes),
                                       asio::use_awaitable);
        }
        co_await self->carry(self->client_, self->server_);
    }

    /// Sets up an inspector, unless no name could change the verdict.
    void guard(const Dialled& dialled, std::string proxied_authority) {
        access_ = dialled.access;
        Access nameless = access_;
        nameless.subject.clear();
        const bool is_open_to_any_name = !core_.restricts_names && core_.decide(nameless).allowed();
        if (is_open_to_any_name && core_.secrets == nullptr && dialled.plain_proxy == nullptr &&
            proxied_authority.empty())
            return;
        Inspector::Options options{[this](std::string_view host) { return allows(host); },
                                   std::move(proxied_authority)};
        options.allows_plain_http2 =
            is_open_to_any_name || (access_.address && is_loopback(*access_.address));
        if (dialled.plain_proxy != nullptr) {
            options.upstream_authority = access_.target().substr(0, access_.target().rfind(':'));
            options.upstream_authorization = dialled.plain_proxy->authorization;
        }
        if (core_.secrets != nullptr) options.fill_in = filler_for(*core_.secrets, access_);
        inspector_ = std::make_unique<Inspector>(std::move(options));
    }

private:
    bool allows(std::string_view host) {
        const auto named = Access::connection(host, access_.port);
        if (!named) {
            core_.listener.failed(access_.target(), ticked(host) + " is not a host name");
            return false;
        }
        if (named->subject == access_.subject) return true;
        Access access = access_;
        access.subject = named->subject;
        const Decision decision = core_.decide(access);
        if (!decision.allowed()) core_.listener.refused(access, decision);
        return decision.allowed();
    }

    /// Returns whether the rest of the client's bytes may pass unread.
    Task<bool> inspect(Inspector& inspector, std::string first_bytes) {
        std::array<char, 1 << 16>& scratch = core_.scratch;
        std::string_view bytes = first_bytes;
        for (ErrorCode error;;) {
            std::string output;
            const Verdict verdict = inspector.feed(bytes, output);
            if (verdict == Verdict::tls && co_await intercept(inspector.server_name(), output))
                co_return false;
            if (!output.empty())
                co_await asio::async_write(server_, asio::buffer(output), into(error));
            ++core_.progress;
            if (verdict == Verdict::refused) {
                if (!inspector.problem().empty())
                    core_.listener.failed(access_.target(), inspector.problem());
                reset(client_);
                reset(server_);
            }
            if (error || verdict != Verdict::more) co_return !error && verdict != Verdict::refused;

            output = {};
            std::size_t count = 0;
            while ((count = client_.read_some(asio::buffer(scratch), error)) == 0 &&
                   error == asio::error::would_block) {
                co_await client_.async_wait(Socket::wait_read, into(error));
            }
            if (error) {
                if (inspector.holds_bytes())
                    core_.listener.failed(access_.target(),
                                          "the client stopped in the middle of a request");
                co_await finish(error == asio::error::eof && !inspector.holds_bytes()
                                    ? State::ended
                                    : State::source_failed,
                                server_);
                co_return false;
            }
            bytes = {scratch.data(), count};
        }
    }

    /// Hands the connection to the TLS module if a secret is for its host.
    Task<bool> intercept(std::string server_name, std::string hello) {
        if (core_.secrets == nullptr) co_return false;
        Access access = access_;
        if (!server_name.empty())
            access.subject = canonical_host_name(server_name).value_or(access.subject);
        if (auto lookup = core_.secrets->pending_lookup(access))
            co_await core_.in_background(std::move(lookup));
        auto credentials = core_.secrets->credentials_for(access);
        if (credentials.empty() || !client_.is_open() || !server_.is_open()) co_return false;
        GatewayListener& listener = core_.listener;
        core_.secrets->tls().intercept(
            {static_cast<std::intptr_t>(client_.release()),
             static_cast<std::intptr_t>(server_.release()), std::move(hello), access.subject,
             std::move(credentials), [&listener, target = access.target()](const std::string& why) {
                 listener.failed(target, why);
             }});
        co_return true;
    }

    Task<> carry(Socket& source, Socket& sink) {
        os::Conveyor conveyor;
        for (ErrorCode error; !error && source.is_open() && sink.is_open();) {
            const State state = conveyor.move(handle_of(source), handle_of(sink));
            if (&source == &client_) ++core_.progress;
            if (state == State::wants_input) {
                co_await source.async_wait(Socket::wait_read, into(error));
            } else if (state == State::wants_room) {
                co_await sink.async_wait(Socket::wait_write, into(error));
            } else if (state == State::wants_turn) {
                co_await asio::post(core_.loop, asio::use_awaitable);
            } else {
                co_return co_await finish(state, sink);
            }
        }
    }

    /// Passes on how one direction ended. The other goes on for as long as it can.
    Task<> finish(State state, Socket& sink) {
        ErrorCode error;
        if (state == State::ended) sink.shutdown(Socket::shutdown_send, error);
        is_broken_ = is_broken_ || state != State::ended;
        const bool is_last = ++finished_directions_ == 2;
        if (state != State::source_failed && !(is_last && is_broken_)) co_return;

        // A reset discards whatever the peer has yet to take, so that goes first.
        asio::steady_timer pause(core_.loop);
        for (Socket* socket : {&client_, &server_}) {
            for (int waited = 0; socket->is_open() && os::unsent_bytes(handle_of(*socket)) > 0 &&
                                 is_connected(*socket);
                 ++waited) {
                pause.expires_after(std::chrono::milliseconds(std::min(waited + 1, 100)));
                co_await pause.async_wait(into(error));
            }
        }
        reset(client_);
        reset(server_);
    }

    static bool is_connected(const Socket& socket) {
        ErrorCode error;
        socket.remote_endpoint(error);
        return !error;
    }

    Core& core_;
    std::unique_ptr<InProgress> mark_ = std::make_unique<InProgress>(core_.uploads_in_progress);
    Socket client_;
    Socket server_;
    Access access_;
    std::unique_ptr<Inspector> inspector_;
    int finished_directions_ = 0;
    bool is_broken_ = false;
};

} // namespace

void start_tunnel(Core& core, ClientSide client, Dialled dialled) {
    if (!dialled.server) return reset(client.socket);
    const auto tunnel =
        std::make_shared<Tunnel>(core, std::move(client.socket), std::move(*dialled.server));
    tunnel->guard(dialled, std::move(client.proxied_authority));
    start(core.loop, Tunnel::upload(tunnel, std::move(client.already_read)));
    start(core.loop, Tunnel::download(tunnel));
}

void start_relay(Core& core, Socket inside, Socket outside) {
    const auto tunnel = std::make_shared<Tunnel>(core, std::move(inside), std::move(outside));
    start(core.loop, Tunnel::upload(tunnel, {}));
    start(core.loop, Tunnel::download(tunnel));
}

} // namespace cordon::net
