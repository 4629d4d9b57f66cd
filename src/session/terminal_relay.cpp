#include "session/terminal_relay.hpp"

#include <sys/stat.h>

#include <csignal>

namespace cordon::session {
namespace {

bool has_stream(const CallerState& caller, int stream) {
    return ((caller.terminal_streams >> static_cast<unsigned>(stream)) & 1U) != 0;
}

Fd copy_of(int stream) { return Fd(::fcntl(stream, F_DUPFD_CLOEXEC, 3)); }

bool is_in_background(const Fd& terminal) {
    const pid_t foreground = ::tcgetpgrp(terminal.get());
    return foreground >= 0 && foreground != ::getpgrp();
}

/// Commands that overlap must not take each other's raw modes for the caller's, so one at a time
/// holds the terminal. This kind of lock belongs to a process, though they share the descriptor.
bool set_hold(int terminal, short kind) {
    struct flock whole{};
    whole.l_type = kind;
    return ::fcntl(terminal, F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

/// As a new terminal has them.
void make_cooked(termios& modes) {
    modes.c_iflag |= ICRNL | IXON;
    modes.c_oflag |= OPOST;
    modes.c_lflag |= ECHO | ICANON | ISIG | IEXTEN;
}

} // namespace

void TerminalRelay::describe(CallerState& caller) {
    std::optional<dev_t> first;
    for (const int stream : {0, 1, 2}) {
        termios modes{};
        struct stat device{};
        if (::tcgetattr(stream, &modes) != 0 || ::fstat(stream, &device) != 0) continue;
        if (first.value_or(device.st_rdev) != device.st_rdev) continue;
        first = device.st_rdev;
        caller.terminal_streams |= 1U << static_cast<unsigned>(stream);
        const bool is_free = set_hold(stream, F_WRLCK);
        ::tcgetattr(stream, &modes);
        is_free ? static_cast<void>(set_hold(stream, F_UNLCK)) : make_cooked(modes);
        caller.terminal_modes = modes;
        ::ioctl(stream, TIOCGWINSZ, &caller.terminal_size);
    }
}

TerminalRelay::TerminalRelay(const CallerState& caller, Fd master)
    : master_(std::move(master)), screen_(copy_of(has_stream(caller, 1)   ? 1
                                                  : has_stream(caller, 2) ? 2
                                                                          : 0)),
      keyboard_(has_stream(caller, 0) ? copy_of(0) : Fd()),
      has_screen_alone_(has_stream(caller, 1)) {}

TerminalRelay::~TerminalRelay() {
    // What the command left running may print for ever, and a terminal holds less than this.
    for (int chunks_left = 32; chunks_left > 0 && show_output(); --chunks_left) {
    }
    give_back();
}

int TerminalRelay::watch(std::vector<pollfd>& watched) {
    watched.push_back(
        {master_.get(), static_cast<short>(POLLIN | (unsent_keys_.empty() ? 0 : POLLOUT)), 0});
    if (!keyboard_) return -1;
    // A shell sends no signal when it brings a running job to the foreground.
    constexpr int check_again_ms = 100;
    if (is_in_background(keyboard_)) return check_again_ms;
    if (!callers_modes_ && !set_hold(keyboard_.get(), F_WRLCK)) return check_again_ms;
    if (termios modes{}; !callers_modes_ && ::tcgetattr(keyboard_.get(), &modes) == 0) {
        callers_modes_ = modes;
        ::cfmakeraw(&modes);
        if (!has_screen_alone_) modes.c_oflag = callers_modes_->c_oflag;
        ::tcsetattr(keyboard_.get(), TCSADRAIN, &modes);
        resize();
    }
    if (unsent_keys_.empty()) watched.push_back({keyboard_.get(), POLLIN, 0});
    return -1;
}

void TerminalRelay::carry(const pollfd& ready) {
    if (ready.fd == keyboard_.get()) {
        read_keys();
    } else if ((ready.revents & ~POLLOUT) != 0 && !show_output() && errno != EAGAIN) {
        master_ = Fd(); // No process has the terminal open any more.
    }
    if (unsent_keys_.empty()) return;
    const ssize_t count = ::write(master_.get(), unsent_keys_.data(), unsent_keys_.size());
    if (count >= 0 || errno != EAGAIN) unsent_keys_.erase(0, static_cast<std::size_t>(count));
}

bool TerminalRelay::show_output() {
    std::array<char, 16384> chunk; // NOLINT(*-member-init): read fills it.
    const ssize_t count = ::read(master_.get(), chunk.data(), chunk.size());
    std::string_view left(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    while (!left.empty()) {
        const ssize_t written = ::write(screen_.get(), left.data(), left.size());
        pollfd room{screen_.get(), POLLOUT, 0};
        if (written < 0 && (errno != EAGAIN || ::poll(&room, 1, -1) < 0)) break;
        left.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    return count > 0;
}

void TerminalRelay::read_keys() {
    std::array<char, 4096> keys{};
    const ssize_t count = ::read(keyboard_.get(), keys.data(), keys.size());
    if (count < 0 && (errno == EAGAIN || is_in_background(keyboard_))) return;
    if (count <= 0) {
        give_back();
        keyboard_ = Fd();
        return;
    }
    unsent_keys_.assign(keys.data(), static_cast<std::size_t>(count));
    termios modes{};
    if (::tcgetattr(master_.get(), &modes) != 0 || (modes.c_lflag & ISIG) == 0) return;
    for (const auto& [key, signal] :
         {std::pair(VINTR, SIGINT), {VQUIT, SIGQUIT}, {VSUSP, SIGTSTP}}) {
        if (unsent_keys_.contains(static_cast<char>(modes.c_cc[key])))
            typed_signals_.insert(signal);
    }
}

void TerminalRelay::resize() const {
    if (winsize size{}; ::ioctl(screen_.get(), TIOCGWINSZ, &size) == 0)
        ::ioctl(master_.get(), TIOCSWINSZ, &size);
}

void TerminalRelay::give_back() {
    const auto modes = std::exchange(callers_modes_, std::nullopt);
    if (modes && !is_in_background(keyboard_)) ::tcsetattr(keyboard_.get(), TCSADRAIN, &*modes);
    set_hold(keyboard_.get(), F_UNLCK);
}

bool TerminalRelay::was_typed(int signal) { return typed_signals_.erase(signal) > 0; }

} // namespace cordon::session
