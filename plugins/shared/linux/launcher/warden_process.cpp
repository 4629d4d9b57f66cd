#include "linux/launcher/warden_process.hpp"

#include "linux/common/link_ledger.hpp"
#include "linux/common/lock_file.hpp"
#include "platform/posix/folder.hpp"

#include <sys/wait.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

std::string ledger_path_for(const cordon_request& request) {
    const auto* folders = plugin::extension_of<cordon_folders_1>(request);
    return join_path(folders != nullptr ? folders->lasting_dir : request.state_dir,
                     LinkLedger::file_name);
}

Fd open_ledger(const std::string& path, const LockFile& lock) {
    Fd file(checked(::open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600),
                    "open " + ticked(path)));
    LinkLedger ledger(file.copy());
    if (ledger.is_overgrown() && lock.try_lock(Span{})) {
        ledger.prune();
        lock.unlock(Span{});
    }
    return file;
}

const char* explanation_of(message::ClosedFeature::Feature feature) {
    using Feature = message::ClosedFeature::Feature;
    switch (feature) {
    case Feature::other_ids:
        return "a confined command cannot become, or give a file to, another user or group";
    case Feature::udp:
        return "UDP is closed on the landlock backend, and works inside the sandbox on bubblewrap";
    case Feature::named_datagrams:
        return "named Unix datagram sockets need Linux 7.1, or a container that allows "
               "`pidfd_getfd`";
    }
    return "";
}

} // namespace

WardenProcess::WardenProcess(std::unique_ptr<Starter> starter, const cordon_request& request,
                             plugin::Host host, bool has_namespaces)
    : host_(host), lock_path_(join_path(request.state_dir, "lock")),
      ledger_path_(ledger_path_for(request)), starter_(std::move(starter)),
      channel_(starter_->channel()),
      terminal_(::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
      network_(host, channel_, request.session_dir, has_namespaces) {
    if (terminal_ && ::tcgetpgrp(terminal_.get()) != ::getpgrp()) terminal_ = Fd();
}

WardenProcess::~WardenProcess() {
    starter_->finish();
    if (terminal_ && ::kill(-::tcgetpgrp(terminal_.get()), 0) != 0) reclaim_terminal();
}

void WardenProcess::limit(const CgroupSite& site, Resource resource, std::uint64_t value) {
    const Cgroup& group = cgroups_.try_emplace(site.parent, site).first->second;
    group.set_limit(resource, value);
    limited_[resource] = &group;
}

std::optional<std::string> WardenProcess::start(Orders& orders, const BoundPolicy& policy) {
    // Write-only, since a command that could read it could hold it.
    const LockFile lock(Fd(checked(::open(lock_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0200),
                                   "open " + ticked(lock_path_))));
    auto [rules_exit, rules_entry] = posix::make_pipe();
    message::Start start{{},
                         message::lend(rules_exit),
                         message::lend(lock.fd()),
                         message::Descriptor(open_ledger(ledger_path_, lock))};
    for (const int stream : {0, 1, 2}) {
        // The host fills a closed stream with a placeholder that is closed on exec.
        if (::fcntl(stream, F_GETFD) == 0)
            orders.open_streams |= 1U << static_cast<unsigned>(stream);
        start.streams.push_back(message::Descriptor::lent(stream));
    }
    for (const auto& entry : cgroups_) start.cgroups.emplace_back(entry.second.entrance());
    start.orders = message::Descriptor(posix::make_attachment(encode(orders)));
    channel_.send(start);

    rules_exit = Fd();
    std::vector<const Rule*> rules;
    for (const Rule& rule : policy.rules) {
        if (rule.action != Action::connect) rules.push_back(&rule);
    }
    // If the warden has failed, its reply says why.
    posix::write_all(std::exchange(rules_entry, {}).get(), encode(rules));

    const auto reply = channel_.receive<std::variant<message::Started, message::Failed>>();
    if (reply && std::holds_alternative<message::Started>(*reply)) return std::nullopt;
    if (reply) std::get<message::Failed>(*reply).raise();
    const std::string output = starter_->output();
    return output.empty() ? "the sandbox ended before the command started" : output;
}

void WardenProcess::signal(int number) { channel_.send(message::Signal{number}); }

std::optional<message::ToLauncher> WardenProcess::next_message() {
    for (;;) {
        std::vector<pollfd> watched{{channel_.fd(), POLLIN, 0}};
        network_.watch(watched);
        if (watched.size() == 1) return channel_.receive<message::ToLauncher>();
        ::poll(watched.data(), watched.size(), -1);
        if (watched[0].revents != 0) return channel_.receive<message::ToLauncher>();
        for (const pollfd& server : watched) {
            if (server.revents != 0) network_.accept(server.fd);
        }
    }
}

cordon_outcome WardenProcess::wait() {
    for (outcome_.reset(); !outcome_;) {
        auto next = next_message();
        if (!next) throw Error("the sandbox's warden was killed, and the command with it");
        std::visit([this](auto& message) { this->handle(message); }, *next);
    }
    return *outcome_;
}

void WardenProcess::handle(const message::EndedLeftovers& /*leftovers*/) {
    note_ = "ended what the command left running; keep a server in a command that goes on";
}

void WardenProcess::handle(const message::HitLimit& limit) {
    if (limit.resource == Resource::memory) is_out_of_memory_ = true;
    if (limit.resource == Resource::processes)
        host_.raw.report_refusal(host_.raw.context, "processes", "");
}

void WardenProcess::handle(const message::Refused& refusal) {
    using Counts = message::Refused::Counts;
    if (refusal.counts == Counts::if_still_empty) return made_empty_.push_back(refusal.target);
    const std::string needed(refusal.action == Action::write ? parent_of(refusal.target)
                                                             : refusal.target);
    const bool has_own = needed == "/tmp" || needed == "/dev/shm";
    if (refusal.counts == Counts::always || (!has_own && posix::type_of(needed) != 0))
        host_.report_refusal(refusal.action, refusal.target);
}

void WardenProcess::handle(const message::RefusedByBroker& refusal) const {
    if (const auto* refusals = plugin::extension_of<cordon_own_refusals_1>(host_.raw)) {
        refusals->report(host_.raw.context, "write", refusal.path.c_str(), refusal.because.c_str(),
                         refusal.yields_to_grant ? 1 : 0);
    }
}

/// Unanswered, the broker guards the whole folder.
void WardenProcess::handle(message::ListGuarded& question) const {
    const auto* repositories = plugin::extension_of<cordon_repositories_1>(host_.raw);
    std::string paths;
    const auto add = [](void* list, const char* path) {
        (*static_cast<std::string*>(list) += path) += '\0';
    };
    if (repositories != nullptr &&
        repositories->list_guarded(host_.raw.context, question.folder.c_str(), add, &paths) == 0 &&
        paths.size() < Channel::most_bytes / 2)
        Channel::answer(question, {std::move(paths)});
}

void WardenProcess::handle(message::ReclaimTerminal& question) const {
    reclaim_terminal();
    Channel::answer(question, {});
}

void WardenProcess::handle(const message::Finished& end) {
    const int status = end.wait_status;
    for (const std::string& path : made_empty_) {
        struct stat file {};
        if (::lstat(path.c_str(), &file) == 0 && file.st_size == 0)
            host_.report_refusal(Action::write, path);
    }
    for (const auto& [resource, group] : limited_) {
        if (group->was_exceeded(resource)) handle(message::HitLimit{resource});
    }
    for (const auto feature : closed_features_) {
        if (status != 0) (note_ += note_.empty() ? "" : "; ") += explanation_of(feature);
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS)
        note_ = "programs for another architecture, such as 32-bit x86, cannot run confined";
    if (is_out_of_memory_) {
        outcome_ = {CORDON_OUT_OF_MEMORY, SIGKILL};
    } else if (WIFSIGNALED(status)) {
        outcome_ = {CORDON_SIGNALLED, WTERMSIG(status)};
    } else {
        outcome_ = {CORDON_EXITED, WEXITSTATUS(status)};
    }
}

void WardenProcess::reclaim_terminal() const {
    if (terminal_) ::tcsetpgrp(terminal_.get(), ::getpgrp());
}

} // namespace cordon::sandbox
