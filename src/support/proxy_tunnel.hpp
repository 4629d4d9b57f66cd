#pragma once

#include "cordon/text.hpp"
#include "support/async.hpp"
#include "support/http.hpp"

#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>

namespace cordon::net {

/// Asks the HTTP proxy at the other end of `socket` for a tunnel to `target`, a host and port.
/// Returns what the proxy did in place of that, or nothing. `authorization` may be empty.
template <class Stream>
Task<std::string> open_tunnel(Stream& socket, std::string target, std::string authorization) {
    http::request_header<> request;
    request.method(http::verb::connect);
    request.target(target);
    request.set(http::field::host, target);
    if (!authorization.empty()) request.set(http::field::proxy_authorization, authorization);
    const std::string text = header_text(request);
    ErrorCode error;
    co_await asio::async_write(socket, asio::buffer(text), into(error));

    // Nothing past the header may be taken: a server that speaks first is right behind it.
    std::string header;
    for (std::array<char, 512> chunk{};
         !error && !header.ends_with("\r\n\r\n") && header.size() < largest_header;) {
        const std::size_t seen =
            co_await socket.async_receive(asio::buffer(chunk), Stream::message_peek, into(error));
        const auto end = (header + std::string(chunk.data(), seen)).find("\r\n\r\n");
        const std::size_t wanted = end == std::string::npos ? seen : end + 4 - header.size();
        if (!error)
            header.append(chunk.data(), socket.receive(asio::buffer(chunk, wanted), 0, error));
    }
    http::response_parser<http::empty_body> response;
    response.skip(true);
    response.header_limit(largest_header);
    if (!error) response.put(asio::buffer(header), error);
    if (error) co_return "broke off: " + error.message();
    const unsigned status = response.get().result_int();
    co_return status / 100 == 2
        ? ""
        : "answered " + std::to_string(status) + " " + printable(view(response.get().reason()));
}

} // namespace cordon::net
