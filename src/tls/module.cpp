#include "cordon/limits.hpp"
#include "cordon/pattern/host_pattern.hpp"
#include "cordon/plugin/abi.h"
#include "support/proxy_tunnel.hpp"
#include "tls/exchange.hpp"

#include <boost/algorithm/hex.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <openssl/sha.h>

#include <thread>

namespace cordon::tls {
namespace {

using namespace net;
using Context = asio::ssl::context;

template <class Stream>
Task<std::string> ask(Stream& stream, http::request_header<> request) {
    const std::string text = header_text(request);
    co_await asio::async_write(stream, asio::buffer(text), asio::use_awaitable);
    boost::beast::flat_buffer buffer;
    http::response_parser<http::string_body> response;
    response.body_limit(limits::policy_bytes);
    co_await http::async_read(stream, buffer, response, asio::use_awaitable);
    if (response.get().result_int() != 200)
        throw Error("the answer was " + std::to_string(response.get().result_int()));
    co_return std::move(response.get().body());
}

Task<std::string> fetch(asio::io_context& loop, Context& context, Download download) {
    asio::ssl::stream<asio::ip::tcp::socket> stream(loop, context);
    expect_server(stream.native_handle(), download.host);
    const auto addresses =
        asio::ip::tcp::resolver(loop).resolve(download.via_host, std::to_string(download.via_port));
    co_await asio::async_connect(stream.next_layer(), addresses, asio::use_awaitable);
    const std::string authority = join_port(download.host, std::to_string(download.port));
    if (download.proxy_authorization) {
        const std::string problem =
            co_await open_tunnel(stream.next_layer(), authority, *download.proxy_authorization);
        if (!problem.empty()) throw Error("the upstream proxy " + problem);
    }
    co_await stream.async_handshake(asio::ssl::stream_base::client, asio::use_awaitable);
    http::request_header<> request;
    request.set(http::field::host, authority);
    request.method(http::verb::get);
    request.target(download.target);
    request.set(http::field::cache_control, "no-cache");
    co_return co_await ask(stream, request);
}

class Module final : public TlsModule {
public:
    explicit Module(std::string trusted_bundle) : trusted_bundle_(std::move(trusted_bundle)) {}

    Result create_authority() override {
        return guarded([&] { return authority_.emplace().pem(); });
    }

    std::string java_trust_store(const std::string& pem) override {
        return tls::java_trust_store(pem);
    }

    void intercept(Interception job) override {
        const auto on_failure = job.on_failure;
        const Result started = guarded([&] {
            if (!loop_) start_loop();
            start(*loop_,
                  tls::intercept({*loop_, *as_server_, client_context(), authority_.value()},
                                 std::move(job), uploads_));
            return std::string();
        });
        if (!started.problem.empty()) on_failure(started.problem);
    }

    void stop() override {
        if (!loop_) return;
        const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
        while (uploads_.use_count() > 1 && std::chrono::steady_clock::now() < give_up)
            std::this_thread::sleep_for(std::chrono::microseconds(200));
        loop_->stop();
        thread_.join();
        loop_.reset();
    }

    void release() override {
        stop();
        delete this;
    }

    Result download(const Download& request) override {
        return guarded([&] {
            asio::io_context loop;
            std::optional<std::string> body;
            asio::co_spawn(loop, fetch(loop, client_context(), request),
                           [&](const std::exception_ptr& error, std::string text) {
                               if (error) std::rethrow_exception(error);
                               body = std::move(text);
                           });
            loop.run_for(std::chrono::seconds(5));
            if (!body) throw Error("no answer within 5 seconds");
            return *body;
        });
    }

    std::string sha256(const std::string& text) override {
        std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
        ::SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
        std::string hexadecimal;
        boost::algorithm::hex_lower(digest, std::back_inserter(hexadecimal));
        return hexadecimal;
    }

    std::string check_signature(const std::string& public_key, const std::string& text,
                                const std::string& signature) override {
        return guarded([&] {
                   require_signature(public_key, text, signature);
                   return std::string();
               })
            .problem;
    }

private:
    template <class Work>
    static Result guarded(Work work) {
        try {
            return {work()};
        } catch (const boost::system::system_error& error) {
            return {"", error.code().message()};
        } catch (const std::exception& error) {
            return {"", error.what()};
        }
    }

    /// Reading the bundle takes longer than a launch, so it waits for the first connection.
    Context& client_context() {
        if (as_client_) return *as_client_;
        Context context(Context::tls_client);
        context.set_options(Context::no_tlsv1 | Context::no_tlsv1_1);
        context.add_certificate_authority(asio::buffer(trusted_bundle_));
        return as_client_.emplace(std::move(context));
    }

    void start_loop() {
        as_server_.emplace(Context::tls_server);
        ::SSL_CTX_set_num_tickets(as_server_->native_handle(), 0);
        thread_ = std::thread([&loop = loop_.emplace(1)] {
            const auto keep_going = asio::make_work_guard(loop);
            loop.run();
        });
    }

    std::string trusted_bundle_;
    std::optional<Authority> authority_;
    std::optional<Context> as_server_;
    std::optional<Context> as_client_;
    std::shared_ptr<void> uploads_ =
        std::make_shared<char>(); ///< Each unfinished upload holds a copy.
    std::optional<asio::io_context> loop_;
    std::thread thread_;
};

TlsModule* create(const std::string& trusted_bundle) { return new Module(trusted_bundle); }

} // namespace
} // namespace cordon::tls

extern "C" CORDON_EXPORT const cordon::TlsModuleFactory cordon_tls_module = cordon::tls::create;
