#include "linux/warden/process/signal_hold.hpp"

#include <sys/ptrace.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

namespace cordon::sandbox {
namespace {

std::uint64_t mask_of(pid_t thread) {
    std::uint64_t mask = 0;
    ::ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &mask);
    return mask;
}

void set_mask(pid_t thread, std::uint64_t mask) {
    ::ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
}

/// A fault must be handled before the thread goes on, and real-time signals keep their order.
bool may_wait(int signal) {
    constexpr int first_real_time = 32;
    constexpr std::array urgent{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGSTOP};
    return signal < first_real_time && !std::ranges::contains(urgent, signal);
}

} // namespace

bool SignalHold::begin_in_storm(pid_t thread, int signal) {
    using namespace std::chrono_literals;
    constexpr unsigned storm = 8;
    __ptrace_syscall_info where{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof where, &where);
    // On a slow or busy machine, only the lack of progress shows a storm.
    const bool has_moved =
        std::exchange(last_place_, where.instruction_pointer) != where.instruction_pointer;
    const std::chrono::microseconds longest_lull = has_moved ? 200us : 10ms;
    const auto now = std::chrono::steady_clock::now();
    const bool is_in_a_row = now - std::exchange(last_stop_, now) < longest_lull;
    signals_in_a_row_ = is_in_a_row ? signals_in_a_row_ + 1 : 0;
    if (!may_wait(signal) ||
        (!is_on() && (std::exchange(was_last_held_, false) || signals_in_a_row_ < storm))) {
        end(thread);
        return false;
    }
    const std::uint64_t bit = std::uint64_t{1} << static_cast<unsigned>(signal - 1);
    const std::uint64_t mask = mask_of(thread);
    // A call such as sigsuspend has let it through, and the thread's own mask must stay as it is.
    if ((mask & bit) != 0) {
        end(thread);
        return false;
    }
    set_mask(thread, mask | bit);
    held_ |= bit;
    was_last_held_ = true;
    return true;
}

void SignalHold::end(pid_t thread) {
    if (!is_on()) return;
    set_mask(thread, mask_of(thread) & ~std::exchange(held_, 0));
    last_stop_ = std::chrono::steady_clock::now();
}

} // namespace cordon::sandbox
