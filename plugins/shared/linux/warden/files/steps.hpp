#pragma once

#include "linux/common/channel.hpp"
#include "linux/common/orders.hpp"
#include "platform/linux/undo/recorder.hpp"

#include <chrono>

namespace cordon::sandbox {

/// The steps that are being recorded for undo: one for each command that has changed something.
/// What a command leaves running makes further steps, each of which ends at a pause with no file
/// open for writing. Any thread may use this.
class Steps {
public:
    using Clock = std::chrono::steady_clock;

    explicit Steps(const Channel& launcher) : launcher_(launcher) {}

    /// Begins a step if the command has none, or if `about` holds somebody else's work. Null if the
    /// step cannot be recorded. A step that has ended is sealed when the last holder lets go.
    std::shared_ptr<undo::Recorder> of(message::CommandNumber command, const undo::Spot& about);

    /// Ends the command's step, if it has one. Its next change begins another.
    void divide(message::CommandNumber command);

    // For the supervisor.

    /// The command itself has ended.
    void end(message::CommandNumber command, const std::function<bool()>& has_left_processes);
    /// And so has all that it left running.
    void forget(message::CommandNumber command);
    void end_all();
    /// Does what is best done while the commands make no changes. Returns when to call it again.
    Clock::time_point tend();

private:
    struct Step {
        std::shared_ptr<undo::Recorder> recorder;
        Clock::time_point last_change = Clock::now();
        Clock::time_point settles_at = last_change;
    };

    std::optional<std::shared_ptr<undo::Recorder>> current(message::CommandNumber command);
    void seal(message::CommandNumber command, const std::function<bool()>& may_go_on);
    std::shared_ptr<undo::Recorder> begin(message::CommandNumber command);

    const Channel& launcher_;
    std::mutex beginning_;
    std::mutex mutex_; ///< For the members below.
    std::map<message::CommandNumber, Step> by_command_;
    std::set<message::CommandNumber> ended_commands_;
};

} // namespace cordon::sandbox
