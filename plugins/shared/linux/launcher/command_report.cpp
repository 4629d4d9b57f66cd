#include "linux/launcher/command_report.hpp"

#include "platform/posix/folder.hpp"

#include <sys/wait.h>

#include <csignal>

namespace cordon::sandbox {
namespace {

const char* explanation_of(message::ClosedFeature::Feature feature) {
    using Feature = message::ClosedFeature::Feature;
    switch (feature) {
    case Feature::other_ids:
        return "a confined command cannot become, or give a file to, another user or group";
    case Feature::udp:
        return "on the landlock backend, connecting a UDP socket needs a container that allows "
               "`pidfd_getfd`";
    case Feature::named_datagrams:
        return "named Unix datagram sockets need Linux 7.1, or a container that allows "
               "`pidfd_getfd`";
    case Feature::message_queues:
        return "POSIX message queues are closed on the landlock backend, and work on the other two";
    }
    return "";
}

/// By Ctrl-C or `kill`, whether it died of that or a shell reports it.
bool was_interrupted(int wait_status) {
    const int signal =
        WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status) - 128;
    return signal == SIGINT || signal == SIGTERM;
}

/// Empty if it does not bear on how the command ended.
std::string text_of(message::Remark::Kind remark, std::uint16_t port, int wait_status) {
    using Kind = message::Remark::Kind;
    switch (remark) {
    case Kind::git_put_back:
        return "git needed a file that it may not change, so it failed, and the work tree, index "
               "and refs are as they were before it; use the fix, or run it outside the sandbox";
    case Kind::git_put_back_in_part:
        return "git needed a file that it may not change, so it failed, and not all that it had "
               "changed could be put back; see `git status`, or take back the whole command with "
               "`cordon undo`";
    case Kind::dropped_write:
        return "what was written to a guarded file was not kept, so this counts as a failure";
    case Kind::unpublished_port:
        if (!was_interrupted(wait_status)) return {};
        return "the server on port " + std::to_string(port) +
               " could be reached only from inside; `allow listen " + std::to_string(port) +
               "` opens it to your browser";
    }
    return {};
}

} // namespace

void CommandReport::forget_host() {
    const std::scoped_lock lock(host_mutex_);
    host_ = nullptr;
}

void CommandReport::add(const message::Refused& refusal) {
    using Counts = message::Refused::Counts;
    if (refusal.counts == Counts::if_still_empty) {
        const std::scoped_lock lock(mutex_);
        if (!has_ended_) made_empty_.push_back(refusal.target);
        return;
    }
    const std::string needed(refusal.action == Action::write ? parent_of(refusal.target)
                                                             : refusal.target);
    const bool has_own = needed == "/tmp" || needed == "/dev/shm";
    if (refusal.counts != Counts::always && (has_own || posix::type_of(needed) == 0)) return;
    // `mkdir -p` meets this on its way, and then makes the folder in the sandbox's own /tmp.
    if (refusal.counts == Counts::if_host_has_it && refusal.action == Action::write) {
        const std::scoped_lock lock(mutex_);
        if (!has_ended_) missed_in_tmp_.push_back(refusal.target);
        return;
    }
    with_host([&](plugin::Host host) { host.report_refusal(refusal.action, refusal.target); });
}

void CommandReport::add(const message::RefusedByBroker& refusal) const {
    with_host([&](plugin::Host host) {
        if (const auto* refusals = plugin::extension_of<cordon_own_refusals_1>(host.raw)) {
            refusals->report(host.raw.context, "write", refusal.path.c_str(),
                             refusal.because.c_str(), refusal.yields_to_grant ? 1 : 0);
        }
    });
}

void CommandReport::add(message::ServeNested& inner) const {
    with_host([&](plugin::Host host) {
        const auto* nesting = plugin::extension_of<cordon_nesting_1>(host.raw);
        if (nesting != nullptr && inner.socket)
            nesting->serve(host.raw.context, inner.socket.take().release());
    });
}

void CommandReport::add(const message::ClosedFeature& closed) {
    const std::scoped_lock lock(mutex_);
    closed_features_.insert(closed.feature);
}

void CommandReport::add(const message::Remark& remark) {
    const std::scoped_lock lock(mutex_);
    remarks_.emplace(remark.kind, remark.port);
}

void CommandReport::add(const message::HitLimit& limit) {
    if (limit.resource == Resource::processes) {
        with_host(
            [](plugin::Host host) { host.raw.report_refusal(host.raw.context, "processes", ""); });
    }
    const std::scoped_lock lock(mutex_);
    is_out_of_memory_ |= limit.resource == Resource::memory;
}

void CommandReport::add(const message::Stopped& stop) {
    const std::scoped_lock lock(mutex_);
    announce({CORDON_STOPPED, stop.signal});
}

void CommandReport::add(const message::Finished& end) {
    const std::scoped_lock lock(mutex_);
    const bool only_seems_done =
        end.wait_status == 0 && remarks_.contains(message::Remark::Kind::dropped_write);
    const int status = only_seems_done ? W_EXITCODE(1, 0) : end.wait_status;
    for (const std::string& path : std::exchange(made_empty_, {})) {
        struct stat file{};
        if (::lstat(path.c_str(), &file) == 0 && file.st_size == 0)
            with_host([&](plugin::Host host) { host.report_refusal(Action::write, path); });
    }
    for (const std::string& path : std::exchange(missed_in_tmp_, {})) {
        if (status != 0)
            with_host([&](plugin::Host host) { host.report_refusal(Action::write, path); });
    }
    explain_end(status);
    if (is_out_of_memory_) return announce({CORDON_OUT_OF_MEMORY, SIGKILL});
    if (WIFSIGNALED(status)) return announce({CORDON_SIGNALLED, WTERMSIG(status)});
    announce({CORDON_EXITED, WEXITSTATUS(status)});
}

void CommandReport::explain_end(int wait_status) {
    const auto say = [&](const std::string& text) {
        if (!text.empty()) (note_ += note_.empty() ? "" : "; ") += text;
    };
    for (const auto& [kind, port] : remarks_) say(text_of(kind, port, wait_status));
    for (const auto feature : closed_features_) {
        if (wait_status != 0) say(explanation_of(feature));
    }
    if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGSYS)
        note_ = "programs for another architecture, such as 32-bit x86, cannot run confined";
}

void CommandReport::add(const message::NotStarted& failure) {
    const std::scoped_lock lock(mutex_);
    note_ = failure.why;
    announce({CORDON_FAILED, 0});
}

void CommandReport::add(const message::CommandGone& /*gone*/) {
    const std::scoped_lock lock(mutex_);
    is_gone_ = true;
    announce({is_out_of_memory_ ? CORDON_OUT_OF_MEMORY : CORDON_SIGNALLED, SIGKILL});
}

void CommandReport::add_note(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    (note_ += note_.empty() ? "" : "; ") += line;
}

void CommandReport::announce(cordon_outcome outcome) {
    if (!has_ended_) outcomes_.push_back(outcome);
    has_ended_ |= outcome.kind != CORDON_STOPPED;
    changed_.notify_all();
}

bool CommandReport::has_outcome() const {
    const std::scoped_lock lock(mutex_);
    return !outcomes_.empty();
}

cordon_outcome CommandReport::await_outcome() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !outcomes_.empty(); });
    const cordon_outcome outcome = outcomes_.front();
    outcomes_.pop_front();
    if (outcome.kind == CORDON_FAILED) throw Error("the command did not start: " + note_);
    return outcome;
}

void CommandReport::await_gone() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_gone_; });
}

std::string CommandReport::note() const {
    const std::scoped_lock lock(mutex_);
    return note_;
}

std::shared_ptr<CommandReport> CommandReports::of(message::CommandNumber command) const {
    const std::scoped_lock lock(mutex_);
    const auto found = by_number_.find(command);
    return found == by_number_.end() ? own_ : found->second;
}

std::vector<std::shared_ptr<CommandReport>> CommandReports::all() const {
    const std::scoped_lock lock(mutex_);
    std::vector reports{own_};
    for (const auto& entry : by_number_) reports.push_back(entry.second);
    return reports;
}

std::pair<message::CommandNumber, std::shared_ptr<CommandReport>>
CommandReports::open(plugin::Host host) {
    const std::scoped_lock lock(mutex_);
    if (has_ended_) throw Error("the session's sandbox has just ended", "run the command again");
    const auto report = std::make_shared<CommandReport>(host);
    report->add_note(own_->note());
    return *by_number_.emplace(++last_number_, report).first;
}

void CommandReports::close(message::CommandNumber command) {
    const std::scoped_lock lock(mutex_);
    if (const auto closed = by_number_.extract(command))
        closed.mapped()->add(message::CommandGone{command});
}

void CommandReports::close_all() {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
    for (const auto& [command, report] : std::exchange(by_number_, {}))
        report->add(message::CommandGone{command});
}

} // namespace cordon::sandbox
