#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace cordon::os {

inline constexpr int kill_signal = 9;
inline constexpr int terminate_signal = 15;

/// Holds back the signals sent to Cordon, so that they can go to the command instead.
class SignalRelay {
public:
    SignalRelay();
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;
    ~SignalRelay();

    /// What the caller had blocked: bit N-1 for signal N.
    [[nodiscard]] std::uint64_t inherited_mask() const;

    /// Both functions are called on another thread, until stop(). At `time_limit`, if there is one,
    /// `expire` is called with terminate_signal, and a second later with kill_signal.
    void start(std::function<void(int)> forward,
               std::optional<std::chrono::milliseconds> time_limit,
               std::function<void(int)> expire);
    void stop();

    /// The command has stopped; if a shell's job control is behind that, so does Cordon.
    void mirror_stop(int signal);

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Takes the default action of a signal that is blocked, now and on this thread. Not on Windows.
void take_default_action(int signal);

/// Ends Cordon as the command ended, so that its caller sees no difference.
[[noreturn]] void die_of(int signal);
/// From now on a crash prints `message` and exits with `status`, since dying of the signal would
/// pass for the command's own death. A later call replaces both.
void report_crashes(std::string message, int status);

} // namespace cordon::os
