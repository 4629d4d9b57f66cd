#include "gateway/proxy_server.hpp"

#include "gateway/proxy_handshake.hpp"
#include "gateway/tunnel.hpp"

#include <boost/asio/write.hpp>

namespace cordon::net {
namespace {

Task<> serve_client(Core& core, Socket client, std::string password) {
    ProxyHandshake handshake(std::move(password));
    std::array<char, 1024> chunk{};
    for (auto state = ProxyHandshake::State::more; state != ProxyHandshake::State::done;) {
        const std::size_t count =
            co_await client.async_read_some(asio::buffer(chunk), asio::use_awaitable);
        std::string reply;
        state = handshake.feed({chunk.data(), count}, reply);
        if (!reply.empty())
            co_await asio::async_write(client, asio::buffer(reply), asio::use_awaitable);
        if (state == ProxyHandshake::State::failed) co_return;
    }
    const InProgress mark(core.dials_in_progress);
    Dialled dialled = co_await dial(core, handshake.destination);
    const std::string reply = handshake.conclusion(dialled.result, dialled.problem);
    if (!reply.empty())
        co_await asio::async_write(client, asio::buffer(reply), asio::use_awaitable);
    if (dialled.result != CORDON_CONNECTED) co_return;
    start_tunnel(
        core,
        {std::move(client), std::move(handshake.unread), std::move(handshake.proxied_authority)},
        std::move(dialled));
}

Task<> accept_clients(Core& core, asio::ip::tcp::acceptor server, std::string password) {
    asio::steady_timer pause(core.loop);
    for (ErrorCode error;;) {
        asio::ip::tcp::socket client = co_await server.async_accept(into(error));
        if (error) {
            pause.expires_after(std::chrono::milliseconds(20)); // Until a descriptor is free.
            co_await pause.async_wait(into(error));
            continue;
        }
        client.set_option(asio::ip::tcp::no_delay(true), error);
        client.non_blocking(true, error);
        start(core.loop, serve_client(core, Socket(std::move(client)), password));
    }
}

} // namespace

Gateway::Proxy start_proxy_server(Core& core) {
    asio::ip::tcp::acceptor server(core.loop, {asio::ip::address_v4::loopback(), 0}, false);
    const std::string password = os::random_text(32);
    Gateway::Proxy proxy{server.local_endpoint().port(), {}};
    const std::string address = "://" + std::string(ProxyHandshake::user) + ":" + password +
                                "@127.0.0.1:" + std::to_string(proxy.port);
    for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"})
        proxy.variables.push_back(name + ("=http" + address));
    for (const char* name : {"all_proxy", "ALL_PROXY"})
        proxy.variables.push_back(name + ("=socks5h" + address));
    proxy.variables.emplace_back("NODE_USE_ENV_PROXY=1");
    start(core.loop, accept_clients(core, std::move(server), password));
    return proxy;
}

} // namespace cordon::net
