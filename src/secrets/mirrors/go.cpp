#include "secrets/login_files.hpp"
#include "secrets/mirrors/relay.hpp"

namespace cordon::mirrors {

void relay_go(Relay& relay) {
    const Pairs written =
        read_ini(relay.hidden_text(relay.host.config_dir.parent() / "go/env"), "=");
    const os::Environment from_file(written.begin(), written.end());
    relay.pass_addresses("go", ",|", {"GOPROXY"}, from_file);
    relay.pass_as_they_are({"GOPRIVATE", "GONOPROXY", "GONOSUMDB"}, from_file);
}

} // namespace cordon::mirrors
