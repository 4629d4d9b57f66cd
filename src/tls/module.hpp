#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cordon {

struct Credential {
    std::string placeholder;
    std::string value;
    /// Replaces the user name too, where the placeholder is the password of Basic authentication.
    std::optional<std::string> user = std::nullopt;
    /// For a login that is renewed: gives the value for the next request. It must not throw.
    std::function<std::string()> newest = {};
};

struct Interception {
    std::intptr_t client; ///< The module takes over both sockets.
    std::intptr_t server;
    std::string hello; ///< What the client has sent so far.
    std::string host;
    std::vector<Credential> credentials;
    std::function<void(const std::string&)> on_failure;
};

struct Download {
    std::string host;
    std::uint16_t port = 0;
    std::string target;
    std::string via_host; ///< The upstream proxy, or `host` again.
    std::uint16_t via_port = 0;
    std::optional<std::string> proxy_authorization; ///< Set, if only to nothing, for a proxy.
};

/// All that needs OpenSSL, in a library of its own that is loaded only when it is needed. Each side
/// has its own C++ runtime, so no exception crosses: failures come back as text.
class TlsModule {
public:
    struct Result {
        std::string value;
        std::string problem = {};
    };

    /// Makes the run's certificate authority, whose key never leaves memory. Returns it as PEM.
    virtual Result create_authority() = 0;
    /// The certificates of `pem` as a Java trust store.
    virtual std::string java_trust_store(const std::string& pem) = 0;
    virtual void intercept(Interception job) = 0;
    /// Delivers what clients have sent, then ends every interception. No `on_failure` is called
    /// after this.
    virtual void stop() = 0;

    virtual Result download(const Download& request) = 0;
    /// In hexadecimal.
    virtual std::string sha256(const std::string& text) = 0;
    /// Ed25519. Returns what is wrong, or nothing.
    virtual std::string check_signature(const std::string& public_key, const std::string& text,
                                        const std::string& signature) = 0;

    /// Stops the module, and frees it.
    virtual void release() = 0;

protected:
    ~TlsModule() = default;
};

inline constexpr const char* tls_module_symbol = "cordon_tls_module";
/// `trusted_bundle` is the PEM text of the authorities that real servers are checked against.
using TlsModuleFactory = TlsModule* (*)(const std::string& trusted_bundle);

} // namespace cordon
