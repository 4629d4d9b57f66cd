#include "linux/warden/files/judge.hpp"

#include "cordon/repository_guard.hpp"
#include "platform/posix/folder.hpp"

#include <poll.h>

namespace cordon::sandbox {

Judge::Judge(const Orders& orders, const Evaluator& evaluator, LinkLedger& ledger,
             const Channel& launcher, Roster& roster)
    : orders_(orders), launcher_(launcher), rules_(orders, evaluator, ledger),
      repositories_(orders, rules_, ledger, launcher), roster_(roster) {}

Decision Judge::decide(Action action, const AbsolutePath& path, const posix::Move* move) const {
    auto [decision, named] = rules_.rule_on(action, path, move);
    if (decision.reason == Decision::Reason::asked && roster_.is_approved(command(), named))
        decision.reason = Decision::Reason::granted;
    if (action == Action::write && decision.allowed() && repositories_.closing(path))
        return {Decision::Reason::guarded, &repository_guard()};
    return decision;
}

void Judge::report(Action action, const std::string& target, Counts counts) {
    const message::CommandNumber command = this->command();
    if (roster_.is_news(command, static_cast<char>(counts) + word_for(action) + target))
        launcher_.send(message::Refused{action, target, counts, command});
}

void Judge::report_closed(const AbsolutePath& path) try {
    if (!decide(Action::write, path).allowed()) refuse(Action::write, path);
} catch (const Failure&) { // NOLINT(*-empty-catch): it has been reported, and no call is to fail.
}

void Judge::tell(message::Remark::Kind remark, std::uint16_t port) {
    launcher_.send(message::Remark{remark, command(), port});
}

bool Judge::is_guarded_by_default(const AbsolutePath& path) const {
    const Decision decision = decide(Action::write, path);
    if (decision.reason != Decision::Reason::guarded || decision.rule->action != Action::write)
        return false;
    const bool is_cordons =
        decision.rule->origin.is_standard || decision.rule == &repository_guard() ||
        (decision.rule->origin.layer == Layer::builtin && path.name() == "policy.cordon");
    return is_cordons && rules_.other_spellings(path).empty();
}

bool Judge::may_connect(const std::string& host_and_port) {
    if (launcher_.error_from(message::MayConnect{host_and_port, command()}) == 0) return true;
    report(Action::connect, host_and_port);
    return false;
}

void Judge::refuse(Action action, const AbsolutePath& path, const posix::Move* move) {
    const RuleBook::Ruling ruling = rules_.rule_on(action, path, move);
    const bool asks = ruling.decision.reason == Decision::Reason::asked;
    if (action == Action::write && (asks || ruling.decision.allowed()) &&
        repositories_.closing(path))
        refuse_because(path, repository_guard().because, true);
    if (asks && !roster_.is_approved(command(), ruling.path))
        throw NeedsAnswer{{EACCES}, ruling.path};
    report(action, ruling.path);
    if (action == Action::write) throw WriteRefused{{EACCES}, path};
    throw Failure{EACCES};
}

Reply Judge::ask(const Call& call, const NeedsAnswer& question, Waits& waits) {
    const message::CommandNumber command = this->command();
    auto [ours, theirs] = Channel::make_pair();
    launcher_.send(message::AskToWrite{question.path, command, message::lend(theirs)});
    theirs = Fd();
    Reply reply = waits.run(call, Waits::Expected::lasting, std::move(ours), [](const Fd& answers) {
        pollfd answered{answers.get(), POLLIN, 0};
        or_fail(::poll(&answered, 1, -1));
        const auto answer = Channel(answers.copy()).receive_only<message::Done>();
        return answer && answer->error == 0 ? Reply() : Reply::failure(EACCES);
    });
    if (reply.value == 0) roster_.approve(command, question.path);
    if (!reply.is_failure(EACCES)) return reply;
    report(Action::write, question.path);
    throw WriteRefused{{EACCES}, question.path};
}

void Judge::refuse_because(const AbsolutePath& path, const std::string& because, bool yields) {
    const message::CommandNumber command = this->command();
    if (roster_.is_news(command, because + path.text()))
        launcher_.send(
            message::RefusedByBroker{rules_.policy_path(path), because, yields, command});
    throw WriteRefused{{EACCES}, path};
}

void Judge::refuse_git_key(const std::string& key) {
    report(Action::git_config, key);
    throw Failure{EACCES};
}

void Judge::require_spellings(Action action, const Place& place) {
    for (const AbsolutePath& spelling : place.spellings) {
        if (decide(action, spelling).is_closed()) refuse(action, spelling);
    }
}

void Judge::require(Action action, const Place& place) {
    require_spellings(action, place);
    if (!decide(action, place.path).allowed()) refuse(action, place.path);
    // Writing there would take a process out of the run's limits.
    if (action == Action::write && orders_.has_cgroup && is_within(place.path, "/sys/fs/cgroup"))
        throw Failure{EACCES};
}

void Judge::require_link_allowed(const AbsolutePath& path) {
    if (const auto diverted = rules_.diverted_by_link(path)) refuse(Action::write, *diverted);
    if (const auto diverted = repositories_.diverted_by_link(path))
        refuse_because(*diverted, repository_guard().because, true);
}

void Judge::require_folder_open(const AbsolutePath& path, mode_t mode) {
    constexpr mode_t needed = S_IRUSR | S_IXUSR;
    if ((mode & needed) != needed && rules_.leads_to_rule(path))
        refuse_because(path, "a later run must be able to look into this folder", false);
    // A command that is already inside could then write where the guards see no repository.
    if ((mode & S_IXUSR) == 0 &&
        (posix::type_of(path / ".git") != 0 || RepositoryGuards::is_bare(path)) &&
        repositories_.watches(path))
        refuse_because(path, "Cordon must be able to look into a repository", false);
}

bool Judge::is_mounted(const AbsolutePath& path) const {
    return !orders_.has_namespaces || is_within_any(path, orders_.files.readable);
}

bool Judge::is_scaffolding(const Place& place) const {
    return place.is(S_IFDIR) && !is_mounted(place.path) && !rules_.is_private(place.path);
}

int Judge::unreachable(Action action, const Place& place, bool must_exist) {
    const int error = place.error != 0 ? place.error : must_exist && !place.status ? ENOENT : 0;
    if (error == ENOENT && !is_mounted(place.path) && !evaluator().allows(action, place.path)) {
        if (action == Action::write && !rules_.is_private(place.path)) refuse(action, place.path);
        report(action, place.path, Counts::if_host_has_it);
    }
    return error;
}

} // namespace cordon::sandbox
