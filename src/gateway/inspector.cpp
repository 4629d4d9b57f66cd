#include "gateway/inspector.hpp"

#include "gateway/tls_hello.hpp"
#include "support/http.hpp"
#include "support/url.hpp"

namespace cordon::net {
namespace {

/// The parser is there to find where a body ends; the bytes go on as they came.
struct UnreadBody {
    struct value_type {}; // NOLINT(*-identifier-naming): Beast's names.

    struct reader { // NOLINT(*-identifier-naming)
        template <class Header>
        reader(Header& /*header*/, value_type& /*body*/) {}
        static void init(const boost::optional<std::uint64_t>& /*length*/,
                         boost::system::error_code& error) {
            error = {};
        }
        template <class Buffers>
        static std::size_t put(const Buffers& buffers, boost::system::error_code& error) {
            error = {};
            return boost::asio::buffer_size(buffers);
        }
        static void finish(boost::system::error_code& error) { error = {}; }
    };
};

constexpr std::string_view blanks = " \t\r\n\v\f";

bool is_token_byte(char c) {
    return c > ' ' && c < 0x7F &&
           std::string_view("\"(),/:;<=>?@[\\]{}").find(c) == std::string_view::npos;
}

} // namespace

class Inspector::Request : public http::request_parser<UnreadBody> {
public:
    Request() {
        header_limit(largest_header);
        body_limit(std::numeric_limits<std::uint64_t>::max());
    }

    /// The hosts that a server might take this request to be for.
    [[nodiscard]] std::vector<std::string> hosts() const {
        std::vector<std::string> hosts;
        const std::string_view target = view(get().target());
        if (!target.starts_with('/') && target != "*")
            hosts.push_back(Url::parse(target).value_or(Url{}).host);
        if (const auto host = view(get()[http::field::host]); !host.empty())
            hosts.emplace_back(split_port(host).first);
        return hosts;
    }

    void fill_in_headers(const Options& options) {
        http::fields filled;
        for (const auto& field : get())
            filled.insert(field.name_string(), options.fill_in(view(field.value())));
        get().clear();
        for (const auto& field : filled) get().insert(field.name_string(), field.value());
    }

    /// Returns false for a request that belongs on another connection.
    bool rewrite(const Options& options) {
        auto& request = get();
        if (!options.proxied_authority.empty()) {
            const auto url = Url::parse(view(request.target()));
            if (!url || url->authority != options.proxied_authority) return false;
            request.target(url->target);
            request.erase(http::field::proxy_connection);
            // The client would send its next request here too, whichever host that is for.
            if (request.count(http::field::upgrade) == 0)
                request.set(http::field::connection, "close");
        }
        request.erase(http::field::proxy_authorization);
        if (options.upstream_authority.empty()) return true;
        // TRACE would echo the proxy's password.
        if (!view(request.target()).starts_with('/') || request.method() == http::verb::trace ||
            request.method() == http::verb::connect)
            return false;
        request.target(("http://" + options.upstream_authority).append(view(request.target())));
        if (!options.upstream_authorization.empty())
            request.set(http::field::proxy_authorization, options.upstream_authorization);
        return true;
    }
};

Inspector::Inspector(Options options) : options_(std::move(options)) {}
Inspector::~Inspector() = default;

Inspector::Verdict Inspector::feed(std::string_view bytes, std::string& output) {
    held_ += bytes;
    while (!held_.empty()) {
        if (const auto verdict = request_ ? read_request(output) : sniff(output)) return *verdict;
    }
    held_.shrink_to_fit();
    return Verdict::more;
}

Inspector::Verdict Inspector::refuse(std::string problem) {
    problem_ = std::move(problem);
    return Verdict::refused;
}

void Inspector::release(std::size_t count, std::string& output) {
    const std::size_t skipped = std::min(sent_early_, count);
    output.append(held_, skipped, count - skipped);
    held_.erase(0, count);
    sent_early_ -= skipped;
    is_first_ = false;
}

std::optional<Inspector::Verdict> Inspector::sniff(std::string& output) {
    const TlsHello hello =
        line_was_cut_ ? TlsHello{TlsHello::State::not_tls} : TlsHello::read(held_);
    if (hello.state == TlsHello::State::not_tls) return sniff_text(output);
    if (hello.state == TlsHello::State::incomplete) return Verdict::more;
    if (hello.state == TlsHello::State::malformed || rewrites())
        return refuse("the TLS hello is malformed, or out of place");
    if (!hello.server_name.empty() && !options_.allows(hello.server_name)) return Verdict::refused;
    server_name_ = hello.server_name;
    const Verdict verdict = is_first_ ? Verdict::tls : Verdict::opaque;
    release(held_.size(), output);
    return verdict;
}

/// Servers are lenient about a request line, so whatever one might take for HTTP must parse as
/// HTTP.
std::optional<Inspector::Verdict> Inspector::sniff_text(std::string& output) {
    if (const auto start = held_.find_first_not_of(blanks); start != 0 && !line_was_cut_) {
        release(std::min(start, held_.size()), output);
        return std::nullopt;
    }
    const auto method_end = std::ranges::find_if_not(held_, is_token_byte);
    const bool is_binary =
        !line_was_cut_ && method_end != held_.end() && !blanks.contains(*method_end);
    const auto line_end = held_.find('\n', sent_early_);
    const bool is_long = line_end == std::string::npos && held_.size() > largest_header;
    if (!is_binary && (line_end != std::string::npos || is_long)) {
        const std::string line = lowercase(std::string_view(held_).substr(0, line_end));
        const bool is_http2 = line == "pri * http/2.0\r";
        const bool names_url =
            line.contains("://") && is_letter(line[0]) && split(line, blanks).size() <= 3;
        if (is_http2 && !options_.allows_plain_http2)
            return refuse("HTTP/2 without TLS hides the host that it asks for");
        if (!is_http2 && (line.contains("http/") || names_url)) {
            if (line_was_cut_ || is_long) return refuse("the HTTP request line is too long");
            request_ = std::make_unique<Request>();
            return std::nullopt;
        }
    }
    if (is_binary || line_end != std::string::npos) {
        // An upstream proxy would take anything that follows for a request of its own.
        if (!options_.upstream_authority.empty() && !(is_binary && asked_to_upgrade_))
            return refuse("only HTTP can go through the upstream proxy on port 80");
        release(held_.size(), output);
        return Verdict::opaque;
    }
    if (rewrites()) return is_long ? refuse("the HTTP request line is too long") : Verdict::more;
    // Half a line can ask nothing of a server, and a protocol without lines must not be kept
    // waiting.
    output.append(held_, sent_early_);
    sent_early_ = held_.size();
    is_first_ = false;
    if (is_long) release(held_.size() - 8, output);
    line_was_cut_ = line_was_cut_ || is_long;
    return Verdict::more;
}

std::optional<Inspector::Verdict> Inspector::read_request(std::string& output) {
    const bool had_header = request_->is_header_done();
    // Older Beast would consume half a header, which must stay here until it has been judged.
    if (!had_header && !held_.contains("\r\n\r\n")) {
        const bool is_hopeless = held_.size() > largest_header || held_.contains("\n\n");
        return is_hopeless ? refuse("the HTTP request is malformed") : Verdict::more;
    }
    boost::system::error_code error;
    const std::size_t used = request_->put(boost::asio::buffer(held_), error);
    const bool wants_more =
        error == http::error::need_more && had_header && held_.size() - used <= largest_header;
    if (error && !wants_more) return refuse("the HTTP request is malformed: " + error.message());
    if (!had_header) {
        if (!has_plain_framing(*request_))
            return refuse("the HTTP request can be read in two ways");
        if (!std::ranges::all_of(request_->hosts(), options_.allows)) return Verdict::refused;
        // TRACE would echo what is filled in.
        const bool fills_in =
            options_.fill_in && sent_early_ == 0 && request_->get().method() != http::verb::trace;
        if (fills_in) request_->fill_in_headers(options_);
        if (rewrites() || fills_in) {
            if (rewrites() && !request_->rewrite(options_))
                return refuse("the HTTP request does not belong on this connection");
            output += header_text(request_->get());
            sent_early_ = used;
        }
        asked_to_upgrade_ = request_->upgrade();
        request_->eager(true);
    }
    release(used, output);
    if (request_->is_done()) request_.reset();
    return wants_more ? std::optional(Verdict::more) : std::nullopt;
}

} // namespace cordon::net
