#include "run/run.hpp"

#include "cordon/quantity.hpp"
#include "os/process.hpp"
#include "run/advice.hpp"
#include "run/environment.hpp"
#include "secrets/mirrors/mirrors.hpp"

namespace cordon {

Run::Run(const EffectivePolicy& policy, RunOptions options, AuditLog& audit, BackendSearch backends)
    : policy_(policy), options_(std::move(options)), audit_(audit),
      refusals_(policy.places(),
                options_.report.empty() ? "" : policy.host().absolute(options_.report)),
      manifests_(std::move(backends)), questions_(std::make_shared<Questions>(policy, audit)),
      given_files_(policy.places().temp_dir) {}

Run::~Run() {
    questions_->close();
    // The gateway may still call into the plugin's process, and that into the gateway.
    if (backend_) backend_->release_process();
    gateway_.reset();
    audit_.redact = std::identity();
}

RunResult Run::execute() {
    CommandSpec command{options_.argv, command_environment(policy_), false,
                        options_.wants_all_refusals};
    os::make_private_folder(policy_.host().runtime_dir);
    os::make_private_folder(policy_.places().cache_dir);
    Mirrors::pass_on(policy_, options_.argv, command.environment, given_files_)
        .update_cache(policy_.places().cache_dir);
    if (!policy_.bound().secrets.empty()) {
        secrets_ = std::make_unique<Secrets>(policy_, given_files_);
        audit_.redact = [this](std::string text) { return secrets_->redact(std::move(text)); };
        secrets_->apply_to(command.environment);
    }
    command.needs_shared_temp = !given_files_.empty();
    request_ = std::make_unique<BackendRequest>(policy_, command);

    if (manifests_.valid()) manifests_.wait(); // Its thread would take signals.
    cordon_outcome outcome{};
    {
        os::SignalRelay signals;
        launch(*request_, signals.inherited_mask());
        questions_->open(*backend_);
        os::raise_descriptor_limit();
        if (!options_.keeps_streams) os::release_streams();
        outcome = supervise(signals);
        questions_->close();
        backend_->release_process();
    }
    has_dialled_ = gateway_ && gateway_->has_dialled();
    // What the command sent may take a while to deliver, and Ctrl-C works again meanwhile.
    gateway_.reset();
    if (secrets_) secrets_->tls().stop();
    return result_of(outcome);
}

/// Takes the first backend that can run here and can hold the policy.
void Run::launch(const BackendRequest& request, std::uint64_t blocked_signals) {
    const std::vector<Manifest> candidates = candidate_backends(
        policy_, options_.backend, manifests_.valid() ? manifests_.get() : std::vector<Manifest>());
    std::string obstacles;
    for (const Manifest& manifest : candidates) {
        os::report_crashes("cordon: crashed while using the backend " + ticked(manifest.name) +
                               "\n  help: please report this; if the fault is its own, `--backend` "
                               "names another\n",
                           exit_status::refused);
        try {
            backend_ =
                std::make_unique<Backend>(manifest, policy_, static_cast<RunServices*>(this));
            backend_->probe(false);
            backend_->compile(request);
            backend_->require_enforceable();
            audit_.starting(policy_, manifest.name, options_.argv);
            return backend_->launch(blocked_signals);
        } catch (const Error& reported) {
            backend_.reset();
            // A plugin is told only that there is no temporary folder, not why.
            const Error error = std::exchange(temp_failure_, std::nullopt).value_or(reported);
            if (candidates.size() == 1)
                throw Error("backend " + printable(manifest.name) + ": " + error.what(),
                            error.help());
            obstacles += "\n  " + printable(manifest.name) + ": " + error.what() +
                         (error.help().empty() ? "" : "\n    help: " + error.help());
        }
    }
    throw Error("no backend can run this command confined:" + obstacles);
}

cordon_outcome Run::supervise(os::SignalRelay& signals) {
    const Limit* time = policy_.bound().limit(Resource::time);
    signals.start([this](int signal) { backend_->signal(signal); },
                  time != nullptr ? std::optional(std::chrono::milliseconds(time->value))
                                  : std::nullopt,
                  [this](int signal) {
                      hit_time_limit_ = true;
                      backend_->signal(signal);
                  });
    cordon_outcome outcome = backend_->wait();
    for (; outcome.kind == CORDON_STOPPED; outcome = backend_->wait()) {
        if (!hit_time_limit_) signals.mirror_stop(outcome.code);
    }
    signals.stop();
    return outcome;
}

RunResult Run::result_of(const cordon_outcome& outcome) {
    const bool was_killed = outcome.kind != CORDON_EXITED;
    RunResult result{was_killed ? 128 + outcome.code : outcome.code,
                     outcome.kind == CORDON_SIGNALLED ? outcome.code : 0, backend_->note(),
                     backend_->name()};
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

std::string Run::summary(const RunResult& result) {
    const bool succeeded = result.status == 0;
    std::string text = refusals_.summary(succeeded);
    const Ending ending{join(options_.argv, " "), refusals_.notable(true), succeeded, has_dialled_};
    try {
        for (const std::string& line : advice_for(policy_, ending))
            text += "cordon: note: " + line + "\n";
    } catch (const Error&) { // NOLINT(*-empty-catch): advice is not worth the command's status.
    }
    return result.note.empty() ? text : text + "cordon: " + result.note + "\n";
}

/// "Not found" may only mean that the policy does not let the program be read.
void Run::explain_missing_program() {
    const std::string& program = options_.argv.at(0);
    Paths candidates{policy_.host().absolute(program)};
    if (program.find('/') == std::string::npos) {
        candidates = os::split_path_list(policy_.host().variable("PATH"));
        for (std::string& folder : candidates)
            folder = policy_.host().absolute(join_path(folder, program));
    }
    const auto found = std::ranges::find_if(candidates, os::is_program);
    if (found != candidates.end()) record_refusal(policy_.access_to(Action::read, *found));
}

void Run::record_refusal(const Access& access) {
    const Decision decision = policy_.evaluator().decide(access);
    if (!decision.allowed()) refused(access, decision);
}

void Run::record_own_refusal(const Access& access, const std::string& because, bool yields) {
    refused(access, refusals_.decision_for(because, yields));
}

void Run::refused(const Access& access, const Decision& decision) {
    if (const auto record = refusals_.add(access, decision)) audit_.refusal(*record);
}

void Run::prepare_temp() try {
    // A backend that failed to start may have taken the folder with it.
    temp_.reset();
    temp_.emplace(policy_.project());
    given_files_.write();
} catch (const Error& error) {
    temp_failure_ = error;
    throw;
}

Gateway& Run::gateway() {
    const std::scoped_lock lock(gateway_mutex_);
    if (!gateway_) {
        gateway_ = std::make_unique<Gateway>(policy_.evaluator(),
                                             Upstream(policy_.settings(), policy_.host()),
                                             static_cast<GatewayListener&>(*this), secrets_.get());
    }
    return *gateway_;
}

std::function<bool()> Run::question_about(const Access& access) {
    return [questions = questions_, access] { return questions->approves(access); };
}

} // namespace cordon
