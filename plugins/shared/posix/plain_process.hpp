#pragma once

#include "cordon/plugin/backend.hpp"
#include "platform/posix/child_process.hpp"

#include <sys/wait.h>

#include <atomic>
#include <csignal>

namespace cordon::posix {

/// A run that is one child of Cordon's, in Cordon's own process group.
class PlainProcess : public plugin::Process {
public:
    explicit PlainProcess(const ChildProcess::Options& options) : child_(options) {}

    void signal(int number) override {
        // The terminal sends these to the whole foreground group, so the command has them already.
        const bool is_from_terminal =
            (number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGWINCH) &&
            ::tcgetpgrp(0) == ::getpgrp();
        if (!is_from_terminal && !has_ended_) ::kill(recipient(number), number);
    }

    cordon_outcome wait() override {
        const int status = child_.wait(WUNTRACED);
        if (WIFSTOPPED(status)) return {CORDON_STOPPED, WSTOPSIG(status)};
        has_ended_ = true;
        return WIFSIGNALED(status) ? cordon_outcome{CORDON_SIGNALLED, WTERMSIG(status)}
                                   : cordon_outcome{CORDON_EXITED, WEXITSTATUS(status)};
    }

protected:
    [[nodiscard]] virtual pid_t recipient(int /*signal*/) const { return child_.pid(); }

private:
    ChildProcess child_;
    std::atomic<bool> has_ended_ = false;
};

/// Runs a helper to its end. Returns whether it succeeded, and all that it printed.
inline std::pair<bool, std::string> run_helper(std::vector<std::string> argv,
                                               std::vector<std::string> environment = {}) {
    auto [output, input] = make_pipe();
    ChildProcess helper({.argv = std::move(argv),
                         .environment = std::move(environment),
                         .descriptors = {-1, input.get(), input.get()}});
    input = Fd();
    std::string text = read_all(output.get());
    return {helper.wait() == 0, std::move(text)};
}

} // namespace cordon::posix
