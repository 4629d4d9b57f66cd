#include "os/process.hpp"
#include "platform/linux/undo/content.hpp"
#include "policy/helpers.hpp"
#include "support/json.hpp"
#include "undo/no_links.hpp"
#include "undo/wording.hpp"

#include <ctime>

namespace cordon::undo {
namespace {

std::string time_text(const char* pattern, const std::tm* time) {
    std::array<char, 32> text{};
    if (time != nullptr) std::strftime(text.data(), text.size(), pattern, time);
    return text.data();
}

std::vector<std::string> unkept_in(const std::vector<Change>& changes) {
    std::vector<std::string> paths;
    for (const Change& change : changes) {
        const Object& object = *change.object;
        const bool was_cut =
            object.kept == Kept::in_place && object.after && object.after.size < object.before.size;
        if ((object.kept == Kept::lost || was_cut) && change.is_visible() && !change.from.empty())
            paths.push_back(change.from);
    }
    return paths;
}

Json json_of(const Step& step, const std::vector<Change>& changes, const Places& places) {
    const auto shortened = [&](std::vector<std::string> paths) {
        for (std::string& path : paths) path = short_path(path, places);
        return paths;
    };
    const PathLists paths = PathLists::of(changes);
    return {{"id", step.id},
            {"time", time_text("%Y-%m-%dT%H:%M:%SZ", std::gmtime(&step.time))},
            {"command", step.command},
            {"added", shortened(paths.added)},
            {"changed", shortened(paths.changed)},
            {"removed", shortened(paths.removed)},
            {"not_kept", shortened(unkept_in(changes))},
            {"running", step.is_running()}};
}

std::string heading_of(const Step& step, const PathLists& paths) {
    return fmt::format("{:<5}{}  {}  ({}{})\n", step.id,
                       time_text("%b %d %H:%M", std::localtime(&step.time)), title_of(step),
                       paths.counts(),
                       step.is_running()  ? "; still going on"
                       : step.is_sealed() ? ""
                                          : "; cut short");
}

/// Shows what changed in text files, through the system's `diff`.
class Differ {
public:
    explicit Differ(const EffectivePolicy& policy)
        : places_(policy.places()),
          scratch_(policy.host().runtime_dir / ("run-" + os::random_text(10))) {
        const auto program = find_program(policy, "diff");
        if (!program) throw Error("`diff` is not on PATH", "install diffutils");
        program_ = *program;
    }

    std::string run(const std::vector<Change>& changes) const {
        // A file that was replaced by another is one change to a reader.
        std::map<std::string, std::pair<const Change*, const Change*>> by_path;
        for (const Change& change : changes) {
            if (!change.is_visible() || !generated_folder_of(change.path(), places_).empty())
                continue;
            if (change.is_moved && !change.object->is_written) continue;
            auto& [before, after] = by_path[change.path()];
            if (!change.from.empty()) before = &change;
            if (!change.to.empty()) after = &change;
        }
        std::string text;
        for (const auto& [path, sides] : by_path)
            text += diff_of(printable(short_path(path, places_)), sides.first, sides.second);
        return text;
    }

private:
    std::string diff_of(const std::string& name, const Change* before, const Change* after) const {
        constexpr std::uint64_t largest = 1 << 20;
        const Fd current =
            after != nullptr ? open_without_links(after->to, O_PATH | O_NOFOLLOW) : Fd();
        const FileState was = before != nullptr ? before->object->before : FileState{};
        const FileState now = FileState::at(current.get(), "");
        std::string text;
        if (was && now && was.mode != now.mode)
            text += fmt::format("{}: mode {:o} became {:o}\n", name, was.mode & 07777,
                                now.mode & 07777);
        if (now.is(S_IFLNK))
            text += name + ": a link to " +
                    printable(posix::read_link("", current.get()).value_or("")) + "\n";
        if ((!was.is(S_IFREG) && !now.is(S_IFREG)) ||
            (before == after && !before->object->is_written))
            return text;
        if (was.size > largest || now.size > largest) return text + name + ": too large to show\n";
        if (after != nullptr && after->object->after && !now.looks_like(after->object->after))
            text += name + ": changed again since this step, and shown as it is now\n";

        const std::string old_path = join_path(scratch_.path, "before");
        const std::string new_path = join_path(scratch_.path, "after");
        const auto fresh = [](const std::string& path) {
            return Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
        };
        const Fd old_file = fresh(old_path);
        if (was.is(S_IFREG) && was.size > 0 &&
            !restore_content(before->object->kept_at, before->object->kept, was.size, old_file))
            return text + name + ": its earlier content was not kept\n";
        posix::write_all(fresh(new_path).get(),
                         now.is(S_IFREG) ? posix::read_file(path_through(current)) : "");
        const os::Captured result = os::capture(
            {program_, "-u", "--label", was.is(S_IFREG) ? "a/" + name : "/dev/null", "--label",
             now.is(S_IFREG) ? "b/" + name : "/dev/null", old_path, new_path},
            {{"LC_ALL", "C"}}, "/");
        for (const std::string_view line : split(result.output, "\n"))
            text += printable_keeping_tabs(line) + "\n";
        return text;
    }

    static std::string printable_keeping_tabs(std::string_view line) {
        if (line.ends_with('\r')) line.remove_suffix(1);
        std::string text;
        for (std::size_t tab = 0; (tab = line.find('\t')) != std::string_view::npos;
             line.remove_prefix(tab + 1))
            text += printable(line.substr(0, tab)) + '\t';
        return text + printable(line);
    }

    const Places& places_;
    os::ScratchFolder scratch_;
    std::string program_;
};

std::string details_of(const Step& step, const Project& project, const LoadPolicy& load_policy,
                       bool wants_diff) {
    const std::vector<Change> changes = net_changes({step});
    const PathLists paths = PathLists::of(changes);
    std::string text = heading_of(step, paths) + paths.lines(project.places);
    for (const std::string& path : unkept_in(changes))
        text += "  not kept " + printable(short_path(path, project.places)) + "\n";
    if (!wants_diff) return text;
    os::make_private_folder(project.host.runtime_dir);
    return text + Differ(load_policy()).run(changes);
}

} // namespace

std::string review(const Project& project, const LoadPolicy& load_policy,
                   const ReviewOptions& options) {
    constexpr std::size_t most_listed = 30;
    const Record record(project);
    record.drop_expired();
    if (options.step && !options.wants_json)
        return details_of(record.step(*options.step), project, load_policy, options.wants_diff);
    Json steps = Json::array();
    std::vector<std::string> headings;
    const std::vector<StepId> ids =
        options.step ? std::vector{*options.step} : record.ids_newest_first();
    for (const StepId id : ids) {
        const Step step = record.step(id);
        const std::vector<Change> changes = net_changes({step});
        const PathLists paths = PathLists::of(changes);
        if (paths.empty() && !options.step) continue;
        if (options.wants_json) {
            steps.push_back(json_of(step, changes, project.places));
            continue;
        }
        if (options.wants_diff) return details_of(step, project, load_policy, true);
        if (headings.size() == most_listed)
            return join(headings, "") + "... and older ones, which `--json` lists\n";
        headings.push_back(heading_of(step, paths));
    }
    if (options.wants_json) return json_text({{"steps", steps}}, 2) + "\n";
    if (!headings.empty()) return join(headings, "");
    return project.settings.undo.is_enabled ? "no command has changed anything here\n"
                                            : "recording is turned off in config.toml\n";
}

} // namespace cordon::undo
