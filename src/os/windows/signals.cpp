#include "os/signals.hpp"

#include "os/deadline.hpp"
#include "platform/windows/handles.hpp"

#include <csignal>
#include <cstdio>

namespace cordon::os {

using namespace windows;

namespace {

std::string crash_message;
int crash_status = 0;

BOOL WINAPI outlast_interrupt(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void on_fault(int /*signal*/) {
    std::fputs(crash_message.c_str(), stderr);
    std::_Exit(crash_status);
}

} // namespace

/// The console gives Ctrl-C to the command itself, so all that Cordon must do is outlast it.
struct SignalRelay::State {
    std::optional<Deadline> deadline;
};

SignalRelay::SignalRelay() : state_(std::make_unique<State>()) {
    ::SetConsoleCtrlHandler(outlast_interrupt, TRUE);
}
SignalRelay::~SignalRelay() { ::SetConsoleCtrlHandler(outlast_interrupt, FALSE); }
std::uint64_t SignalRelay::inherited_mask() const { return 0; }

void SignalRelay::start(std::function<void(int)> /*forward*/,
                        std::optional<std::chrono::milliseconds> time_limit,
                        std::function<void(int)> expire) {
    if (time_limit) state_->deadline.emplace(*time_limit, std::move(expire));
}

void SignalRelay::stop() { state_->deadline.reset(); }
void SignalRelay::mirror_stop(int /*signal*/) {}
void die_of(int signal) { std::exit(128 + signal); }

void report_crashes(std::string message, int status) {
    crash_message = std::move(message);
    crash_status = status;
    for (const int signal : {SIGSEGV, SIGILL, SIGFPE, SIGABRT}) std::signal(signal, on_fault);
}

} // namespace cordon::os
