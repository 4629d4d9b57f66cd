#include "commands/commands.hpp"
#include "commands/output.hpp"
#include "session/sessions.hpp"

namespace cordon {
namespace {

int list_sessions(const Invocation& invocation) {
    const Json sessions = session::list(Host::current());
    if (invocation.wants_json()) {
        print_json({{"sessions", sessions}});
        return 0;
    }
    for (const Json& session : sessions) {
        const Json& backend = session.at("backend");
        print(fmt::format("{}  {}  {}\n", printable(session.at("id").get<std::string>()),
                          printable(session.at("workspace").get<std::string>()),
                          backend.is_null() ? "(not answering)"
                                            : printable(backend.get<std::string>())));
        for (const Json& process : session.at("processes")) {
            print(fmt::format("  {:>7}  {}\n", process.at("pid").get<std::int64_t>(),
                              printable(process.at("command").get<std::string>())));
        }
    }
    if (sessions.empty()) print("no live sessions\n");
    return 0;
}

int end_sessions(const Invocation& invocation) {
    const bool ends_all = invocation.has("all");
    if (ends_all == (invocation.operands.size() == 2))
        throw Error("name one session, or all",
                    "write `cordon session end ID`, or `cordon session end --all`");
    const Host host = Host::current();
    const std::string& named = invocation.policy.workspace;
    const std::string workspace = named.empty() ? "" : real_path(host.absolute(named)).text();
    const std::size_t count = session::end(host, [&](const Json& session) {
        if (session.is_null()) return ends_all && workspace.empty();
        return (ends_all || session.at("id") == invocation.operands[1]) &&
               (workspace.empty() || session.at("workspace") == workspace);
    });
    if (count > 0 || ends_all) return 0;
    print_error("cordon: there is no session " + ticked(invocation.operands[1]) + "\n");
    return 1;
}

} // namespace

int commands::session(const Invocation& invocation) {
    const std::string& verb = invocation.operands.at(0);
    if (invocation.has("serve")) return session::serve(AbsolutePath(verb));
    if (verb == "end") return end_sessions(invocation);
    if (verb == "list" && invocation.operands.size() == 1) return list_sessions(invocation);
    throw Error("unknown request " + ticked(join(invocation.operands, " ")),
                "write `cordon session list`, or `cordon session end ID`");
}

} // namespace cordon
