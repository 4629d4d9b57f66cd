#include "run/run.hpp"

#include "os/process.hpp"
#include "run/backend_choice.hpp"
#include "run/environment.hpp"

namespace cordon {

Run::Run(const EffectivePolicy& policy, RunOptions options, AuditLog& audit, BackendSearch backends)
    : policy_(policy), options_(std::move(options)), audit_(audit), manifests_(std::move(backends)),
      account_(policy, policy, account_options(), audit) {}

Account::Options Run::account_options() {
    Account::Options options{options_.argv, open_report(policy_.host(), options_.report)};
    options.caller = options_.caller;
    if (!options_.make_inner_runs) return options;
    options.serve_inner_cordon = [this](cordon_socket socket) {
        if (!inner_runs_) inner_runs_ = options_.make_inner_runs(backend_->manifest());
        inner_runs_->serve(socket);
    };
    return options;
}

RunResult Run::execute() {
    CommandSpec command = account_.prepare(command_environment(policy_));
    command.wants_all_refusals = options_.wants_all_refusals;
    request_ = std::make_unique<BackendRequest>(policy_, command);

    if (manifests_.valid()) manifests_.wait(); // Its thread would take signals.
    cordon_outcome outcome{};
    std::string note;
    {
        os::SignalRelay signals;
        launch(signals.inherited_mask());
        account_.questions().open(*command_);
        os::raise_descriptor_limit();
        if (!options_.keeps_streams) os::release_streams();
        outcome = supervise(signals);
        note = command_->note();
        release_command();
    }
    // What the command sent may take a while to deliver, and Ctrl-C works again meanwhile.
    account_.close();
    return account_.result_of(outcome, std::move(note));
}

void Run::launch(std::uint64_t blocked_signals) {
    const std::vector<Manifest> candidates = candidate_backends(
        policy_, options_.backend, manifests_.valid() ? manifests_.get() : std::vector<Manifest>());
    const auto start = [&](Backend& backend) {
        audit_.starting(policy_, backend.name(), options_.argv);
        command_ = backend.launch(blocked_signals);
    };
    const auto blame_crashes = [](const Manifest& manifest) {
        os::report_crashes("cordon: crashed while using the backend " + ticked(manifest.name) +
                               "\n  help: please report this; if the fault is its own, `--backend` "
                               "names another\n",
                           exit_status::refused);
    };
    backend_ = choose_backend(candidates, policy_, *request_, account_, start, blame_crashes);
}

cordon_outcome Run::supervise(os::SignalRelay& signals) {
    const Limit* time = policy_.bound().limit(Resource::time);
    signals.start([this](int signal) { command_->signal(signal); },
                  time != nullptr ? std::optional(std::chrono::milliseconds(time->value))
                                  : std::nullopt,
                  [this](int signal) {
                      account_.record_time_limit();
                      command_->signal(signal);
                  });
    cordon_outcome outcome = command_->wait();
    for (; outcome.kind == CORDON_STOPPED; outcome = command_->wait()) {
        if (!account_.hit_time_limit()) signals.mirror_stop(outcome.code);
    }
    signals.stop();
    return outcome;
}

void Run::release_command() {
    account_.questions().close();
    // The gateway may still call into the plugin's process, and that into the gateway.
    if (backend_) backend_->stop_watching();
    command_.reset();
    inner_runs_.reset();
}

} // namespace cordon
