#include "linux/launcher/warden_process.hpp"

#include "platform/posix/folder.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

namespace cordon::sandbox {

WardenProcess::WardenProcess(std::unique_ptr<Starter> starter, const cordon_request& request,
                             plugin::Host host, bool has_namespaces)
    : host_(host), lock_path_(join_path(request.state_dir, "lock")), starter_(std::move(starter)),
      channel_(starter_->channel()),
      terminal_(::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      network_(host, channel_, request.session_dir, has_namespaces) {
    if (terminal_ && ::tcgetpgrp(terminal_.get()) != ::getpgrp()) terminal_ = Fd();
}

WardenProcess::~WardenProcess() {
    starter_->finish();
    if (terminal_ && ::kill(-::tcgetpgrp(terminal_.get()), 0) != 0) reclaim_terminal();
}

void WardenProcess::limit(const Cgroup::Site& site, Resource resource, std::uint64_t value) {
    const Cgroup& group = cgroups_.try_emplace(site.parent, site).first->second;
    group.set_limit(resource, value);
    limited_[resource] = &group;
}

std::optional<std::string> WardenProcess::start(Orders& orders, const BoundPolicy& policy) {
    const Fd encoded(checked(::memfd_create("orders", MFD_CLOEXEC), "make a buffer"));
    // Write-only, since a command that could read it could hold it.
    const Fd lock(checked(::open(lock_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0200),
                          "open " + ticked(lock_path_)));
    auto [rules_exit, rules_entry] = posix::make_pipe();
    std::vector<int> descriptors{encoded.get(), lock.get(), rules_exit.get()};
    for (const int stream : {0, 1, 2}) {
        // The host fills a closed stream with a placeholder that is closed on exec.
        if (::fcntl(stream, F_GETFD) == 0)
            orders.open_streams |= 1U << static_cast<unsigned>(stream);
        descriptors.push_back(stream);
    }
    std::vector<Fd> entrances;
    for (const auto& entry : cgroups_)
        descriptors.push_back(entrances.emplace_back(entry.second.entrance()).get());
    if (!posix::write_all(encoded.get(), encode(orders)))
        throw Error("cannot pass on the plan: " + posix::error_text());
    ::lseek(encoded.get(), 0, SEEK_SET);
    channel_.send({Topic::start}, {}, descriptors);

    rules_exit = Fd();
    std::vector<const Rule*> rules;
    for (const Rule& rule : policy.rules) {
        if (rule.action != Action::connect) rules.push_back(&rule);
    }
    // If the warden has failed, its reply says why.
    posix::write_all(std::exchange(rules_entry, {}).get(), encode(rules));

    const auto reply = channel_.receive();
    if (reply && reply->topic == Topic::started) return std::nullopt;
    if (reply) throw Error(reply->text);
    const std::string output = starter_->output();
    return output.empty() ? "the sandbox ended before the command started" : output;
}

void WardenProcess::signal(int number) { channel_.send({Topic::signal, number}); }

std::optional<Message> WardenProcess::next_message() {
    for (;;) {
        std::vector<pollfd> watched{{channel_.fd(), POLLIN, 0}};
        network_.watch(watched);
        if (watched.size() == 1) return channel_.receive();
        ::poll(watched.data(), watched.size(), -1);
        if (watched[0].revents != 0) return channel_.receive();
        for (const pollfd& server : watched) {
            if (server.revents != 0) network_.accept(server.fd);
        }
    }
}

cordon_outcome WardenProcess::wait() {
    while (auto message = next_message()) {
        switch (message->topic) {
        case Topic::failed: throw Error(message->text);
        case Topic::stopped: return {CORDON_STOPPED, message->number};
        case Topic::finished: return outcome_of(message->number);
        case Topic::ended_leftovers:
            note_ = "ended what the command left running; keep a server in a command that goes on";
            break;
        case Topic::out_of_memory: is_out_of_memory_ = true; break;
        case Topic::out_of_processes:
            host_.raw.report_refusal(host_.raw.context, "processes", "");
            break;
        case Topic::refused:
        case Topic::refused_if_real: report(*message); break;
        case Topic::refused_if_empty: made_empty_.push_back(message->text); break;
        case Topic::reclaim_terminal:
            reclaim_terminal();
            Channel::answer(*message, 0);
            break;
        default: network_.handle(*message);
        }
    }
    throw Error("the sandbox's warden was killed, and the command with it");
}

void WardenProcess::report(const Message& message) const {
    const auto action = static_cast<Action>(message.number);
    const std::string needed(action == Action::write ? parent_of(message.text) : message.text);
    if (message.topic == Topic::refused || (needed != "/tmp" && posix::type_of(needed) != 0))
        host_.report_refusal(action, message.text);
}

cordon_outcome WardenProcess::outcome_of(int status) {
    for (const std::string& path : made_empty_) {
        struct stat file {};
        if (::lstat(path.c_str(), &file) == 0 && file.st_size == 0)
            host_.report_refusal(Action::write, path);
    }
    for (const auto& [resource, group] : limited_) {
        if (!group->was_exceeded(resource)) continue;
        if (resource == Resource::memory) is_out_of_memory_ = true;
        if (resource == Resource::processes)
            host_.raw.report_refusal(host_.raw.context, "processes", "");
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
        note_ = "programs for another architecture, such as 32-bit x86, cannot run confined";
    if (is_out_of_memory_) return {CORDON_OUT_OF_MEMORY, SIGKILL};
    return WIFSIGNALED(status) ? cordon_outcome{CORDON_SIGNALLED, WTERMSIG(status)}
                               : cordon_outcome{CORDON_EXITED, WEXITSTATUS(status)};
}

void WardenProcess::reclaim_terminal() const {
    if (terminal_) ::tcsetpgrp(terminal_.get(), ::getpgrp());
}

} // namespace cordon::sandbox
