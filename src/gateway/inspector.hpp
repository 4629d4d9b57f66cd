#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace cordon::net {

/// Reads what a client sends, and holds back each TLS hello and HTTP request until the host that it
/// names has been judged. Other protocols pass untouched. It does no input or output itself.
class Inspector {
public:
    struct Options {
        /// Gets a host as the client spelled it, without its port.
        std::function<bool(std::string_view host)> allows;
        /// The client speaks to a proxy: its requests name this authority, and carry a password.
        std::string proxied_authority = {};
        /// The server is a proxy: requests must name this authority, and carry its password if any.
        std::string upstream_authority = {};
        std::string upstream_authorization = {};
        bool allows_plain_http2 = false;
        /// If set, gives what to send in place of each header's value.
        std::function<std::string(std::string_view value)> fill_in = {};
    };

    enum class Verdict {
        more,   ///< Send `output`, and come back with more.
        opaque, ///< Send `output`; nothing after it needs a look.
        tls, ///< The same, and `output` is all that the client has sent: a hello for server_name().
        refused, ///< Send `output`, then end the connection.
    };

    explicit Inspector(Options options);
    Inspector(const Inspector&) = delete;
    Inspector& operator=(const Inspector&) = delete;
    ~Inspector();

    /// Appends what may be sent to `output`.
    Verdict feed(std::string_view bytes, std::string& output);

    /// Whether an unfinished request or hello is being held back.
    [[nodiscard]] bool holds_bytes() const { return held_.size() > sent_early_; }
    [[nodiscard]] const std::string& server_name() const { return server_name_; }
    /// Why, for a refusal that `allows` had no part in.
    [[nodiscard]] const std::string& problem() const { return problem_; }

private:
    class Request;

    std::optional<Verdict> sniff(std::string& output);
    std::optional<Verdict> sniff_text(std::string& output);
    std::optional<Verdict> read_request(std::string& output);
    Verdict refuse(std::string problem);
    void release(std::size_t count, std::string& output);
    [[nodiscard]] bool rewrites() const {
        return !options_.proxied_authority.empty() || !options_.upstream_authority.empty();
    }

    Options options_;
    std::string held_;
    std::size_t sent_early_ = 0; ///< How much of `held_` has been sent already.
    bool is_first_ = true;
    bool line_was_cut_ = false;
    bool asked_to_upgrade_ = false;
    std::unique_ptr<Request> request_;
    std::string server_name_;
    std::string problem_;
};

} // namespace cordon::net
