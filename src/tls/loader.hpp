#pragma once

#include "host/host.hpp"
#include "tls/module.hpp"

#include <memory>

namespace cordon {

/// The caller's SSL_CERT_FILE, or else the system's bundle.
std::string read_trusted_certificates(const Host& host);
using OwnedTlsModule = std::unique_ptr<TlsModule, void (*)(TlsModule*)>;
OwnedTlsModule load_tls_module(const std::string& trusted_bundle);

} // namespace cordon
