#include "gateway/proxy_handshake.hpp"

#include "cordon/plugin/abi.h"
#include "support/byte_reader.hpp"
#include "support/http.hpp"
#include "support/url.hpp"

#include <boost/beast/http/empty_body.hpp>

namespace cordon::net {
namespace {

std::string socks_reply(char code) { return {5, code, 0, 1, 0, 0, 0, 0, 0, 0}; }

std::string read_socks_host(ByteReader& reader) {
    const std::size_t kind = reader.number(1);
    if (kind == 3) return std::string(reader.sized(1));
    Address address = Address::v4(0, 0, 0, 0);
    std::ranges::copy_backward(reader.take(kind == 1 ? 4 : 16), address.bytes.end());
    return kind == 1 || kind == 4 ? address.text() : "";
}

} // namespace

/// Takes the same time however much of `given` is right.
bool ProxyHandshake::is_password(std::string_view given) const {
    return given.size() == password_.size() &&
           std::inner_product(given.begin(), given.end(), password_.begin(), 0, std::bit_or(),
                              std::bit_xor()) == 0;
}

ProxyHandshake::State ProxyHandshake::feed(std::string_view bytes, std::string& reply) {
    unread += bytes;
    if (unread.empty()) return State::more;
    return stage_ != Stage::opening || unread[0] == 5 ? read_socks(reply) : read_http(reply);
}

ProxyHandshake::State ProxyHandshake::read_http(std::string& reply) {
    if (!unread.contains("\r\n\r\n") && unread.size() <= largest_header) return State::more;
    http::request_parser<http::empty_body> parser;
    parser.header_limit(largest_header);
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    boost::system::error_code error;
    const std::size_t used = parser.put(boost::asio::buffer(unread), error);
    const auto& request = parser.get();
    const std::string_view credentials = view(request[http::field::proxy_authorization]);
    const std::string login =
        lowercase(credentials).starts_with("basic ") ? from_base64(credentials.substr(6)) : "";
    if (!error && !is_password(std::string_view(login).substr(login.find(':') + 1))) {
        reply +=
            closing_response("407 Proxy Authentication Required", "this proxy serves one sandbox",
                             "Proxy-Authenticate: Basic realm=\"cordon\"\r\n");
        return State::failed;
    }
    const bool is_tunnel = request.method() == http::verb::connect;
    const auto url = error ? std::nullopt : Url::parse(view(request.target()));
    if (!url || url->scheme != "http") {
        reply += closing_response("400 Bad Request", "this is not a host name or address");
        return State::failed;
    }
    destination = url->connection();
    if (is_tunnel) unread.erase(0, used);
    if (!is_tunnel) proxied_authority = url->authority;
    return State::done;
}

ProxyHandshake::State ProxyHandshake::read_socks(std::string& reply) {
    ByteReader reader(unread);
    reader.take(1); // The version.
    bool is_accepted = false;
    std::string answer;
    if (stage_ == Stage::opening) {
        constexpr char with_password = 2;
        is_accepted = reader.sized(1).contains(with_password);
        answer = {5, is_accepted ? with_password : '\xFF'};
    } else if (stage_ == Stage::socks_login) {
        reader.sized(1);
        is_accepted = is_password(reader.sized(1));
        answer = {1, is_accepted ? '\0' : '\1'};
    } else {
        const bool is_connect = reader.number(2) == 0x0100;
        const std::string host = read_socks_host(reader);
        const auto access = Access::connection(host, static_cast<std::uint16_t>(reader.number(2)));
        is_accepted = is_connect && access;
        destination = access.value_or(Access{});
        if (!is_accepted) answer = socks_reply(is_connect ? 2 : 7);
    }
    if (reader.ran_out()) return State::more;
    unread.erase(0, unread.size() - reader.left());
    reply += answer;
    if (!is_accepted) return State::failed;
    if (stage_ == Stage::socks_request) return State::done;
    stage_ = stage_ == Stage::opening ? Stage::socks_login : Stage::socks_request;
    return read_socks(reply);
}

std::string ProxyHandshake::conclusion(int result, const std::string& problem) const {
    if (stage_ != Stage::opening)
        return socks_reply(std::array<char, 4>{0, 2, 5, 4}.at(static_cast<std::size_t>(result)));
    if (result != CORDON_CONNECTED)
        return closing_response(
            result == CORDON_REFUSED_BY_POLICY ? "403 Forbidden" : "502 Bad Gateway", problem);
    return proxied_authority.empty() ? "HTTP/1.1 200 Connection established\r\n\r\n" : "";
}

} // namespace cordon::net
