#include "linux/warden/live/requests.hpp"

#include <csignal>

namespace cordon::sandbox {
namespace {

/// The warden's own children are the spawner and the minders.
std::vector<ProcessInfo> processes_of_commands() {
    std::vector<ProcessInfo> processes = descendants();
    std::erase_if(processes, [](const ProcessInfo& process) {
        return process.parent == ::getpid() || process.state == 'Z';
    });
    return processes;
}

} // namespace

void answer(message::ReplaceRules& question, Broker& broker) {
    broker.replace_rules(decode_orders(posix::read_attachment(question.orders)),
                         decode_rules(posix::read_attachment(question.rules)));
    Channel::answer(question, {});
}

void answer(message::OpenTerminal& question, Broker& /*broker*/) {
    Channel::answer(question,
                    {message::Descriptor(Fd(::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC)))});
}

void answer(message::ListProcesses& question, Broker& /*broker*/) {
    std::string listing;
    for (const ProcessInfo& process : processes_of_commands()) {
        const std::string id = std::to_string(process.pid);
        std::string line = posix::read_file("/proc/" + id + "/cmdline").substr(0, 4096);
        std::ranges::replace(line, '\0', ' ');
        listing.append(id).append(" ").append(trim(line)).push_back('\0');
    }
    Channel::answer(question, {message::Descriptor(posix::make_attachment(listing))});
}

void answer(message::OpenNamespaces& question, Broker& /*broker*/) {
    message::Namespaces namespaces;
    for (const char* name : shared_namespaces) {
        namespaces.descriptors.emplace_back(
            Fd(::open(join_path("/proc/self/ns", name).c_str(), O_RDONLY | O_CLOEXEC)));
    }
    namespaces.users = std::move(namespaces.descriptors.back());
    namespaces.descriptors.pop_back();
    Channel::answer(question, namespaces);
}

void answer(message::SignalProcesses& question, Broker& /*broker*/) {
    int error = ESRCH;
    for (const ProcessInfo& process : processes_of_commands()) {
        if (process.pid != question.target && process.group != -question.target) continue;
        if (::kill(process.pid, question.signal) == 0) error = 0;
    }
    Channel::answer(question, {error});
}

void answer(message::AdmitClient& question, Broker& broker) try {
    Servers& servers = broker.servers();
    if (servers.owner_of({question.address, question.port}) != Servers::Owner::this_run)
        throw Failure{ECONNREFUSED};
    servers.mark(question.client.take());
    Channel::answer(question, {});
} catch (const Failure& failure) {
    Channel::answer(question, {failure.error});
}

void answer(message::ServesSocket& question, Broker& broker) {
    Channel::answer(question, {broker.servers().serves_file(question.file.take()) ? 0 : ENOENT});
}

} // namespace cordon::sandbox
