#pragma once

#include "os/system.hpp"

#include <chrono>
#include <functional>
#include <memory>

namespace cordon::os {

inline constexpr int kill_signal = 9;
inline constexpr int terminate_signal = 15;

struct Captured {
    int status = 0;
    std::string output;
};

/// Runs a helper on the host, unconfined, with `input` as its standard input. `argv[0]` is a full
/// path. Its standard error is Cordon's, unless it is `quiet`. It is killed once `is_moot` says so.
Captured capture(const std::vector<std::string>& argv, const Environment& environment,
                 const std::string& folder, std::string_view input = {}, bool quiet = false,
                 const std::function<bool()>& is_moot = {});

/// The command that gives `line` to the system's shell.
std::vector<std::string> shell_command(const std::string& line);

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

/// Ends Cordon as the command ended, so that its caller sees no difference.
[[noreturn]] void die_of(int signal);
/// Lets go of standard input and output, so that the command alone decides when they close.
void release_streams();

} // namespace cordon::os
