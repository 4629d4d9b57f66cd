#include "os/conveyor.hpp"

#include <boost/asio/detail/socket_ops.hpp>

#include <array>
#include <atomic>
#include <string>
#include <vector>

#ifdef __linux__
#include "platform/posix/fd.hpp"

#include <linux/sockios.h>
#endif

namespace cordon::os {
namespace {

namespace ops = boost::asio::detail::socket_ops;
using Socket = boost::asio::detail::socket_type;

/// So that one busy stream cannot starve the others.
constexpr std::size_t bytes_per_turn = 4 << 20;

/// The result of one read or write: a count, or one of these.
constexpr long would_block = -1;
constexpr long failed = -2;

long outcome(long count, const boost::system::error_code& error) {
    if (count >= 0) return count;
    return error == boost::asio::error::would_block || error == boost::asio::error::try_again
               ? would_block
               : failed;
}

/// Carries bytes through this process's memory.
class Tray {
public:
    long fill(Socket source) {
        thread_local std::vector<char> scratch(1 << 16);
        ops::buf buffer{};
        ops::init_buf(buffer, scratch.data(), scratch.size());
        boost::system::error_code error;
        const long count = ops::recv(source, &buffer, 1, 0, error);
        if (count > 0) bytes_.assign(scratch.data(), static_cast<std::size_t>(count));
        return outcome(count, error);
    }

    long drain(Socket sink, std::size_t left) {
        ops::buf buffer{};
        ops::init_buf(buffer, bytes_.data() + bytes_.size() - left, left);
        boost::system::error_code error;
        const long count = ops::send(sink, &buffer, 1, 0, error);
        return outcome(count, error);
    }

private:
    std::string bytes_;
};

} // namespace

#ifdef __linux__

/// Carries bytes through a pipe, without copying them; or on a tray, when descriptors run short.
struct Conveyor::Load {
    static constexpr int capacity = 1 << 20;
    static constexpr std::size_t most_pipes = 32;
    static inline std::atomic<std::size_t> pipes = 0;

    Load() {
        std::array<int, 2> ends{};
        if (pipes >= most_pipes || ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
        ++pipes;
        exit = posix::Fd(ends[0]);
        entry = posix::Fd(ends[1]);
        ::fcntl(entry.get(), F_SETPIPE_SZ, capacity);
    }
    Load(const Load&) = delete;
    Load& operator=(const Load&) = delete;
    ~Load() { pipes -= is_worth_keeping() ? 1U : 0U; }

    [[nodiscard]] bool is_worth_keeping() const { return static_cast<bool>(entry); }
    long fill(Socket source) {
        return entry ? splice(source, entry.get(), capacity) : tray.fill(source);
    }
    long drain(Socket sink) {
        return entry ? splice(exit.get(), sink, held) : tray.drain(sink, held);
    }

    static long splice(int from, int to, std::size_t size) {
        const long count = ::splice(from, nullptr, to, nullptr, size, SPLICE_F_NONBLOCK);
        return count >= 0 ? count : errno == EAGAIN ? would_block : failed;
    }

    posix::Fd entry;
    posix::Fd exit;
    Tray tray;
    std::size_t held = 0;
};

std::size_t unsent_bytes(std::intptr_t socket) {
    int count = 0;
    return ::ioctl(static_cast<int>(socket), SIOCOUTQ, &count) == 0
               ? static_cast<std::size_t>(count)
               : 0;
}

#else

struct Conveyor::Load {
    [[nodiscard]] static bool is_worth_keeping() { return true; }
    long fill(Socket source) { return tray.fill(source); }
    long drain(Socket sink) { return tray.drain(sink, held); }

    Tray tray;
    std::size_t held = 0;
};

std::size_t unsent_bytes(std::intptr_t /*socket*/) { return 0; }

#endif

void close_socket(std::intptr_t socket) {
    ops::state_type state = 0;
    boost::system::error_code ignored;
    ops::close(static_cast<Socket>(socket), state, true, ignored);
}

Conveyor::Conveyor() = default;
Conveyor::~Conveyor() = default;

Conveyor::State Conveyor::move(std::intptr_t source, std::intptr_t sink) {
    thread_local std::unique_ptr<Load> spare;
    if (!load_) load_ = spare ? std::move(spare) : std::make_unique<Load>();
    const auto emptied = [&](State state) {
        if (!spare && load_->is_worth_keeping()) spare = std::move(load_);
        load_.reset();
        return state;
    };
    for (std::size_t moved = 0;;) {
        while (load_->held > 0) {
            const long count = load_->drain(static_cast<Socket>(sink));
            if (count < 0) return count == would_block ? State::wants_room : State::sink_failed;
            load_->held -= static_cast<std::size_t>(count);
            moved += static_cast<std::size_t>(count);
        }
        if (moved >= bytes_per_turn) return emptied(State::wants_turn);
        const long count = load_->fill(static_cast<Socket>(source));
        if (count <= 0)
            return emptied(count == 0             ? State::ended
                           : count == would_block ? State::wants_input
                                                  : State::source_failed);
        load_->held = static_cast<std::size_t>(count);
    }
}

} // namespace cordon::os
