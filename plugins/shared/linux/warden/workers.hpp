#pragma once

#include "linux/warden/doorbell.hpp"

#include <linux/seccomp.h>

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace cordon::sandbox {

/// The threads that serve calls, as many as are needed just now. The kernel wakes every thread that
/// waits for a call, so at most two do. More start while calls queue, and in place of each one that
/// a slow call holds.
class Workers {
public:
    /// While calls come. A slow call holds up the others for at most two of these.
    static constexpr std::chrono::milliseconds quick_tick{5};

    /// One thread's place among the workers.
    class Shift {
    public:
        explicit Shift(Workers& workers) : workers_(workers) {}

        /// Ends the last call and waits for the next. Unset once this thread is not needed.
        std::optional<seccomp_notif> next_call();

    private:
        Workers& workers_;
        std::optional<std::uint64_t> began_at_tick_; ///< Of the last call, if there was one.
        std::uint32_t last_caller_ = 0;
    };

    /// `most_at_once` does not count the workers that slow calls hold.
    Workers(int listener, unsigned most_at_once, const Doorbell& doorbell,
            std::function<void(Shift&)> serve)
        : listener_(listener), most_at_once_(most_at_once), doorbell_(doorbell),
          serve_(std::move(serve)) {}

    /// Makes sure that some worker is ready for the next call.
    void keep_one_ready();

    /// For the supervisor: replaces the workers that are held up. Returns when to call it again,
    /// which is never while the sandbox is idle. The doorbell rings when that ends.
    std::optional<std::chrono::milliseconds> tick();

private:
    void add_ready();
    /// Returns false if the thread has had nothing to do for long enough to leave.
    bool become_ready(std::unique_lock<std::mutex>& lock);
    void begin_call(std::uint32_t caller, bool had_to_queue);
    void set_taking_turns(bool takes_turns);
    void end_call(std::uint64_t began_at_tick);
    [[nodiscard]] bool is_crowded() const { return is_crowded_; }

    int listener_;
    unsigned most_at_once_;
    const Doorbell& doorbell_;
    std::function<void(Shift&)> serve_;

    std::mutex mutex_;
    std::condition_variable summoned_;
    unsigned ready_ = 0; ///< Waiting for a call, or on their way to.
    unsigned resting_ = 0;
    unsigned summonses_ = 0;
    unsigned busy_ = 0;
    // Of the busy, those whose calls began during this tick and during the last. The rest are held
    // up.
    unsigned busy_since_this_tick_ = 0;
    unsigned busy_since_last_tick_ = 0;

    std::uint64_t calls_ = 0;
    std::uint32_t last_caller_ = 0;
    std::uint64_t has_several_callers_until_call_ = 0;
    int crowding_ = 0; ///< Rises with each call that meets another, and falls with the rest.
    bool is_crowded_ = false;

    bool takes_turns_ = false;
    bool is_ticking_ = false;
    std::uint64_t ticks_ = 0;
    std::uint64_t last_call_at_tick_ = 0;
};

} // namespace cordon::sandbox
