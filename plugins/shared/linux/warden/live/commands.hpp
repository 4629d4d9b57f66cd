#pragma once

#include "linux/warden/files/steps.hpp"
#include "linux/warden/live/roster.hpp"
#include "linux/warden/streams.hpp"

#include <poll.h>

#include <chrono>
#include <deque>

namespace cordon::sandbox {

/// The warden's side of the commands in a live sandbox: see spawner.hpp. For the supervisor alone.
class Commands {
public:
    using Clock = std::chrono::steady_clock;

    Commands(const Channel& launcher, Fd spawner, Roster& roster, Streams& streams, Steps& steps,
             std::function<void()> on_command_end);

    void start(message::StartCommand order);
    void signal(const message::Signal& signal);
    void release(const message::ReleaseCommand& order);

    /// Adds the channels on which a minder may speak, for hear() to be called when one does.
    void watch(std::vector<pollfd>& watched) const;
    void hear(int channel);
    /// Call when a child of the warden has ended. Returns false if that was a minder's violent end,
    /// which leaves processes that no command answers for.
    [[nodiscard]] bool note_end(pid_t child, int wait_status);

    [[nodiscard]] Clock::time_point next_deadline() const;
    void end_overdue();

private:
    struct Minded {
        Channel channel;
        pid_t minder = 0;       ///< Zero until it is ready.
        bool is_running = true; ///< Otherwise only what the command left is.
        Clock::time_point deadline = Clock::time_point::max();
        bool is_being_ended = false;

        /// While the command itself runs, Cordon keeps its time, and asks it to end first.
        [[nodiscard]] bool is_timed_here() const { return !is_running || is_being_ended; }
    };

    void order_spare();
    void hear_spare();
    void start_waiting();
    void hear_running(message::CommandNumber number, Minded& command);
    /// Kills all its processes, and again every little while until its minder has seen them go.
    static void end(Minded& command);

    const Channel& launcher_;
    Channel spawner_;
    Roster& roster_;
    Streams& streams_;
    Steps& steps_;
    std::function<void()> on_command_end_;
    std::optional<Minded> spare_;
    std::deque<message::StartCommand> waiting_;
    std::map<message::CommandNumber, Minded> commands_;
};

} // namespace cordon::sandbox
