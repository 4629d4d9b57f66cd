#include "secrets/mirrors/mirrors.hpp"

#include "secrets/mirrors/relay.hpp"

namespace cordon {

Mirrors Mirrors::pass_on(const EffectivePolicy& policy, const std::vector<std::string>& command,
                         os::Environment& variables, GivenFiles& files) {
    using namespace mirrors;
    Relay relay{policy, policy.host(), command, variables, files, {}};
    for (const auto pass :
         {relay_npm_and_yarn, relay_pip_and_uv, relay_maven, relay_gradle, relay_cargo, relay_go})
        pass(relay);
    return std::move(relay.result);
}

void Mirrors::update_cache(const AbsolutePath& cache) const {
    for (const auto& [path, text] : cache_files) os::put_beneath(cache, path, text);
}

} // namespace cordon
