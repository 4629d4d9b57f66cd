#include "cordon/lower.hpp"
#include "target.hpp"

void fuzz(std::string_view input) {
    using namespace cordon;
    Diagnostics diagnostics;
    const ir::Policy policy =
        read_policy(std::make_shared<Source>("fuzz", std::string(input)), diagnostics);
    for (const Diagnostic& diagnostic : diagnostics)
        require(render(diagnostic).find('\x1B') == std::string::npos);
    for (const ir::Statement& statement : policy.statements) {
        const auto* rule = std::get_if<ir::Rule>(&statement.body);
        for (const ir::Target& target :
             rule != nullptr ? rule->targets : std::vector<ir::Target>{}) {
            // Plugins get hosts as text, and read them back.
            if (const auto* host = std::get_if<HostPattern>(&target.value))
                require(HostPattern::parse(host->text()) == *host);
        }
    }
}
