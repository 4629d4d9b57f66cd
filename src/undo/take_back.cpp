#include "undo/no_links.hpp"
#include "undo/restorer.hpp"
#include "undo/wording.hpp"

#include <span>

namespace cordon::undo {
namespace {

bool has_effect(const std::vector<Change>& changes) {
    return std::ranges::any_of(changes, &Change::is_visible);
}

/// While this is held, every broker of the user's waits before it changes a file. Otherwise a
/// command could move a folder that the undo is writing in: see the warden's claims.hpp.
Fd hold_commands_still(const Host& host) {
    os::make_private_folder(host.runtime_dir);
    Fd file(::open((host.runtime_dir / "lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0200));
    struct flock all{};
    all.l_type = F_WRLCK;
    posix::checked(::fcntl(file.get(), F_OFD_SETLKW, &all), "keep running commands still");
    return file;
}

class Undo {
public:
    Undo(const Project& project, const LoadPolicy& load_policy, const UndoOptions& options)
        : project_(project), load_policy_(load_policy), options_(options), record_(project) {
        record_.drop_expired();
        lock_ = record_.lock_steps();
        still_ = hold_commands_still(project.host);
    }

    std::string run() {
        const std::string first = options_.is_dry_run ? "" : roll_back_unfinished();
        const std::vector<Step> steps = chosen_steps();
        const std::optional<EffectivePolicy> policy = policy_for(steps);
        const Plan plan = plan_undo(steps, options_.only, policy ? &*policy : nullptr);
        require_no_obstacle(plan, steps);
        const std::string what = steps.size() == 1
                                     ? fmt::format("step {}", steps[0].id)
                                     : fmt::format("steps {} to {}", steps[0].id, steps.back().id);
        if (!has_effect(plan.changes))
            throw NotUndone("there is nothing to take back in " + what +
                            (options_.only.empty() ? "" : " at those paths"));
        const PathLists paths = PathLists::of(plan.changes);
        if (options_.is_dry_run)
            return "would take back what " + what + " did:\n" + paths.lines(project_.places);

        const Step own = record_.add("cordon undo of " + what, Step::Kind::undo);
        try {
            carry_out(plan, own);
        } catch (const Error& error) {
            roll_back_unfinished();
            throw NotUndone(error.what() + std::string("; all is as it was before this undo"));
        }
        return first + fmt::format("took back {} ({}), which had {}\n{}`cordon undo {}` takes this "
                                   "back in its turn\n",
                                   what, title_of(steps[0]) + (steps.size() > 1 ? ", ..." : ""),
                                   paths.counts(), skipped(plan) + unkept(own), own.id);
    }

private:
    /// Taking back the whole of the newest steps leads to a state that has been there, so it needs
    /// none.
    [[nodiscard]] std::optional<EffectivePolicy> policy_for(const std::vector<Step>& steps) const {
        if (options_.only.empty() && steps.back().id == record_.ids().back()) return std::nullopt;
        return load_policy_();
    }

    void carry_out(const Plan& plan, const Step& own) const {
        // All that it replaces must be kept, whatever the limit, or it could not be taken back.
        Recorder recorder(Fd(::open(own.folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
                          UINT64_MAX / 2);
        restore(plan, recorder);
        recorder.seal();
        static_cast<void>(record_.count(read_totals(own.journal()).value_or(Totals{}).bytes));
    }

    /// An undo that was killed, or that failed, is not sealed.
    static bool is_unfinished(const Step& step) {
        return step.kind != Step::Kind::command && !step.is_sealed();
    }

    std::string roll_back_unfinished() {
        std::vector<Step> unfinished;
        for (const StepId id : record_.ids_newest_first()) {
            const Step step = record_.step(id);
            if (step.kind != Step::Kind::command && step.is_sealed()) break;
            if (is_unfinished(step)) unfinished.insert(unfinished.begin(), step);
        }
        if (unfinished.empty()) return {};
        const Plan plan = plan_undo(unfinished, {}, nullptr);
        carry_out(plan,
                  record_.add(fmt::format("rollback of the unfinished step {}", unfinished[0].id),
                              Step::Kind::rollback));
        return "rolled back an undo that had not finished\n";
    }

    [[nodiscard]] std::vector<Step> chosen_steps() const {
        std::vector<Step> steps;
        const std::vector<StepId> ids = record_.ids();
        try {
            if (options_.step || options_.back_to)
                steps.push_back(record_.step(options_.step.value_or(options_.back_to.value_or(0))));
        } catch (const Error& error) {
            throw NotUndone(error.what(), error.help());
        }
        for (const StepId id : options_.back_to ? ids : std::vector<StepId>{}) {
            if (id > *options_.back_to) steps.push_back(record_.step(id));
        }
        for (auto id = ids.rbegin(); steps.empty() && id != ids.rend(); ++id) {
            const Step step = record_.step(*id);
            if (step.kind != Step::Kind::rollback && !is_unfinished(step) &&
                touches_chosen_paths(step))
                steps.push_back(step);
        }
        if (steps.empty()) throw no_steps();
        for (const Step& step : steps) {
            if (step.is_running())
                throw NotUndone(
                    fmt::format("step {} ({}) is still going on", step.id, title_of(step)),
                    "wait for it, or name an earlier step from `cordon changes`");
        }
        return steps;
    }

    [[nodiscard]] bool touches_chosen_paths(const Step& step) const {
        return std::ranges::any_of(net_changes({step}), [&](const Change& change) {
            const auto is_chosen = [&](const std::string& path) {
                return !path.empty() && is_within_any(path, options_.only);
            };
            return change.is_visible() &&
                   (options_.only.empty() || is_chosen(change.from) || is_chosen(change.to));
        });
    }

    [[nodiscard]] NotUndone no_steps() const {
        if (!project_.settings.undo.is_enabled)
            return NotUndone(
                "there is nothing to undo: recording is turned off, under `[undo]` in config.toml");
        return NotUndone("there is nothing to undo in " + ticked(project_.places.workspace),
                         "steps belong to the workspace that they ran in; `cordon status` says `no "
                         "undo` of a backend that records none");
    }

    void require_no_obstacle(const Plan& plan, const std::vector<Step>& steps) const {
        constexpr std::size_t most_shown = 10;
        std::vector<Obstacle> obstacles = plan.obstacles;
        std::erase_if(obstacles, [&](const Obstacle& obstacle) {
            return options_.is_forced && obstacle.yields_to_force;
        });
        if (obstacles.empty()) return;
        std::string text = "nothing was undone, because:";
        for (const Obstacle& obstacle :
             std::span(obstacles).first(std::min(obstacles.size(), most_shown)))
            text +=
                "\n  " + ticked(short_path(obstacle.path, project_.places)) + " " + obstacle.why;
        if (obstacles.size() > most_shown)
            text += fmt::format("\n  and {} more", obstacles.size() - most_shown);
        std::string help = "`--only PATH` takes back a part";
        if (steps.back().id != record_.ids().back())
            help += fmt::format("; `--to {}` takes the later steps too", steps[0].id);
        if (std::ranges::all_of(obstacles, &Obstacle::yields_to_force))
            help += "; `--force` goes ahead, and keeps what it replaces as a step";
        throw NotUndone(text, help);
    }

    static std::string unkept(const Step& own) {
        if (read_totals(own.journal()).value_or(Totals{}).lost == 0) return {};
        return fmt::format(
            "the disk is too full to keep all that this replaced: see `cordon changes {}`\n",
            own.id);
    }

    [[nodiscard]] std::string skipped(const Plan& plan) const {
        return plan.obstacles.empty()
                   ? ""
                   : fmt::format("forced past {} in the way, such as {}\n", plan.obstacles.size(),
                                 ticked(short_path(plan.obstacles[0].path, project_.places)));
    }

    const Project& project_;
    const LoadPolicy& load_policy_;
    const UndoOptions& options_;
    Record record_;
    Fd lock_;
    Fd still_;
};

} // namespace

std::string take_back(const Project& project, const LoadPolicy& load_policy,
                      const UndoOptions& options) {
    ::umask(S_IRWXG | S_IRWXO); // Each mode is set outright, and until then is the owner's.
    return Undo(project, load_policy, options).run();
}

} // namespace cordon::undo
