#include "linux/warden/call.hpp"

#include "cordon/path.hpp"
#include "linux/common/kernel.hpp"
#include "linux/warden/process/table.hpp"

#include <climits>
#include <csignal>
#include <cstring>
#include <thread>

namespace cordon::sandbox {
namespace {

void remove_if_same(const std::string& path, const Fd& file) {
    const Fd folder = kernel::open_without_links(std::string(parent_of(path)), O_PATH);
    const std::string name(last_name_of(path));
    const Fd named(::openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (FileId::of(named.get()) == FileId::of(file.get()))
        ::unlinkat(folder.get(), name.c_str(), 0);
}

/// Interrupts the calling thread's system calls every 20 ms, for as long as it exists.
class Ticker {
public:
    Ticker() {
        const int signal = SIGRTMAX;
        struct sigaction ignore {};
        ignore.sa_handler = [](int) {};
        ::sigaction(signal, &ignore, nullptr);
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, signal);
        ::pthread_sigmask(SIG_UNBLOCK, &set, nullptr);

        sigevent event{};
        event.sigev_notify = SIGEV_THREAD_ID;
        event.sigev_signo = signal;
        event._sigev_un._tid = ::gettid();
        const itimerspec period{{0, 20'000'000}, {0, 20'000'000}};
        is_running_ = ::timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
        if (is_running_) ::timer_settime(timer_, 0, &period, nullptr);
    }
    Ticker(const Ticker&) = delete;
    Ticker& operator=(const Ticker&) = delete;
    ~Ticker() {
        if (is_running_) ::timer_delete(timer_);
    }

private:
    timer_t timer_{};
    bool is_running_;
};

} // namespace

bool Call::is_waiting() const {
    std::uint64_t number = id();
    return ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &number) == 0 || errno != ENOENT;
}

void Call::require_waiting() const {
    if (!is_waiting()) throw Failure{EINTR};
}

std::string Call::text(std::size_t index) const {
    constexpr std::size_t page = 4096;
    std::array<char, page> chunk; // NOLINT(*-member-init): the read fills it.
    std::string text;
    while (text.size() < PATH_MAX) {
        // The next page may not be mapped, and most paths are short.
        const std::uint64_t address = argument(index) + text.size();
        const std::size_t size = std::min(page - address % page, text.empty() ? 256 : page);
        caller_.read(address, {chunk.data(), size});
        const std::size_t length = ::strnlen(chunk.data(), size);
        text.append(chunk.data(), length);
        if (length == size || text.size() >= PATH_MAX) continue;
        require_waiting();
        return text;
    }
    throw Failure{ENAMETOOLONG};
}

void Call::read(std::size_t index, void* buffer, std::size_t size) const {
    caller_.read(argument(index), {static_cast<char*>(buffer), size});
    require_waiting();
}

void Call::write(std::size_t index, const void* buffer, std::size_t size) const {
    require_waiting();
    caller_.write(argument(index), {static_cast<const char*>(buffer), size});
}

int Call::give(const Fd& fd, long flags, unsigned how) const {
    seccomp_notif_addfd request{id(), how, static_cast<unsigned>(fd.get()), 0,
                                static_cast<unsigned>(flags & O_CLOEXEC)};
    return ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
}

void Call::hand_over(Reply reply) const {
    // Giving and answering in one step is faster, but the command could then try to run the file
    // while the broker still has it open for writing. Linux before 5.14 lacks that step.
    if (!reply.is_executable && !reply.truncates &&
        give(reply.fd, reply.value, kernel::seccomp_addfd_send) >= 0)
        return;
    Reply given = Reply::of(give(reply.fd, reply.value));
    if (given.value >= 0 && reply.truncates && ::ftruncate(reply.fd.get(), 0) != 0)
        given = Reply::failure(errno);
    if (given.value < 0 && !reply.made_path.empty()) remove_if_same(reply.made_path, reply.fd);
    reply.fd = Fd();
    finish(std::move(given));
}

void Call::finish(Reply reply) const {
    if (reply.kind == Reply::Kind::elsewhere) return;
    if (reply.kind == Reply::Kind::descriptor) return hand_over(std::move(reply));
    kernel::answer_call(listener_, id(), reply.value,
                        reply.kind == Reply::Kind::proceed ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0);
}

std::optional<int> Call::interruption(bool was_pending, bool& is_pending) const {
    // The kernel turns this into a restart or EINTR, as the handler asks, if the signal is this
    // thread's.
    constexpr int restart = 512;
    const auto mask = [&](const char* name) {
        return status_field(thread(), name, 16).value_or(0);
    };
    const std::uint64_t wanted = ~mask("SigBlk");
    is_pending = (mask("ShdPnd") & wanted) != 0;
    if ((mask("SigPnd") & wanted) != 0 || (is_pending && mask("Threads") == 1)) return restart;
    return is_pending && was_pending ? std::optional(EINTR) : std::nullopt;
}

Reply Call::when_ready(std::function<Reply()> attempt) const {
    std::thread([call = *this, throwing = std::move(attempt)] {
        const auto attempt = [&] {
            try {
                return throwing();
            } catch (const Failure& failure) {
                return Reply::failure(failure.error);
            }
        };
        std::optional<Ticker> ticker(std::in_place);
        Reply reply = attempt();
        for (bool is_pending = false; reply.kind == Reply::Kind::value && reply.value == -EINTR;
             reply = attempt()) {
            if (!call.is_waiting()) return;
            if (const auto error = call.interruption(is_pending, is_pending)) {
                reply = Reply::failure(*error);
                break;
            }
        }
        ticker.reset();
        call.finish(std::move(reply));
    }).detach();
    return Reply::elsewhere();
}

} // namespace cordon::sandbox
