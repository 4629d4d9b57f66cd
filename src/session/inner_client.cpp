// `cordon run` inside Cordon. It reads its own policy as the sandbox lets it, and hands the bound
// rules to the Cordon outside: see inner_server.cpp.
#include "run/environment.hpp"
#include "session/client.hpp"
#include "session/sessions.hpp"

#include <sys/socket.h>

namespace cordon::session {
namespace {

Channel reach_outer_cordon() {
    return Channel{
        Fd(posix::checked(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, CORDON_NESTING_PROTOCOL),
                          "reach the Cordon outside"))};
}

Error no_answer() {
    return Error("the Cordon outside starts no commands for this one",
                 "start it with `cordon run`");
}

RunResult have_run(const Channel& outer, const Request& request, ReportWriter report) {
    Client client(request, std::move(report), Fd(::open(".", O_PATH | O_CLOEXEC)));
    const auto outcome = client.run(outer);
    if (const auto* result = std::get_if<RunResult>(&outcome)) return *result;
    throw no_answer();
}

} // namespace

RunResult run_inside_cordon(const Command& command, const Host& host) {
    if (command.options.bypass) throw Error("a command inside Cordon cannot ask for a bypass");
    const Channel outer = reach_outer_cordon();
    Project project = find_project(command.options, host);
    outer.send(
        message::AskFolders{message::version, command.options.session, project.places.workspace});
    const auto answer = outer.receive<std::variant<message::Folders, message::Finished>>();
    if (!answer) throw no_answer();
    if (const auto* failure = std::get_if<message::Finished>(&*answer)) return conclude(*failure);
    const auto& folders = std::get<message::Folders>(*answer);
    project.places.temp_dir = AbsolutePath(folders.temp_dir);
    project.places.cache_dir = AbsolutePath(folders.cache_dir);
    project.places.tool_caches = folders.tool_caches;
    project.places.speller = speller_for(host, project.places);

    const EffectivePolicy policy = PolicyReader(std::move(project)).read();
    return have_run(outer,
                    {command.options, command.argv, "", !command.report.empty(),
                     command_environment(policy), host.working_dir, command.caller, policy.bound()},
                    open_report(host, command.report));
}

RunResult run_for_agent(const Command& command, const Host& host) {
    const Channel outer = reach_outer_cordon();
    outer.send(message::FromAgent{message::version, {}});
    return have_run(
        outer, {{}, command.argv, "", false, host.environment, host.working_dir, command.caller},
        {});
}

RunResult pass_on_event(const std::string& event) {
    const Channel outer = reach_outer_cordon();
    outer.send(message::FromAgent{message::version, Descriptor(posix::make_attachment(event))});
    const auto answer = outer.receive_only<message::Finished>();
    if (!answer) throw no_answer();
    return {answer->status, 0, answer->text ? posix::read_attachment(answer->text) : ""};
}

} // namespace cordon::session
