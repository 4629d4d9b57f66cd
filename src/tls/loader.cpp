#include "tls/loader.hpp"

#include "build_config.hpp"
#include "cordon/path.hpp"
#include "os/files.hpp"
#include "os/shared_library.hpp"

namespace cordon {

std::string read_trusted_certificates(const Host& host) {
    if (const std::string named = host.variable("SSL_CERT_FILE"); !named.empty())
        return os::read_file(host.absolute(named));
    for (const std::string& path : os::certificate_bundles()) {
        if (auto bundle = os::read_if_present(path)) return std::move(*bundle);
    }
    throw Error("cannot find this system's trusted certificates",
                "name a bundle of them in SSL_CERT_FILE");
}

OwnedTlsModule load_tls_module(const std::string& trusted_bundle) {
    void* symbol = load_symbol(
        normal_path(build::tls_module_from_plugins, installed_plugin_folder()), tls_module_symbol);
    return {(*static_cast<TlsModuleFactory*>(symbol))(trusted_bundle),
            [](TlsModule* module) { module->release(); }};
}

} // namespace cordon
