#pragma once

#include "linux/warden/broker.hpp"
#include "linux/warden/live/commands.hpp"
#include "linux/warden/live/requests.hpp"

#include <chrono>

namespace cordon::sandbox {

/// The warden's main thread: passes signals on, reaps, traces, looks after the broker's workers,
/// and samples the limits that no cgroup holds.
class Supervisor {
public:
    /// In a live sandbox, `command` is the spawner, and `spawner` the channel to it.
    Supervisor(const Orders& orders, const Channel& launcher, Broker& broker, pid_t command,
               Fd spawner);

    /// Returns the command's wait status, or nothing if the launcher has gone.
    std::optional<int> run();

private:
    using Clock = std::chrono::steady_clock;
    static constexpr Clock::time_point never = Clock::time_point::max();

    void obey(message::Signal& signal);
    void obey(message::StartCommand& order);
    void obey(message::ReleaseCommand& order) { commands_.value().release(order); }
    template <class Question>
    void obey(Question& question) {
        answer(question, broker_);
    }
    void obey(message::Pause& question);
    void obey(message::DialInside& request);
    /// Deals with the children and traced threads that have stopped or ended.
    void collect();
    void note_end(pid_t child, int wait_status);
    void tick_soon();
    void do_what_is_due();
    /// In milliseconds, as poll takes it.
    [[nodiscard]] int time_until_due() const;
    void forward(int signal) const;
    void check_limits();
    bool pause();
    void resume();

    const Orders& orders_;
    const Channel& launcher_;
    Broker& broker_;
    pid_t command_;
    std::optional<Commands> commands_; ///< Only in a live sandbox.
    std::optional<int> wait_status_;   ///< The command's, once it has ended.
    bool has_more_to_collect_ = false;
    Clock::time_point next_sample_ = never;
    Clock::time_point next_tending_ = never;
    Clock::time_point next_tick_ = Clock::now();
    std::vector<pid_t> paused_; ///< Parents before their children.
    bool reported_processes_ = false;
};

} // namespace cordon::sandbox
