#include "undo/wording.hpp"

namespace cordon::undo {
namespace {

/// Git's index names each file that it has, in full, before a zero byte.
std::size_t count_unknown_to_git(const std::vector<std::string>& paths, const Places& places) {
    const std::string index =
        places.git.git_dirs.empty() ? "" : os::read_or_empty(places.git.git_dirs[0] / "index");
    const AbsolutePath top = places.git.work_tree.value_or(places.workspace);
    constexpr std::size_t most_looked_up = 300;
    const std::size_t stride = paths.size() / most_looked_up + 1;
    std::size_t unknown = 0;
    for (std::size_t i = 0; i < paths.size(); i += stride) {
        const bool is_known = is_within(paths[i], top) &&
                              index.contains(std::string(relative_to(paths[i], top)) + '\0');
        unknown += is_known ? 0 : stride;
    }
    return unknown;
}

/// What the step removed that nothing else has. Empty unless that is worth a line.
std::string loss_in(const std::vector<Change>& changes, const Places& places) {
    constexpr std::size_t many = 10;
    std::vector<std::string> files;
    const PathLists paths = PathLists::of(changes);
    for (const Change& change : changes) {
        if (!change.to.empty() || !std::ranges::binary_search(paths.removed, change.from)) continue;
        const std::string_view folder = generated_folder_of(change.from, places);
        const bool is_history =
            change.from.ends_with("/.git/HEAD") || change.from.ends_with("/.git/objects");
        if (is_history && folder.ends_with("/.git")) return "a repository's history";
        if (folder.empty() && change.object->before.is(S_IFREG)) files.push_back(change.from);
    }
    if (files.size() < many || count_unknown_to_git(files, places) < many) return {};
    return fmt::format("{} files, many of which git does not have", files.size());
}

std::string line_about_unkept(const std::vector<Change>& changes, const Step& step,
                              const Places& places) {
    std::vector<std::string> paths;
    for (const Change& change : changes) {
        if (change.object->kept == Kept::lost && change.is_visible() && !change.from.empty())
            paths.push_back(change.from);
    }
    if (paths.empty()) return {};
    return fmt::format("cordon: could not keep {}{} for undo; `cordon changes {}` lists all\n",
                       ticked(short_path(paths[0], places)),
                       paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "",
                       step.id);
}

} // namespace

void CommandSteps::prepare() try {
    const AbsolutePath records = project_.places.undo_dir.parent();
    if (project_.settings.undo.is_enabled) return os::make_private_folder(records);
    if (os::kind_of(records) == os::Kind::missing) return;
    Record(project_).drop_expired();
} catch (const Error&) { // NOLINT(*-empty-catch): it is said if the command changes anything.
}

int CommandSteps::begin(const std::string& command_line, bool stands_alone) {
    const std::scoped_lock lock(mutex_);
    try {
        const Step step = Record(project_).add(
            (has_begun_any_ && !stands_alone ? "(continued) " : "") + command_line,
            Step::Kind::command);
        has_begun_any_ = true;
        // A server that runs for hours makes many, and the record must not grow meanwhile.
        if ((has_concluded_ || stands_alone) && !unconcluded_.empty()) {
            const std::string said = conclude_locked();
            if (stands_alone) unsaid_ += said;
        }
        unconcluded_.push_back(step.id);
        return posix::checked(::open(step.folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                              "open the step");
    } catch (const Error& error) {
        failure_ = error.what();
        return -1;
    }
}

std::string CommandSteps::conclude() noexcept {
    const std::scoped_lock lock(mutex_);
    has_concluded_ = has_begun_any_ = true;
    return std::exchange(unsaid_, {}) + conclude_locked();
}

std::string CommandSteps::conclude_locked() noexcept try {
    std::string said =
        failure_.empty()
            ? ""
            : "cordon: what this changed cannot be undone: " + std::exchange(failure_, {}) + "\n";
    const Record record(project_);
    for (const StepId id : std::exchange(unconcluded_, {})) {
        const Step step{id, project_.places.undo_dir / std::to_string(id)};
        const auto totals = read_totals(step.journal());
        if (!totals && step.is_running()) {
            unconcluded_.push_back(id);
            continue;
        }
        if (!totals)
            said += fmt::format(
                "cordon: step {} was cut short, so `cordon undo` may not know all of it\n", id);
        if (totals && (totals->removed > 0 || totals->lost > 0)) {
            const std::vector<Change> changes = net_changes({step});
            if (const std::string loss = loss_in(changes, project_.places); !loss.empty()) {
                Record::mark_as_loss(step);
                said += "cordon: this removed " + loss + "; `cordon undo` can bring that back\n";
            }
            said += line_about_unkept(changes, step, project_.places);
        }
        try {
            said += record.count(totals ? totals->bytes : 0);
        } catch (const Error& error) {
            said +=
                "cordon: the undo record cannot be kept to its size: " + std::string(error.what()) +
                "\n";
        }
    }
    return said;
} catch (const std::exception&) {
    return {}; // Tidying is not worth the command's status.
}

} // namespace cordon::undo
