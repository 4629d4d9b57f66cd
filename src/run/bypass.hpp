#pragma once

#include "run/audit_log.hpp"
#include "run/consent.hpp"

namespace cordon {

/// Throws unless no layer forbids a bypass and a person agrees to this one.
inline void require_bypass_consent(const Project& project, const std::string& what,
                                   bool is_confirmed, AuditLog& audit) {
    PolicyOptions options = project.options;
    options.bypass = false;
    const EffectivePolicy ordinary = load_policy(options, project.host);
    const Decision decision = ordinary.evaluator().decide({Action::bypass, ""});
    const Consent::Question question{"bypass",
                                     what,
                                     "run " + ticked(what) +
                                         " past your own and the project's rules?",
                                     {{"yes", "yes, this once"}}};
    const bool is_granted =
        decision.allowed() && ((is_confirmed && ordinary.settings().approver.empty()) ||
                               Consent(ordinary).ask(question) == "yes");
    audit.bypass(is_granted);
    if (!decision.allowed())
        throw Error("a bypass is forbidden by " + printable(decision.rule->origin.place()));
    if (!is_granted)
        throw Error("nobody confirmed the bypass", "it needs a person at a terminal or in `cordon "
                                                   "watch`, or an `approver` in config.toml");
}

} // namespace cordon
