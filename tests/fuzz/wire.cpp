// Everything that a command can send to the gateway.
#include "gateway/dns_message.hpp"
#include "gateway/inspector.hpp"
#include "gateway/proxy_handshake.hpp"
#include "target.hpp"

using namespace cordon::net;

namespace {

void inspect(std::string_view input, std::size_t piece, Inspector::Options options) {
    const bool rewrites = !options.proxied_authority.empty() || !options.upstream_authority.empty();
    options.allows = [](std::string_view host) { return host == "ok.test"; };
    Inspector inspector(std::move(options));
    std::string output;
    for (std::size_t at = 0; at < input.size() && inspector.feed(input.substr(at, piece), output) ==
                                                      Inspector::Verdict::more;)
        at += piece;
    require(rewrites || input.starts_with(output));
}

} // namespace

void fuzz(std::string_view input) {
    for (const std::size_t piece : {3U, 4096U}) inspect(input, piece, {});
    inspect(input, 11, {.allows = {}, .proxied_authority = "ok.test"});
    inspect(input, 11,
            {.allows = {}, .upstream_authority = "ok.test", .upstream_authorization = "x"});

    if (const auto query = DnsQuery::parse(input))
        require(query->answer(DnsQuery::Result::found, cordon::Address{})
                    .starts_with(input.substr(0, 2)));

    ProxyHandshake handshake("pw");
    std::string reply;
    if (handshake.feed(input, reply) == ProxyHandshake::State::done) {
        require(cordon::printable(handshake.destination.subject) == handshake.destination.subject);
    }
}
