#pragma once

#include "linux/common/channel.hpp"
#include "linux/warden/caller.hpp"
#include "linux/warden/failure.hpp"
#include "linux/warden/live/roster.hpp"

#include <linux/seccomp.h>
#include <sys/stat.h>

namespace cordon::sandbox {

/// A path that leads to exactly what one of the warden's descriptors refers to.
inline std::string path_through(const Fd& fd) {
    return "/proc/self/fd/" + std::to_string(fd.get());
}

/// How a brokered call ends.
struct Reply {
    enum class Kind {
        value,
        descriptor,
        proceed, ///< The kernel runs the call. Safe only if nothing that it reads from memory
                 ///< matters.
        elsewhere,
    };

    Kind kind = Kind::value;
    long value = 0; ///< A negative errno for a failure. For a descriptor, O_CLOEXEC or zero.
    Fd fd = {};
    bool may_be_changed = false; ///< The file was judged, and opened, for writing.
    bool is_watched_for_close = false;
    // A caller with no room for the descriptor must find the file as it was.
    bool truncates = false;     ///< Once the caller has the descriptor.
    std::string made_path = {}; ///< Removed again if it cannot have it.

    /// A signal may end the call with EINTR, as it would unconfined.
    bool is_interruptible = false;

    [[nodiscard]] bool is_failure(int error) const {
        return kind == Kind::value && value == -error;
    }
    [[nodiscard]] Reply interruptible() && {
        is_interruptible = true;
        return std::move(*this);
    }

    static Reply of(long result) { return {Kind::value, result < 0 ? -errno : result}; }
    static Reply failure(int error) { return {Kind::value, -error}; }
    static Reply opened(Fd fd, int flags) {
        return fd ? Reply{Kind::descriptor, flags & O_CLOEXEC, std::move(fd)} : failure(errno);
    }
    static Reply proceed() { return {Kind::proceed}; }
    static Reply elsewhere() { return {Kind::elsewhere}; }
};

inline bool is_same_call(const seccomp_data& one, const seccomp_data& other) {
    return one.nr == other.nr && one.instruction_pointer == other.instruction_pointer &&
           std::ranges::equal(one.args, other.args);
}

/// A system call that a thread of the command waits in. Whatever is read from its memory is copied
/// once, and the broker then judges and uses that copy.
class Call {
public:
    Call(int listener, const seccomp_notif& notification, Caller& caller, const Roster& roster)
        : listener_(listener), notification_(notification), caller_(caller), roster_(roster) {}

    [[nodiscard]] int listener() const { return listener_; }
    [[nodiscard]] std::uint64_t id() const { return notification_.id; }
    [[nodiscard]] const seccomp_data& data() const { return notification_.data; }
    [[nodiscard]] int number() const { return notification_.data.nr; }
    [[nodiscard]] pid_t thread() const { return static_cast<pid_t>(notification_.pid); }
    [[nodiscard]] pid_t process() const { return caller_.process(); }
    [[nodiscard]] message::CommandNumber command() const { return roster_.command_of(thread()); }
    [[nodiscard]] Caller& caller() const { return caller_; }

    [[nodiscard]] std::uint64_t argument(std::size_t index) const {
        return notification_.data.args[index];
    }
    [[nodiscard]] int integer(std::size_t index) const { return static_cast<int>(argument(index)); }
    [[nodiscard]] mode_t mode(std::size_t index) const { return argument(index) & 0xFFFFU; }
    [[nodiscard]] std::string text(std::size_t index) const;
    void read(std::size_t index, void* buffer, std::size_t size) const;
    void write(std::size_t index, const void* buffer, std::size_t size) const;

    template <class Value>
    [[nodiscard]] Value object(std::size_t index) const {
        Value value{};
        read(index, &value, sizeof value);
        return value;
    }

    /// Gives the caller a copy of `fd` and returns its number there, or -1.
    [[nodiscard]] int give(const Fd& fd, long flags, unsigned how = 0, int number = 0) const;
    /// Returns false if the caller waits no longer. A descriptor goes through Handovers first.
    bool finish(const Reply& reply) const; // NOLINT(*-use-nodiscard): few need to know.

    [[nodiscard]] bool is_waiting() const;

    /// A hash of each text that has been read, by its argument, and zero for the others.
    using Fingerprint = std::array<std::size_t, 6>;
    [[nodiscard]] const Fingerprint& fingerprint() const { return fingerprint_; }
    /// Unset if the caller waits no longer.
    [[nodiscard]] std::optional<bool> has_texts(const Fingerprint& texts) const;

private:
    /// Once a caller has been interrupted, its memory means something else.
    void require_waiting() const;

    int listener_;
    seccomp_notif notification_;
    Caller& caller_;
    const Roster& roster_;
    mutable Fingerprint fingerprint_{};
};

} // namespace cordon::sandbox
