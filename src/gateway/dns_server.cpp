#include "gateway/dns_server.hpp"

#include "gateway/dns_message.hpp"
#include "os/files.hpp"

#include <boost/asio/generic/datagram_protocol.hpp>

namespace cordon::net {
namespace {

using Datagrams = asio::generic::datagram_protocol;
using Result = DnsQuery::Result;

const std::string& resolver_settings() {
    static const std::string settings = lowercase(os::read_or_empty("/etc/resolv.conf"));
    return settings;
}

/// With a high `ndots`, as in Kubernetes, even a full name is tried with each search domain first.
bool is_searched_first(const std::string& written) {
    const auto at = resolver_settings().rfind("ndots:");
    const auto dots = std::ranges::count(written, '.');
    return at != std::string::npos && dots > 0 &&
           dots < std::strtol(resolver_settings().c_str() + at + 6, nullptr, 10);
}

/// What the client wrote, if `name` is that with a search domain added by its resolver.
std::optional<std::string> without_search_domain(const std::string& name) {
    for (const std::string_view line : split(resolver_settings(), "\n")) {
        const auto fields = split(line, " \t\r");
        for (std::size_t i = 1;
             i < fields.size() && (fields[0] == "search" || fields[0] == "domain"); ++i) {
            const std::string suffix = "." + canonical_host_name(fields[i]).value_or("");
            if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
        }
    }
    return std::nullopt;
}

Task<Result> judge_name(Core& core, std::string name) {
    const auto written = without_search_domain(name);
    // For a resolver's guess, "no such name" makes it go on to the name as written.
    const bool is_guess = written && is_searched_first(*written);
    if (!core.evaluator.may_look_up(name))
        co_return is_guess || (written && core.evaluator.may_look_up(*written))
            ? Result::no_such_name
            : Result::found;
    const Access access = Access::connection(name, 443).value_or(Access{});
    if (access.address || !core.names.listed_addresses(name).empty()) co_return Result::found;
    if (core.upstream.proxy_for(access) != nullptr)
        co_return is_guess ? Result::no_such_name : Result::found;
    const Core::Lookup lookup = co_await core.look_up(name);
    if (!lookup.addresses.empty()) co_return Result::found;
    if (!written) core.listener.failed(name, lookup.problem);
    co_return lookup.is_unknown ? Result::no_such_name : Result::failure;
}

Task<> answer(Core& core, std::shared_ptr<Datagrams::socket> socket, DnsQuery query,
              Datagrams::endpoint client) {
    Result result = query.name ? Result::found : Result::no_such_name;
    std::optional<Address> address;
    if (query.name && query.wants_address()) {
        const std::string name = *query.name;
        result = co_await judge_name(core, name);
        if (result == Result::found) address = stand_ins().address_for(name, query.wants_v4());
        if (result == Result::found && !address) result = Result::failure;
    }
    const std::string packet = query.answer(result, address);
    co_await socket->async_send_to(asio::buffer(packet), client, asio::use_awaitable);
}

Task<> serve(Core& core, std::shared_ptr<Datagrams::socket> socket) {
    const bool is_connected_pair = socket->local_endpoint().protocol().family() == AF_UNIX;
    std::array<char, 512> packet{};
    for (ErrorCode error;;) {
        Datagrams::endpoint client;
        const std::size_t size =
            co_await socket->async_receive_from(asio::buffer(packet), client, into(error));
        if (size == 0 && is_connected_pair) co_return;
        if (auto query = DnsQuery::parse({packet.data(), size}))
            start(core.loop, answer(core, socket, std::move(*query), client));
    }
}

} // namespace

void start_dns_server(Core& core, cordon_socket socket) {
    const auto handle = static_cast<Datagrams::socket::native_handle_type>(socket);
    start(core.loop, serve(core, std::make_shared<Datagrams::socket>(
                                     core.loop, Datagrams(AF_INET, 0), handle)));
}

} // namespace cordon::net
