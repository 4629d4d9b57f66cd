#include "agents/terms.hpp"

#include "host/resolution.hpp"
#include "session/sessions.hpp"
#include "support/digest.hpp"

namespace cordon::agents {

Terms Terms::of(const Description& agent, const Host& host, const std::string& session,
                const std::string& folder, const std::optional<PolicyOptions>& hooks) {
    if (folder.empty() || session.empty())
        throw Error("the agent has not named its folder and its session");
    const AbsolutePath path =
        host.runtime_dir / ("project-" + digest_of(host.home.text() + '\0' + session));
    os::make_private_folder(host.runtime_dir);
    const std::string stored = os::read_or_empty(path);
    Json record = stored.empty() ? Json{{"started_in", real_path(host.absolute(folder)).text()}}
                                 : from_cbor(stored);
    Host there = host;
    there.working_dir = AbsolutePath(record["started_in"].get<std::string>());
    if (hooks) {
        record["policy"] = hooks->policy.empty() ? "" : there.absolute(hooks->policy);
        record["rules"] = hooks->rules;
        record["read_only"] = hooks->read_only;
        if (!hooks->workspace.empty()) record["workspace"] = find_workspace(*hooks, there).text();
    }
    PolicyOptions options{record.value("policy", ""),
                          record.value("workspace", ""),
                          record.value("rules", Texts()),
                          record.value("read_only", false),
                          false,
                          session};
    if (options.workspace.empty())
        record["workspace"] = options.workspace = find_workspace(options, there);
    if (const std::string bytes = to_cbor(record); bytes != stored) os::replace_file(path, bytes);

    const session::CallingAgent caller = session::calling_agent();
    Terms terms{Home(agent, there, AbsolutePath(options.workspace), there.working_dir),
                {caller.program, caller.arguments},
                std::move(options)};
    terms.home.define_session(session);
    terms.options.rules.append_range(rules_for_commands(terms.home, terms.setting));
    return terms;
}

} // namespace cordon::agents
