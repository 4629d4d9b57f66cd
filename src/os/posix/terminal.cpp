#include "os/terminal.hpp"

#include "platform/posix/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>

namespace cordon::os {
namespace {

/// Takes the terminal in its ordinary line mode, and puts it back as it was.
class BorrowedTerminal {
public:
    BorrowedTerminal()
        : terminal_(::open("/dev/tty", O_RDWR | O_CLOEXEC)), owner_(::tcgetpgrp(get())) {
        if (owner_ != ::getpgrp()) ::tcsetpgrp(get(), ::getpgrp());
        ::tcgetattr(get(), &saved_);
        termios plain = saved_;
        plain.c_lflag |= ICANON | ECHO;
        plain.c_lflag &= ~static_cast<tcflag_t>(ISIG);
        plain.c_iflag |= ICRNL;
        plain.c_oflag |= OPOST | ONLCR;
        plain.c_cc[VEOL] = '\x03'; // Ctrl-C ends the line, and so declines.
        ::tcsetattr(get(), TCSAFLUSH, &plain);
    }
    BorrowedTerminal(const BorrowedTerminal&) = delete;
    BorrowedTerminal& operator=(const BorrowedTerminal&) = delete;
    ~BorrowedTerminal() {
        ::tcsetattr(get(), TCSANOW, &saved_);
        if (owner_ != ::getpgrp()) ::tcsetpgrp(get(), owner_);
    }

    [[nodiscard]] int get() const { return terminal_.get(); }

private:
    posix::Fd terminal_;
    pid_t owner_;
    termios saved_{};
};

} // namespace

bool has_person_at_terminal() {
    return ::isatty(0) != 0 && ::isatty(2) != 0 && ::tcgetpgrp(0) == ::getpgrp();
}

std::optional<std::string> ask_at_terminal(const std::string& question,
                                           const std::function<bool()>& keep_waiting) {
    const BorrowedTerminal terminal;
    // Cancels an unfinished escape sequence, then undoes hidden text and other character sets.
    const std::string text = "\x18\x1B[0m\x1B(B\x0F\r\n" + question;
    if (::write(terminal.get(), text.data(), text.size()) < 0) return std::nullopt;
    for (pollfd input{terminal.get(), POLLIN, 0}; ::poll(&input, 1, 100) == 0;) {
        if (!keep_waiting()) return std::nullopt;
    }
    std::array<char, 256> line{};
    const ssize_t count = ::read(terminal.get(), line.data(), line.size());
    if (count <= 0) return std::nullopt;
    return std::string(trim({line.data(), static_cast<std::size_t>(count)}));
}

} // namespace cordon::os
