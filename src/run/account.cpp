#include "run/account.hpp"

#include "cordon/quantity.hpp"
#include "os/conveyor.hpp"
#include "run/advice.hpp"
#include "run/cache_variables.hpp"
#include "run/clues.hpp"
#include "run/summary.hpp"
#include "secrets/gpg_home.hpp"
#include "secrets/mirrors/mirrors.hpp"

namespace cordon {

Account::Account(const EffectivePolicy& policy, const EffectivePolicy& outermost, Options options,
                 AuditLog& audit)
    : policy_(policy), outermost_(outermost), options_(std::move(options)), audit_(audit),
      newer_policy_(policy),
      refusals_(policy.places(), options_.report, options_.expected_refusals),
      questions_(std::make_shared<Questions>(outermost, audit)), steps_(policy.project()),
      given_files_(policy.places().temp_dir) {}

Account::~Account() {
    steps_.conclude(); // Those of what the command left running.
    close();
    audit_.redact = std::identity();
}

void Account::prepare_folders() {
    const Places& places = policy_.places();
    os::make_private_folder(policy_.host().runtime_dir);
    storage_.emplace_back(places.cache_dir, places.workspace);
    steps_.prepare();
    if (std::ranges::any_of(policy_.bound().rules, &Rule::is_for_private_folder))
        storage_.emplace_back(places.copies_dir, places.workspace);
}

CommandSpec Account::prepare(os::Environment variables) {
    CommandSpec command{options_.argv, std::move(variables)};
    prepare_folders();
    Mirrors::pass_on(outermost_, options_.argv, command.environment, given_files_)
        .update_cache(policy_.places().cache_dir);
    point_at_tool_caches(policy_, command_line(), command.environment);
    give_gpg_home(outermost_, command.environment, given_files_);
    if (!policy_.bound().secrets.empty() || !options_.secrets.empty()) {
        secrets_ = std::make_unique<Secrets>(outermost_, policy_.bound().secrets, options_.secrets,
                                             given_files_);
        audit_.redact = [this](std::string text) { return secrets_->redact(std::move(text)); };
        secrets_->apply_to(command.environment);
    }
    command.needs_shared_temp = !given_files_.empty();
    return command;
}

Error Account::cause_of(const Error& reported) {
    return std::exchange(temp_failure_, std::nullopt).value_or(reported);
}

void Account::close() {
    questions_->close();
    has_dialled_ = has_dialled_ || (gateway_ && gateway_->has_dialled());
    gateway_.reset();
    if (secrets_) secrets_->tls().stop();
}

RunResult Account::result_of(const cordon_outcome& outcome, std::string note) {
    const bool was_killed = outcome.kind != CORDON_EXITED;
    RunResult result{was_killed ? 128 + outcome.code : outcome.code,
                     outcome.kind == CORDON_SIGNALLED ? outcome.code : 0, std::move(note)};
    const auto note_limit = [&](Resource resource) {
        const Limit* limit = policy_.bound().limit(resource);
        if (limit == nullptr) return;
        result.note =
            fmt::format("the command hit `limit {} {}` ({})", word_for(resource),
                        quantity_text(resource, limit->value), printable(limit->origin.place()));
        result.signal = 0;
    };
    if (has_undelivered_bytes_)
        result.note =
            "a server read nothing for a minute, so not all that the command sent was delivered";
    if (hit_process_limit_) note_limit(Resource::processes);
    if (outcome.kind == CORDON_OUT_OF_MEMORY) note_limit(Resource::memory);
    if (hit_time_limit_) {
        note_limit(Resource::time);
        result.status = exit_status::time_limit;
    }
    if (!was_killed && (outcome.code == 126 || outcome.code == 127)) explain_missing_program();
    return result;
}

std::vector<Refusal> Account::likely_causes(bool succeeded) const {
    std::vector<Refusal> causes = refusals_.notable(succeeded, command_line());
    if (succeeded) return causes;
    for (Refusal& clue : missed_by(policy_, command_line())) {
        const auto is_about_it = [&](const Refusal& known) {
            return is_within(known.access.subject, clue.access.subject) ||
                   is_within(clue.access.subject, known.access.subject);
        };
        if (std::ranges::none_of(causes, is_about_it)) causes.push_back(std::move(clue));
    }
    return causes;
}

std::string Account::summary(const RunResult& result) {
    const bool succeeded = result.status == 0;
    // A signal or a limit is cause enough.
    const std::vector<Refusal> causes =
        likely_causes(succeeded || result.signal != 0 || hit_time_limit_);
    std::string text = summary_of(causes, policy_.places(), options_.caller.is_agent) +
                       refusals_.other_troubles(succeeded);
    if (const std::scoped_lock lock(gateway_mutex_); gateway_)
        has_dialled_ = gateway_->has_dialled();
    const Ending ending{command_line(), causes, backend_, succeeded, has_dialled_};
    try {
        for (const std::string& line : advice_for(policy_, ending))
            text += "cordon: note: " + line + "\n";
    } catch (const Error&) { // NOLINT(*-empty-catch): advice is not worth the command's status.
    }
    text += steps_.conclude();
    return result.note.empty() ? text : text + "cordon: " + result.note + "\n";
}

/// "Not found" may only mean that the policy does not let the program be read.
void Account::explain_missing_program() {
    const std::string& program = options_.argv.at(0);
    Paths candidates{policy_.host().absolute(program)};
    if (!program.contains('/')) {
        candidates = os::split_path_list(policy_.host().variable("PATH"));
        for (std::string& folder : candidates)
            folder = policy_.host().absolute(join_path(folder, program));
    }
    const auto found = std::ranges::find_if(candidates, os::is_program);
    if (found != candidates.end()) record_refusal(policy_.access_to(Action::read, *found));
}

void Account::record_refusal(const Access& access) {
    Decision decision = policy_.evaluator().decide(access);
    // Where there is a copy, the cause is a rule that holds inside it.
    if (decision.rule != nullptr && decision.rule->is_for_private_folder) {
        std::call_once(finding_copies_, [&] { with_copies_ = policy_.with_private_copies(); });
        if (const Decision inside = with_copies_->evaluator().decide(access); inside.is_closed())
            decision = inside;
    }
    if (!decision.allowed()) refused(access, decision);
}

void Account::record_own_refusal(const Access& access, const std::string& because, bool yields) {
    refused(access, refusals_.decision_for(because, yields));
}

void Account::refused(const Access& access, const Decision& decision) {
    const auto record = refusals_.add(access, decision);
    if (!record) return;
    audit_.refusal(*record);
    if (refusals_.is_notable({access, decision}, access.action == Action::read))
        tell_watchers(policy_.project(), *record, audit_.redact(command_line()));
}

void Account::prepare_temp() try {
    // A backend that failed to start may have taken the folder with it.
    temp_.reset();
    temp_.emplace(policy_.project());
    given_files_.write();
} catch (const Error& error) {
    temp_failure_ = error;
    throw;
}

Gateway& Account::gateway() {
    const std::scoped_lock lock(gateway_mutex_);
    if (!gateway_) {
        gateway_ = std::make_unique<Gateway>(policy_.evaluator(),
                                             Upstream(policy_.settings(), policy_.host()),
                                             static_cast<GatewayListener&>(*this), secrets_.get());
    }
    return *gateway_;
}

std::function<bool()> Account::question_about(const Access& access) {
    return [questions = questions_, access] { return questions->approves(access); };
}

void Account::failed(const std::string& target, const std::string& why) {
    refusals_.add_failure(target, why);
    if (options_.on_failure) options_.on_failure(target, why);
}

std::string Account::command_line() const {
    return options_.caller.line.empty() ? undo::line_of(options_.argv) : options_.caller.line;
}

void Account::name_steps(const std::string& name) {
    const std::scoped_lock lock(step_name_mutex_);
    step_name_ = name;
}

int Account::begin_step() {
    const std::scoped_lock lock(step_name_mutex_);
    const bool is_named = !step_name_.empty();
    return steps_.begin(audit_.redact(is_named ? step_name_ : command_line()), is_named);
}

const Evaluator* Account::newer_rules() {
    return &policy_ == &outermost_ ? newer_policy_.rules() : nullptr;
}

void Account::serve_inner_cordon(cordon_socket socket) {
    options_.serve_inner_cordon ? options_.serve_inner_cordon(socket) : os::close_socket(socket);
}

} // namespace cordon
