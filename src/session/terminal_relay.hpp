#pragma once

#include "session/messages.hpp"

#include <poll.h>

namespace cordon::session {

/// Joins the caller's terminal to the one that the command has in its sandbox. The caller's passes
/// every key on as it is, so the command's does the echoing, and turns Ctrl-C into a signal.
class TerminalRelay {
public:
    /// Fills in which standard streams are the caller's terminal, and how that is set up.
    static void describe(CallerState& caller);

    TerminalRelay(const CallerState& caller, Fd master);
    TerminalRelay(const TerminalRelay&) = delete;
    TerminalRelay& operator=(const TerminalRelay&) = delete;
    /// Shows the last of the output, and gives the terminal back.
    ~TerminalRelay();

    /// Takes the keyboard if this is now the foreground job, and adds what to wait for. Returns how
    /// soon to call this again, as poll takes it.
    int watch(std::vector<pollfd>& watched);
    void carry(const pollfd& ready);

    void resize() const;
    /// Before this process stops.
    void give_back();
    /// Whether the key for `signal` has been passed on since this was last asked.
    bool was_typed(int signal);

private:
    bool show_output();
    void read_keys();

    Fd master_;
    Fd screen_;
    Fd keyboard_;           ///< Empty unless it is standard input.
    bool has_screen_alone_; ///< Otherwise this may be one of a pipeline, whose others print too.
    std::optional<termios> callers_modes_; ///< Set while the keyboard is taken.
    std::string unsent_keys_;
    std::set<int> typed_signals_;
};

} // namespace cordon::session
