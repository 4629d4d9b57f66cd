#include "catch.hpp"
#include "cordon/plugin/abi.h"
#include "gateway/dns_message.hpp"
#include "gateway/inspector.hpp"
#include "gateway/name_table.hpp"
#include "gateway/proxy_handshake.hpp"
#include "tls/substitution.hpp"
#include "tls/websocket_frames.hpp"

using namespace cordon;
using namespace cordon::net;
using namespace std::string_literals;
using Verdict = Inspector::Verdict;

namespace {

std::string sized(std::size_t width, const std::string& field) {
    std::string bytes;
    while (width-- > 0) bytes += static_cast<char>(field.size() >> (8 * width));
    return bytes + field;
}

std::string name_extension(const std::string& name) {
    return "\0\0"s + sized(2, sized(2, "\0"s + sized(2, name)));
}

std::string hello(const std::string& extensions, std::size_t record_size = 1000) {
    const std::string message =
        "\x01" + sized(3, std::string(34, 'r') + sized(1, "") + sized(2, "\x13\x01") +
                              sized(1, "\0"s) + sized(2, extensions));
    std::string records;
    for (std::size_t at = 0; at < message.size(); at += record_size)
        records += "\x16\x03\x01" + sized(2, message.substr(at, record_size));
    return records;
}

/// What reaches the server, and how it ends. It must not depend on how the bytes were split.
std::pair<Verdict, std::string> inspect(const std::string& bytes, std::size_t piece,
                                        Inspector::Options options = {}) {
    options.allows = [](std::string_view host) { return host == "ok.test"; };
    Inspector inspector(std::move(options));
    std::string output;
    Verdict verdict = Verdict::more;
    std::size_t at = 0;
    for (; at < bytes.size() && verdict == Verdict::more; at += piece)
        verdict = inspector.feed(std::string_view(bytes).substr(at, piece), output);
    if (verdict == Verdict::opaque || verdict == Verdict::tls)
        output += bytes.substr(std::min(at, bytes.size()));
    return {verdict, output};
}

const std::string get_ok = "GET / HTTP/1.1\r\nHost: ok.test:8080\r\n\r\n";
const std::string get_no = "GET / HTTP/1.1\r\nHost: no.test\r\n\r\n";

} // namespace

TEST_CASE("what is allowed reaches the server unchanged") {
    for (const std::string& bytes :
         {get_ok + get_ok, hello(name_extension("ok.test"), 7), hello(""), "SSH-2.0-x\r\n\0\1"s,
          "\0\0\0\x08\x04\xD2\x16\x2F"s, "no line end"s, "PING\r\n"s,
          "{\"log\":\"GET / HTTP/1.1\"}\n"s,
          "POST / HTTP/1.1\r\nHost: ok.test\r\nContent-Length: " + std::to_string(get_no.size()) +
              "\r\n\r\n" + get_no + get_ok,
          "POST / HTTP/1.1\r\nHost: ok.test\r\nTransfer-Encoding: "
          "chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n" +
              get_ok,
          "GET / HTTP/1.1\r\nHost: ok.test\r\nUpgrade: websocket\r\n\r\n\x81\x01x"s,
          std::string(200'000, 'a')}) {
        for (const std::size_t piece : {bytes.size() > 1000 ? 999U : 1U, 5000U}) {
            INFO(printable(bytes.substr(0, 200)) << " in pieces of " << piece);
            const auto [verdict, output] = inspect(bytes, piece);
            CHECK(verdict != Verdict::refused);
            CHECK(output == bytes);
        }
    }
}

TEST_CASE("a refused name never reaches the server, however it is dressed") {
    for (const std::string& bytes :
         {get_no, get_ok + get_no, "\r\n\r\n" + get_no, hello(name_extension("no.test")),
          hello(name_extension("no.test"), 1),
          hello(name_extension("ok.test") + name_extension("no.test")),
          "\x15\x03\x01\0\x02\x01\x5A"s + hello(name_extension("no.test")),
          "GET / HTTP/1.1\r\nHost: ok.test\r\nHost: no.test\r\n\r\n"s,
          "GET / HTTP/1.1\nHost: no.test\n\n"s, "GET\t/\tHTTP/1.1\r\nHost: no.test\r\n\r\n"s,
          "GET http://no.test/ HTTP/1.1\r\nHost: ok.test\r\n\r\n"s,
          "CONNECT no.test:443 HTTP/1.1\r\n\r\n"s,
          "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\nno.test\r\n\r\n"s,
          "GET / HTTP/1.1\r\nHost: ok.test\r\nUpgrade: x\r\n\r\n" + get_no,
          "POST / HTTP/1.0\r\nHost: ok.test\r\nTransfer-Encoding: chunked\r\n\r\n22\r\n" + get_no +
              "\r\n0\r\n\r\n",
          "GET /" + std::string(100'000, 'a') + get_no.substr(5)}) {
        for (const std::size_t piece : {bytes.size() > 1000 ? 999U : 1U, 200'000U}) {
            INFO(printable(bytes.substr(0, 200)) << " in pieces of " << piece);
            const auto [verdict, output] = inspect(bytes, piece);
            CHECK(verdict == Verdict::refused);
            CHECK(output.find("no.test\r\n") == std::string::npos);
            CHECK(output.find("no.test/ HTTP/1.1\r\n") == std::string::npos);
        }
    }
}

TEST_CASE("plain HTTP is rewritten for each kind of proxy") {
    CHECK(
        inspect("GET http://ok.test/a HTTP/1.1\r\nHost: ok.test\r\nProxy-Authorization: x\r\n\r\n",
                3, {.allows = {}, .proxied_authority = "ok.test"})
            .second == "GET /a HTTP/1.1\r\nHost: ok.test\r\nConnection: close\r\n\r\n");
    const Inspector::Options upstream{
        .allows = {}, .upstream_authority = "ok.test", .upstream_authorization = "Basic eA=="};
    CHECK(inspect(get_ok, 3, upstream).second ==
          "GET http://ok.test/ HTTP/1.1\r\nHost: ok.test:8080\r\nProxy-Authorization: Basic "
          "eA==\r\n\r\n");
    CHECK(inspect("TRACE" + get_ok.substr(3), 3, upstream) == std::pair(Verdict::refused, ""s));
}

TEST_CASE("the proxy wants its password, and a real host") {
    const auto open = [](const std::string& bytes) {
        ProxyHandshake handshake("pw");
        std::string reply;
        auto state = ProxyHandshake::State::more;
        for (std::size_t at = 0; at < bytes.size() && state == ProxyHandshake::State::more; ++at)
            state = handshake.feed(bytes.substr(at, 1), reply);
        return state == ProxyHandshake::State::done ? handshake.destination.target() : "failed";
    };
    const auto socks = [](const std::string& password, const std::string& host) {
        return "\5\2\0\2\1"s + sized(1, "cordon") + sized(1, password) + "\5\1\0\3"s +
               sized(1, host) + "\1\xBB";
    };
    const std::string login = "Proxy-Authorization: Basic " + to_base64("cordon:pw") + "\r\n\r\n";
    CHECK(open("CONNECT a.ok.test:22 HTTP/1.1\r\n" + login) == "a.ok.test:22");
    CHECK(open("GET http://[::1]/x HTTP/1.1\r\n" + login) == "[::1]:80");
    CHECK(open("CONNECT a.ok.test:22 HTTP/1.1\r\n\r\n") == "failed");
    CHECK(open("CONNECT 2130706433:22 HTTP/1.1\r\n" + login) == "failed");
    CHECK(open(socks("pw", "A.ok.test")) == "a.ok.test:443");
    CHECK(open(socks("no", "a.ok.test")) == "failed");
    CHECK(open(socks("pw", "no.test\0.ok.test"s)) == "failed");
}

TEST_CASE("a DNS query is answered with a stand-in that leads back to its name") {
    const auto query = [](const std::string& labels) {
        return DnsQuery::parse("id\1\0\0\1\0\0\0\0\0\0"s + labels + "\0\0\1\0\1"s);
    };
    const DnsQuery asked = query("\2OK\4test").value_or(DnsQuery());
    CHECK(asked.name == "ok.test");
    const NameTable names("10.0.0.1 db DB.test # comment\n");
    StandIns given;
    const Address stand_in = given.address_for("ok.test", true).value_or(Address{});
    CHECK(asked.answer(DnsQuery::Result::found, stand_in).ends_with("\0\4\xC6\x13\x80\1"s));
    CHECK(given.name_behind(stand_in) == "ok.test");
    CHECK_FALSE(given.name_behind(Address::v4(10, 0, 128, 1)));
    CHECK(names.listed_names(Address::v4(10, 0, 0, 1)) ==
          std::vector<std::string>{"db", "db.test"});
    CHECK_FALSE(query("\7ok.test").value_or(asked).name);
    CHECK_FALSE(query("\xC0\x0C"));
}

TEST_CASE("an echoed secret comes back as its placeholder, wherever the stream is cut") {
    tls::Substitution substitution({Credential{"PLACEHOLDER", "real-secret"}});
    const std::string basic = substitution.outgoing("basic " + to_base64("me:PLACEHOLDER"));
    CHECK(basic == "Basic " + to_base64("me:real-secret"));
    CHECK(substitution.outgoing("Bearer PLACEHOLDER") == "Bearer real-secret");

    const std::string echo = "rereal-secret " + basic + " real-";
    for (std::size_t cut = 0; cut <= echo.size(); ++cut) {
        std::string held;
        std::string first = echo.substr(0, cut);
        std::string second = echo.substr(cut);
        substitution.scrub_part(first, held, false);
        substitution.scrub_part(second, held, true);
        CHECK(first + second == "rePLACEHOLDER Basic " + to_base64("me:PLACEHOLDER") + " real-");
    }
}

TEST_CASE("the end of a WebSocket message is seen, so that it is not held back") {
    tls::WebSocketFrames frames;
    CHECK_FALSE(frames.ends_message("\x81\x04pon"));
    CHECK(frames.ends_message("g"));
    CHECK_FALSE(frames.ends_message("\x01\x7E\x01"));
    CHECK_FALSE(frames.ends_message("\0"s + std::string(256, 'x')));
    CHECK(frames.ends_message("\x80\0"s));
}
