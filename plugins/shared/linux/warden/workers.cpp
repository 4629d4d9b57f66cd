#include "linux/warden/workers.hpp"

#include "linux/common/kernel.hpp"

#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <thread>

namespace cordon::sandbox {
namespace {

using namespace std::chrono_literals;

/// How soon a signal gets through to a thread that has long been waiting in a brokered call.
constexpr auto slow_tick = 25ms;
constexpr std::uint64_t ticks_until_quiet = 4;
constexpr auto longest_rest = 200ms;
/// For how many calls a change of caller counts.
constexpr std::uint64_t memory_in_calls = 64;
constexpr int most_crowding = 32;

short events_of(int listener, int timeout) {
    pollfd state{listener, POLLIN, 0};
    return ::poll(&state, 1, timeout) > 0 ? state.revents : short{0};
}

/// Unset once no process is left to make a call.
std::optional<seccomp_notif> receive(int listener) {
    for (;;) {
        seccomp_notif notification{};
        if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &notification) == 0) return notification;
        if ((events_of(listener, -1) & POLLHUP) != 0) return std::nullopt;
    }
}

} // namespace

std::optional<seccomp_notif> Workers::Shift::next_call() {
    std::unique_lock lock(workers_.mutex_);
    // A new thread was counted as ready when it was started.
    if (began_at_tick_) {
        workers_.end_call(*began_at_tick_);
        if (!workers_.become_ready(lock)) return std::nullopt;
    }
    const bool may_queue =
        workers_.calls_ < workers_.has_several_callers_until_call_ && !workers_.is_crowded();
    lock.unlock();
    const bool is_one_queued = may_queue && (events_of(workers_.listener_, 0) & POLLIN) != 0;
    const auto call = receive(workers_.listener_);
    if (!call) return std::nullopt;

    lock.lock();
    workers_.begin_call(call->pid, is_one_queued && call->pid != last_caller_);
    began_at_tick_ = workers_.ticks_;
    last_caller_ = call->pid;
    return call;
}

bool Workers::become_ready(std::unique_lock<std::mutex>& lock) {
    if (ready_ < (is_crowded() ? 2 : 1)) {
        ++ready_;
        return true;
    }
    ++resting_;
    const bool is_summoned = summoned_.wait_for(lock, longest_rest, [&] { return summonses_ > 0; });
    --resting_;
    if (is_summoned) --summonses_;
    return is_summoned;
}

void Workers::begin_call(std::uint32_t caller, bool had_to_queue) {
    --ready_;
    ++busy_;
    ++busy_since_this_tick_;
    ++calls_;
    last_call_at_tick_ = ticks_;
    if (std::exchange(last_caller_, caller) != caller)
        has_several_callers_until_call_ = calls_ + memory_in_calls;
    // Calls that meet only now and then are served more quickly in turn.
    const bool meets_another = had_to_queue || busy_since_this_tick_ > 1;
    crowding_ = std::clamp(crowding_ + (meets_another ? 1 : -1), 0, most_crowding);
    if (crowding_ == 0 || crowding_ == most_crowding) is_crowded_ = crowding_ != 0;
    if (ready_ == 0 && is_crowded() &&
        busy_since_this_tick_ + busy_since_last_tick_ < most_at_once_)
        add_ready();
    if (takes_turns_ == is_crowded()) set_taking_turns(!is_crowded());
    if (!std::exchange(is_ticking_, true)) doorbell_.ring();
}

/// A lone caller and its worker are quickest on one processor, where neither waits to be woken.
/// Several would all be drawn to the same one.
void Workers::set_taking_turns(bool takes_turns) {
    takes_turns_ = takes_turns;
    ::ioctl(listener_, kernel::seccomp_set_flags, takes_turns ? kernel::seccomp_sync_wake_up : 0);
}

void Workers::end_call(std::uint64_t began_at_tick) {
    --busy_;
    if (began_at_tick == ticks_) --busy_since_this_tick_;
    if (began_at_tick + 1 == ticks_) --busy_since_last_tick_;
}

void Workers::add_ready() {
    if (resting_ > summonses_) {
        ++summonses_;
        summoned_.notify_one();
    } else {
        try {
            std::thread([this] {
                Shift shift(*this);
                serve_(shift);
            }).detach();
        } catch (const std::system_error& error) {
            if (error.code() != std::errc::resource_unavailable_try_again) throw;
            return; // The next tick tries again.
        }
    }
    ++ready_;
}

void Workers::keep_one_ready() {
    const std::scoped_lock lock(mutex_);
    if (ready_ == 0) add_ready();
}

std::optional<std::chrono::milliseconds> Workers::tick() {
    const std::scoped_lock lock(mutex_);
    ++ticks_;
    busy_since_last_tick_ = std::exchange(busy_since_this_tick_, 0);
    if (ready_ == 0 && busy_since_last_tick_ == 0) add_ready();
    if (ticks_ - last_call_at_tick_ <= ticks_until_quiet || ready_ == 0) return quick_tick;
    // A call that comes now must bring the quick ticks back.
    is_ticking_ = false;
    return busy_ > 0 ? std::optional(slow_tick) : std::nullopt;
}

} // namespace cordon::sandbox
