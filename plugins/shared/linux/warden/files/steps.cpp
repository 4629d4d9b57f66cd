#include "linux/warden/files/steps.hpp"

#include "cordon/path.hpp"

namespace cordon::sandbox {
namespace {

using namespace std::chrono_literals;

constexpr auto quiet_before_settling = 5ms;
constexpr auto between_looks_at_open_files = 500ms;
constexpr auto pause_that_ends_a_step = 5s;

/// What is written to `files` from now on belongs to the `next` step.
void carry_over(const std::map<std::string, undo::Recorder::Writing>& files, undo::Recorder* next) {
    for (const auto& [path, how] : files) {
        const Fd folder(::open(std::string(parent_of(path)).c_str(), O_PATH | O_CLOEXEC));
        const std::string name(last_name_of(path));
        if (next != nullptr)
            next->before_writing(
                {folder.get(), name, path, undo::FileState::at(folder.get(), name)}, how);
    }
}

} // namespace

std::shared_ptr<undo::Recorder> Steps::of(message::CommandNumber command, const undo::Spot& about) {
    const auto known = current(command);
    if (known && !(*known && (*known)->is_changed_by_others(about))) return *known;
    const std::scoped_lock one_at_a_time(beginning_);
    if (const auto meanwhile = current(command); meanwhile && meanwhile != known) return *meanwhile;
    std::shared_ptr<undo::Recorder> recorder = begin(command);
    if (known && *known) carry_over((*known)->files_being_written(), recorder.get());
    const std::scoped_lock lock(mutex_);
    by_command_[command] = {recorder};
    return recorder;
}

std::optional<std::shared_ptr<undo::Recorder>> Steps::current(message::CommandNumber command) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_command_.find(command);
    if (found == by_command_.end()) return std::nullopt;
    Step& step = found->second;
    step.last_change = Clock::now();
    step.settles_at = step.last_change + quiet_before_settling;
    return step.recorder;
}

std::shared_ptr<undo::Recorder> Steps::begin(message::CommandNumber command) {
    auto begun = launcher_.ask(message::BeginStep{command});
    if (!begun || !begun->folder) return nullptr;
    return {new undo::Recorder(begun->folder.take(), begun->most_bytes, begun->hosts_root.take()),
            [](undo::Recorder* recorder) {
                recorder->seal();
                delete recorder;
            }};
}

void Steps::end(message::CommandNumber command, const std::function<bool()>& has_left_processes) {
    {
        const std::scoped_lock lock(mutex_);
        ended_commands_.insert(command);
    }
    seal(command, has_left_processes);
}

void Steps::divide(message::CommandNumber command) {
    seal(command, [] { return true; });
}

void Steps::seal(message::CommandNumber command, const std::function<bool()>& may_go_on) {
    std::unique_lock lock(mutex_);
    auto ended = by_command_.extract(command);
    lock.unlock(); // Sealing takes a while.
    if (!ended || !ended.mapped().recorder || !may_go_on()) return;
    const auto files = ended.mapped().recorder->files_being_written();
    ended = {};
    const std::string nowhere;
    if (!files.empty()) carry_over(files, of(command, {-1, nowhere, nowhere, {}}).get());
}

void Steps::forget(message::CommandNumber command) {
    end(command, [] { return false; });
    const std::scoped_lock lock(mutex_);
    ended_commands_.erase(command);
}

void Steps::end_all() {
    const std::scoped_lock lock(mutex_);
    // The warden is about to exit, and a worker may never let go.
    for (const auto& [command, step] : by_command_) {
        if (step.recorder) step.recorder->seal();
    }
}

Steps::Clock::time_point Steps::tend() {
    const std::scoped_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    Clock::time_point next = Clock::time_point::max();
    for (const message::CommandNumber command : ended_commands_) {
        const auto found = by_command_.find(command);
        if (found == by_command_.end()) continue;
        Step& step = found->second;
        if (step.recorder.use_count() != 1 || now < step.last_change + pause_that_ends_a_step)
            continue;
        step.last_change = now;
        if (step.recorder->files_being_written().empty()) by_command_.erase(found);
    }
    for (auto& [command, step] : by_command_) {
        if (!step.recorder) continue;
        if (ended_commands_.contains(command))
            next = std::min(next, std::max(step.last_change + pause_that_ends_a_step,
                                           now + quiet_before_settling));
        // While a worker has the step, a file may be about to be opened.
        if (step.recorder.use_count() > 1) step.settles_at = now + quiet_before_settling;
        if (now >= step.settles_at && !step.recorder->settle_some())
            step.settles_at = now + between_looks_at_open_files;
        if (step.recorder->has_unsettled()) next = std::min(next, step.settles_at);
    }
    return next;
}

} // namespace cordon::sandbox
