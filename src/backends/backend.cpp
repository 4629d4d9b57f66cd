#include "backends/backend.hpp"

namespace cordon {
namespace {

/// Collects what a plugin says during one call.
class Reply {
public:
    explicit Reply(std::vector<RuleVerdict>* verdicts = nullptr) : verdicts_(verdicts) {}
    Reply(const Reply&) = delete;
    Reply& operator=(const Reply&) = delete;

    [[nodiscard]] const cordon_reply* raw() const { return &table_; }
    [[nodiscard]] Error error() const {
        return Error(cause_.empty() ? "it failed without saying why" : cause_, fix_);
    }

    std::string text;

private:
    static Reply& self(void* context) { return *static_cast<Reply*>(context); }
    static std::string_view given(const char* text) { return text != nullptr ? text : ""; }

    static void fail(void* context, const char* cause, const char* fix) noexcept {
        self(context).cause_ = printable(given(cause));
        self(context).fix_ = printable(given(fix));
    }

    static void write(void* context, const char* text) noexcept {
        self(context).text += given(text);
    }

    static void verdict(void* context, std::size_t rule, int level, const char* note) noexcept {
        auto* verdicts = self(context).verdicts_;
        if (verdicts == nullptr || rule >= verdicts->size() || level < CORDON_NONE ||
            level > CORDON_EXACT)
            return;
        (*verdicts)[rule].level = level;
        (*verdicts)[rule].note = printable(given(note));
    }

    std::vector<RuleVerdict>* verdicts_;
    std::string cause_;
    std::string fix_;
    cordon_reply table_{sizeof table_, this, fail, write, verdict};
};

std::unique_ptr<BackendProcess> started(const cordon_backend& table, cordon_process* process,
                                        const Reply& reply) {
    if (process == nullptr) throw reply.error();
    return std::make_unique<BackendProcess>(table, process);
}

} // namespace

std::string RuleVerdict::word() const {
    return std::array{"none", "partial", "stricter", "exact"}.at(static_cast<std::size_t>(level));
}

Backend::Backend(Manifest manifest, const EffectivePolicy& policy, RunServices* run)
    : manifest_(std::move(manifest)), table_(load_backend(manifest_)),
      services_(policy, manifest_.name, run), plan_(nullptr, table_.release_plan) {}

std::string Backend::probe(bool thorough) {
    Reply reply;
    if (table_.probe(&services_.raw(), thorough ? 1 : 0, reply.raw()) == 0) throw reply.error();
    return printable(reply.text);
}

const std::vector<RuleVerdict>& Backend::compile(const BackendRequest& request) {
    verdicts_.clear();
    for (const Origin* origin : request.origins())
        verdicts_.push_back({origin, CORDON_NONE, "the backend does not know this kind of rule"});
    Reply reply(&verdicts_);
    plan_.reset(table_.compile(&request.raw(), &services_.raw(), reply.raw()));
    if (!plan_) throw reply.error();
    const auto* copies = extension<cordon_copies_1>();
    for (const std::size_t rule : request.private_rules()) {
        if ((copies == nullptr || copies->keeps_copies == 0) &&
            verdicts_[rule].level == CORDON_EXACT)
            verdicts_[rule] = {verdicts_[rule].origin, CORDON_STRICTER,
                               "it keeps no copy, so the folder can only be read"};
    }
    for (RuleVerdict& verdict : verdicts_) {
        const bool is_tolerated = std::ranges::contains(verdict.origin->tolerated_on, name());
        verdict.is_acceptable = verdict.level >= (is_tolerated ? CORDON_PARTIAL : CORDON_STRICTER);
    }
    return verdicts_;
}

std::string Backend::describe() const {
    Reply reply;
    table_.describe(plan_.get(), reply.raw());
    return reply.text;
}

void Backend::require_enforceable() const {
    constexpr std::size_t most_shown = 12;
    std::string lines;
    std::size_t count = 0;
    bool is_tolerable = true;
    for (const RuleVerdict& verdict : verdicts_) {
        if (verdict.is_acceptable) continue;
        is_tolerable = is_tolerable && verdict.level == CORDON_PARTIAL &&
                       verdict.origin->layer != Layer::organisation;
        if (++count > most_shown) continue;
        const std::string& statement = verdict.origin->statement;
        lines += fmt::format("\n    {}: {}{}\n      {}: {}", printable(verdict.origin->place()),
                             printable(statement.substr(0, 70)),
                             statement.size() > 70 ? " ..." : "", verdict.word(), verdict.note);
    }
    if (count == 0) return;
    if (count > most_shown) lines += fmt::format("\n    and {} more", count - most_shown);
    throw Error("it cannot hold these rules:" + lines,
                std::string("use another backend, or change those rules") +
                    (is_tolerable
                         ? ", or accept what is missing with `tolerate partial on " + name() + "`"
                         : ""));
}

std::unique_ptr<BackendProcess> Backend::launch(std::uint64_t blocked_signals) {
    Reply reply;
    return started(table_, table_.launch(plan_.get(), blocked_signals, reply.raw()), reply);
}

std::unique_ptr<BackendProcess> Backend::open(const BackendProcess* beneath) {
    Reply reply;
    cordon_process* sandbox = extension<cordon_sessions_1>()->open(
        plan_.get(), beneath != nullptr ? beneath->raw() : nullptr, reply.raw());
    return started(table_, sandbox, reply);
}

bool Backend::update(const BackendProcess& sandbox) const {
    return extension<cordon_sessions_1>()->update(sandbox.raw(), plan_.get()) != 0;
}

cordon_outcome BackendProcess::wait() {
    Reply reply;
    const cordon_outcome outcome = table_.wait(raw(), reply.raw());
    if (outcome.kind < CORDON_EXITED || outcome.kind >= CORDON_FAILED) throw reply.error();
    note_ = printable(reply.text);
    return outcome;
}

std::unique_ptr<BackendProcess> BackendProcess::start(const cordon_command_1& command,
                                                      const HostServices& services) const {
    Reply reply;
    return started(table_, sessions().start(raw(), &command, &services.raw(), reply.raw()), reply);
}

std::map<std::int64_t, std::string> BackendProcess::list() const {
    using Lines = std::map<std::int64_t, std::string>;
    Lines lines;
    const auto add = [](void* found, std::int64_t id, const char* line) {
        static_cast<Lines*>(found)->emplace(id, line);
    };
    sessions().list(raw(), add, &lines);
    return lines;
}

std::vector<Manifest> candidate_backends(const EffectivePolicy& policy, const std::string& named,
                                         std::vector<Manifest> manifests) {
    if (manifests.empty()) manifests = find_backends(policy.project());
    if (manifests.empty())
        throw Error("there is no backend in " + ticked(installed_plugin_folder()),
                    "reinstall Cordon");
    const auto& requirements = policy.bound().backend_requirements;
    const std::string& wanted = named.empty() ? policy.settings().backend : named;
    if (!wanted.empty() && !std::ranges::contains(manifests, wanted, &Manifest::name)) {
        std::vector<std::string> names;
        std::ranges::transform(manifests, std::back_inserter(names), &Manifest::name);
        throw Error("there is no backend " + ticked(wanted), suggest(wanted, names));
    }
    std::erase_if(manifests, [&](const Manifest& manifest) {
        if (!wanted.empty()) return manifest.name != wanted;
        return !manifest.runs_here() ||
               (manifest.priority <= 0 && manifest.problem.empty() && requirements.empty());
    });
    for (const BackendRequirement& requirement : requirements) {
        std::erase_if(manifests, [&](const Manifest& manifest) {
            return !std::ranges::contains(requirement.names, manifest.name);
        });
        if (!manifests.empty()) continue;
        throw Error(printable(requirement.origin.place()) + " requires the backend " +
                        printable(join(requirement.names, " or ")),
                    wanted.empty() ? "see `cordon status`" : ticked(wanted) + " was asked for");
    }
    return manifests;
}

} // namespace cordon
