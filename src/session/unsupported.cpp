// sessions.hpp, for the systems that have no live sessions.
#include "session/sessions.hpp"

namespace cordon::session {

std::optional<RunResult> run_in_session(const Command& /*command*/, const Host& /*host*/) {
    return std::nullopt;
}

RunResult run_inside_cordon(const Command& /*command*/, const Host& /*host*/) {
    throw Error("only on Linux can Cordon run inside Cordon");
}

std::unique_ptr<InnerRuns> serve_inner_runs(const EffectivePolicy& /*policy*/,
                                            const EffectivePolicy& /*outermost*/,
                                            const Manifest& /*backend*/) {
    throw Error("only on Linux can Cordon run inside Cordon");
}

RunResult run_agent(const Agent& /*agent*/) { throw Error("only on Linux can an agent run whole"); }
RunResult run_for_agent(const Command& command, const Host& host) {
    return run_inside_cordon(command, host);
}
RunResult pass_on_event(const std::string& /*event*/) { return run_agent({}); }
CallingAgent calling_agent() { return {}; }

int serve(const AbsolutePath& /*folder*/) { throw Error("only Linux has live sessions"); }
void end_with_agent(const AbsolutePath& /*folder*/) {}
Json list(const Host& /*host*/) { return Json::array(); }
std::size_t end(const Host& /*host*/, const std::function<bool(const Json&)>& /*is_meant*/) {
    return 0;
}

} // namespace cordon::session
