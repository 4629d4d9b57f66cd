#include "linux/launcher/warden_process.hpp"

#include "linux/common/kernel.hpp"
#include "linux/common/link_ledger.hpp"
#include "linux/common/lock_file.hpp"

#include <sys/mount.h>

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

} // namespace

WardenProcess::WardenProcess(std::unique_ptr<Starter> starter, const cordon_request& request,
                             plugin::Host host, bool has_namespaces)
    : host_(host), lock_path_(join_path(request.state_dir, "lock")),
      ledger_path_(ledger_path_for(request)), starter_(std::move(starter)),
      channel_(starter_->channel()), reports_(host),
      network_(host, channel_, reports_, has_namespaces) {}

WardenProcess::~WardenProcess() {
    starter_->finish();
    if (terminal_ && ::kill(-::tcgetpgrp(terminal_.get()), 0) != 0) reclaim_terminal();
}

void WardenProcess::limit(const CgroupSite& site, Resource resource, std::uint64_t value) {
    const Cgroup& group = cgroups_.try_emplace(site.parent, site).first->second;
    group.set_limit(resource, value);
    limited_[resource] = {&group};
}

void WardenProcess::lend_own_streams(Launch& launch, message::Start& start) {
    for (const int stream : {0, 1, 2}) {
        // The host fills a closed stream with a placeholder that is closed on exec.
        if (::fcntl(stream, F_GETFD) == 0)
            launch.open_streams |= 1U << static_cast<unsigned>(stream);
        start.streams.push_back(message::Descriptor::lent(stream));
    }
    terminal_ = Fd(::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (terminal_ && ::tcgetpgrp(terminal_.get()) != ::getpgrp()) terminal_ = Fd();
}

std::optional<std::string> WardenProcess::start(Orders& orders, const BoundPolicy& policy,
                                                const WardenProcess* beneath) {
    // Write-only, since a command that could read it could hold it.
    const LockFile lock(Fd(checked(::open(lock_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0200),
                                   "open " + ticked(lock_path_))));
    auto [rules_exit, rules_entry] = posix::make_pipe();
    message::Start start{{},
                         message::lend(rules_exit),
                         message::lend(lock.fd()),
                         message::Descriptor(open_ledger(ledger_path_, lock))};
    if (orders.records_steps) {
        const char* records =
            plugin::extension_of<cordon_undo_1>(host_.raw)->records(host_.raw.context);
        start.undo_records =
            message::Descriptor(Fd(::open(records, O_PATH | O_DIRECTORY | O_CLOEXEC)));
    }
    has_namespaces_ = orders.has_namespaces;
    if (!orders.is_live) lend_own_streams(orders.launch, start);
    for (const WardenProcess* other = beneath; other != nullptr; other = other->beneath_) {
        if (*other->holdings().lock())
            start.wardens_beneath.push_back(message::Descriptor::lent(other->channel_.fd()));
    }
    beneath_ = beneath;
    network_.share_ports_with(beneath != nullptr ? &beneath->network_ : nullptr);
    for (const auto& entry : cgroups_) start.cgroups.emplace_back(entry.second.entrance());
    start.orders = message::Descriptor(posix::make_attachment(encode(orders)));
    channel_.send(start);

    rules_exit = Fd();
    // If the warden has failed, its reply says why.
    posix::write_all(std::exchange(rules_entry, {}).get(), encode_broker_rules(policy));

    using Reply =
        std::variant<message::Notice, message::MountedCopy, message::Started, message::Failed>;
    auto reply = channel_.receive<Reply>();
    for (; reply; reply = channel_.receive<Reply>()) {
        if (auto* copy = std::get_if<message::MountedCopy>(&*reply)) {
            overlays_.push_back(copy->settings.take());
        } else if (const auto* notice = std::get_if<message::Notice>(&*reply)) {
            reports_.own().add_note(notice->text);
        } else {
            break;
        }
    }
    if (!orders.is_live) overlays_.clear();
    if (reply && std::holds_alternative<message::Started>(*reply)) return std::nullopt;
    if (reply) std::get<message::Failed>(*reply).raise();
    const std::string output = starter_->output();
    return output.empty() ? "the sandbox ended before the command started" : output;
}

void WardenProcess::release_holdings() {
    const auto holdings = holdings_.lock();
    overlays_.clear();
    holdings->reset();
}

void WardenProcess::refresh_copies() const {
    const auto holdings = holdings_.lock();
    for (const Fd& overlay : overlays_)
        ::fsconfig(overlay.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0);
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
    while (!reports_.own().has_outcome()) {
        auto next = next_message();
        if (!next) throw Error("the sandbox's warden was killed, and the command with it");
        std::visit([this](auto& message) { this->handle(message); }, *next);
    }
    return reports_.own().await_outcome();
}

void WardenProcess::handle(message::HitLimit& limit) {
    for (const auto& report : reports_.all()) report->add(limit);
}

/// Unanswered, the broker guards the whole folder.
void WardenProcess::handle(message::ListGuarded& question) {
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

void WardenProcess::handle(message::BeginStep& question) {
    message::StepBegun step;
    reports_.of(question.command)->with_host([&](plugin::Host host) {
        if (const auto* undo = plugin::extension_of<cordon_undo_1>(host.raw))
            step.folder =
                message::Descriptor(Fd(undo->begin_step(host.raw.context, &step.most_bytes)));
    });
    if (has_namespaces_) step.hosts_root = message::Descriptor(Fd(::open("/", O_PATH | O_CLOEXEC)));
    Channel::answer(question, step);
}

/// Unanswered, the write is refused.
void WardenProcess::handle(message::AskToWrite& question) {
    const auto answer = [](void* waiting, int is_approved) {
        const std::unique_ptr<message::AskToWrite> asked(
            static_cast<message::AskToWrite*>(waiting));
        Channel::answer(*asked, {is_approved != 0 ? 0 : EACCES});
    };
    reports_.of(question.command)->with_host([&](plugin::Host host) {
        const auto* questions = plugin::extension_of<cordon_questions_1>(host.raw);
        if (questions == nullptr) return;
        const std::string path = question.path;
        questions->ask(host.raw.context, "write", path.c_str(), answer,
                       new message::AskToWrite(std::move(question)));
    });
}

void WardenProcess::handle(message::MayConnect& question) {
    int outcome = CORDON_DENY;
    reports_.of(question.command)->with_host([&](plugin::Host host) {
        outcome = host.raw.decide(host.raw.context, "connect", question.target.c_str());
    });
    Channel::answer(question, {outcome == CORDON_ALLOW ? 0 : EACCES});
}

void WardenProcess::handle(message::ReclaimTerminal& question) {
    reclaim_terminal();
    Channel::answer(question, {});
}

void WardenProcess::handle(message::Finished& end) {
    for (auto& [resource, limited] : limited_) {
        const std::uint64_t times = limited.group->times_exceeded(resource);
        message::HitLimit hit{resource};
        if (std::exchange(limited.times_exceeded, times) == times) continue;
        end.command == 0 ? handle(hit) : reports_.of(end.command)->add(hit);
    }
    reports_.of(end.command)->add(end);
}

void WardenProcess::reclaim_terminal() const {
    if (terminal_) ::tcsetpgrp(terminal_.get(), ::getpgrp());
}

} // namespace cordon::sandbox
