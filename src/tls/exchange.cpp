#include "tls/exchange.hpp"

#include "cordon/access.hpp"
#include "support/http.hpp"
#include "tls/substitution.hpp"
#include "tls/websocket_frames.hpp"

#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <fmt/format.h>

#include <deque>

namespace cordon::tls {
namespace {

using namespace net;
using Stream = asio::ssl::stream<Socket>;

constexpr std::size_t chunk_size = 1 << 16;

/// A body that the reader empties as it arrives, whatever length the header announces.
struct PassingBody {
    using value_type = std::string; // NOLINT(*-identifier-naming): Beast's names.

    struct reader { // NOLINT(*-identifier-naming)
        template <class Header>
        reader(Header& /*header*/, std::string& body) : body(body) {}
        static void init(const boost::optional<std::uint64_t>& /*length*/, ErrorCode& error) {
            error = {};
        }
        std::size_t put(asio::const_buffer bytes, ErrorCode& error) {
            error = {};
            body.append(static_cast<const char*>(bytes.data()), bytes.size());
            return bytes.size();
        }
        static void finish(ErrorCode& error) { error = {}; }

        std::string& body;
    };
};

template <bool IsRequest>
struct Parser : http::parser<IsRequest, PassingBody> {
    Parser() {
        this->header_limit(largest_header);
        this->body_limit(std::numeric_limits<std::uint64_t>::max());
    }
};

struct Side {
    Stream stream;
    boost::beast::flat_buffer buffer{};
};

/// Requests and responses flow at the same time, as `Expect: 100-continue` and streaming need.
class Exchange {
public:
    Exchange(const Endpoints& endpoints, Interception job)
        : job_(std::move(job)), substitution_(job_.credentials),
          client_{Stream(adopt(endpoints.loop, job_.client), endpoints.as_server)},
          server_{Stream(adopt(endpoints.loop, job_.server), endpoints.as_client)},
          loop_(endpoints.loop) {
        endpoints.authority.present(client_.stream.native_handle(), job_.host);
        expect_server(server_.stream.native_handle(), job_.host);
    }

    static Task<> run(std::shared_ptr<Exchange> self, std::shared_ptr<void> upload_mark) {
        ErrorCode error;
        co_await self->server_.stream.async_handshake(Stream::client, into(error));
        if (error) {
            const long verdict = ::SSL_get_verify_result(self->server_.stream.native_handle());
            self->job_.on_failure(verdict == X509_V_OK
                                      ? "TLS to the server failed: " + error.message()
                                      : std::string("the server's certificate is not trusted: ") +
                                            ::X509_verify_cert_error_string(verdict));
            co_return;
        }
        co_await self->client_.stream.async_handshake(Stream::server,
                                                      asio::buffer(self->job_.hello), into(error));
        if (error)
            co_return self->job_.on_failure(
                "the command's TLS client gave up; it may pin certificates, or insist on HTTP/2");
        self->upload_mark_ = std::move(upload_mark);
        start(self->loop_, until_end(self, &Exchange::forward_requests));
        start(self->loop_, until_end(self, &Exchange::forward_responses));
    }

private:
    struct Awaited {
        bool is_head = false;
        std::shared_ptr<Event> upgrade_settled;
    };

    static Task<> until_end(std::shared_ptr<Exchange> self, Task<> (Exchange::*direction)()) {
        try {
            co_await ((*self).*direction)();
            co_return;
        } catch (const Error& error) {
            self->job_.on_failure(error.what());
        } catch (const boost::system::system_error&) { // NOLINT(*-empty-catch): a peer went away.
        }
        self->close();
    }

    void close() {
        ErrorCode ignored;
        client_.stream.next_layer().close(ignored);
        server_.stream.next_layer().close(ignored);
        for (const Awaited& awaited : awaited_) {
            if (awaited.upgrade_settled) awaited.upgrade_settled->set();
        }
    }

    Task<> forward_requests() {
        const std::shared_ptr<void> mark = std::move(upload_mark_);
        while (!is_upgraded_) {
            Parser<true> parser;
            ErrorCode error;
            co_await http::async_read_header(client_.stream, client_.buffer, parser, into(error));
            // A client that has no more to say may still be waiting for its answers.
            has_last_request_ = error.failed();
            if (error && !awaited_.empty()) co_return;
            if (error) throw boost::system::system_error(error);
            const Awaited awaited = prepare(parser);
            awaited_.push_back(awaited);
            co_await forward_message(parser, header_text(parser.get()), client_, server_);
            if (awaited.upgrade_settled) co_await awaited.upgrade_settled->wait();
        }
        co_await forward_raw(client_, server_);
    }

    Awaited prepare(Parser<true>& parser) {
        auto& request = parser.get();
        // Another host behind the same front must not get this one's secret.
        const auto named =
            Access::connection(split_port(view(request[http::field::host])).first, 1);
        const bool has_own_target =
            view(request.target()).starts_with('/') || request.target() == "*";
        if (!has_plain_framing(parser) || !named || named->subject != job_.host ||
            !has_own_target) {
            throw Error(
                "a request on this connection is for another host, or can be read in two ways");
        }
        Awaited awaited{request.method() == http::verb::head, nullptr};
        substitution_.take_newest_values();
        http::fields fields;
        for (const auto& field : request)
            fields.insert(field.name_string(), substitution_.outgoing(view(field.value())));
        // An echo can be found only in a response that is whole, and not compressed.
        fields.erase(http::field::range);
        fields.erase(http::field::if_range);
        fields.set(http::field::accept_encoding, "identity");
        fields.erase(http::field::sec_websocket_extensions);
        fields.erase(http::field::te);
        if (!boost::beast::iequals(fields[http::field::upgrade], "websocket"))
            fields.erase(http::field::upgrade);
        if (fields.count(http::field::upgrade) > 0)
            awaited.upgrade_settled = std::make_shared<Event>(loop_);
        request.clear();
        for (const auto& field : fields) request.insert(field.name_string(), field.value());
        return awaited;
    }

    Task<> forward_responses() {
        for (bool stays_open = true; stays_open && !is_upgraded_;) {
            Parser<false> parser;
            if (server_.buffer.size() == 0) {
                server_.buffer.commit(co_await server_.stream.async_read_some(
                    server_.buffer.prepare(chunk_size), asio::use_awaitable));
            }
            if (awaited_.empty()) break;
            const Awaited awaited = awaited_.front();
            parser.skip(awaited.is_head);
            co_await http::async_read_header(server_.stream, server_.buffer, parser,
                                             asio::use_awaitable);
            const auto& response = parser.get();
            const auto encoding = response[http::field::content_encoding];
            if (!encoding.empty() && encoding != "identity" && !parser.is_done()) {
                throw Error("the server compressed its answer unasked, so it cannot be checked for "
                            "the secret");
            }
            std::string header =
                fmt::format("HTTP/1.{} {} {}\r\n{}", response.version() % 10, response.result_int(),
                            view(response.reason()), field_lines(response));
            substitution_.scrub(header);
            co_await forward_message(parser, std::move(header), server_, client_);
            is_upgraded_ = response.result_int() == 101 && awaited.upgrade_settled;
            if (response.result_int() < 200 && !is_upgraded_) continue;
            awaited_.pop_front();
            stays_open = parser.keep_alive() && !(has_last_request_ && awaited_.empty());
            if (awaited.upgrade_settled) awaited.upgrade_settled->set();
        }
        if (is_upgraded_) co_await forward_raw(server_, client_);
        co_await say_goodbye();
    }

    /// Sends `output`, a header, with as much of the body as has come, and then the rest as it
    /// comes.
    template <bool IsRequest>
    Task<> forward_message(Parser<IsRequest>& parser, std::string output, Side& from, Side& to) {
        std::string held;
        const bool is_chunked =
            parser.chunked() && !parser.is_done(); // A 304 has no body, whatever it says.
        parser.eager(true);
        for (bool is_first = true;; is_first = false) {
            if (!parser.is_done() && (!is_first || from.buffer.size() > 0))
                co_await read_more(parser, from, is_first);
            std::string part = std::exchange(parser.get().body(), {});
            if constexpr (!IsRequest) substitution_.scrub_part(part, held, parser.is_done());
            output += is_chunked && !part.empty() ? fmt::format("{:x}\r\n{}\r\n", part.size(), part)
                                                  : part;
            if (parser.is_done() && is_chunked) output += "0\r\n\r\n";
            if (!output.empty())
                co_await asio::async_write(to.stream, asio::buffer(output), asio::use_awaitable);
            if (parser.is_done()) co_return;
            output.clear();
        }
    }

    template <bool IsRequest>
    static Task<> read_more(Parser<IsRequest>& parser, Side& from, bool only_buffered) {
        ErrorCode error;
        if (!only_buffered) {
            from.buffer.commit(
                co_await from.stream.async_read_some(from.buffer.prepare(chunk_size), into(error)));
            if (error && !parser.need_eof()) throw boost::system::system_error(error);
            if (error) co_return parser.put_eof(error);
        }
        from.buffer.consume(parser.put(from.buffer.data(), error));
        if (error && (error != http::error::need_more || from.buffer.size() > largest_header))
            throw boost::system::system_error(error);
    }

    Task<> forward_raw(Side& from, Side& to) {
        std::string held;
        WebSocketFrames frames;
        for (ErrorCode error;;) {
            std::string part(static_cast<const char*>(from.buffer.data().data()),
                             from.buffer.size());
            from.buffer.clear();
            if (&from == &server_)
                substitution_.scrub_part(part, held, frames.ends_message(part) || error.failed());
            if (!part.empty())
                co_await asio::async_write(to.stream, asio::buffer(part), asio::use_awaitable);
            if (error && &from == &client_) throw boost::system::system_error(error);
            if (error) co_return;
            from.buffer.commit(
                co_await from.stream.async_read_some(from.buffer.prepare(chunk_size), into(error)));
        }
    }

    /// Tells the client that the response is whole. Its own goodbye is not waited for.
    Task<> say_goodbye() {
        ErrorCode ignored;
        ::SSL_set_shutdown(client_.stream.native_handle(), SSL_RECEIVED_SHUTDOWN);
        co_await client_.stream.async_shutdown(into(ignored));
        close();
    }

    Interception job_;
    Substitution substitution_;
    Side client_;
    Side server_;
    asio::io_context& loop_;
    std::deque<Awaited> awaited_;
    std::shared_ptr<void> upload_mark_;
    bool has_last_request_ = false;
    bool is_upgraded_ = false;
};

} // namespace

Task<> intercept(Endpoints endpoints, Interception job, std::shared_ptr<void> upload_mark) {
    co_await Exchange::run(std::make_shared<Exchange>(endpoints, std::move(job)),
                           std::move(upload_mark));
}

} // namespace cordon::tls
