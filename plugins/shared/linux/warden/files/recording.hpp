#pragma once

#include "linux/warden/files/judge.hpp"
#include "linux/warden/files/steps.hpp"
#include "linux/warden/git/git_commands.hpp"

namespace cordon::sandbox {

/// Makes one worker's changes part of their command's step, where they are to something that lasts.
/// Each function that takes a `change` makes it, and returns its result.
class Recording {
public:
    using Change = undo::Recorder::Change;
    using Writing = undo::Recorder::Writing;

    Recording(const Orders& orders, const Judge& judge, Steps& steps)
        : orders_(orders), judge_(judge), steps_(steps) {}

    long create(const Place& place, const Change& change);
    long link(const Place& existing, const Place& place, const Change& change);
    long remove(const Place& place, const Change& change);
    long move(const Place& from, const Place& to, bool exchanged, const Change& change);
    void before_writing(const Place& place, Writing how);
    void before_changing_metadata(const Place& place);

    /// The changes from now on are this git's, and may have to be put back. Hold its turn.
    void keep_for(std::shared_ptr<GitCommand> git) { git_ = std::move(git); }
    [[nodiscard]] const std::shared_ptr<GitCommand>& git_command() const { return git_; }

    /// At the end of each call.
    void release() { held_.reset(); }

private:
    [[nodiscard]] bool is_recorded(const Place& place) const;
    /// Null if `place` is not recorded.
    undo::Recorder* recorder_for(const Place& place);

    const Orders& orders_;
    const Judge& judge_;
    Steps& steps_;
    std::shared_ptr<undo::Recorder> held_;
    std::shared_ptr<GitCommand> git_;
};

} // namespace cordon::sandbox
