#pragma once

#include "linux/common/locked.hpp"
#include "linux/warden/call.hpp"

#include <set>
#include <shared_mutex>

/// A Unix datagram can name its destination in memory, where the filter cannot look, and before
/// Linux 7.1 Landlock does not judge that name either. So the command first gets a stand-in: a
/// socket for sequenced packets, which ignores such names. Most programs never ask more of it.
///
/// When one binds it or names an allowed destination, a real socket takes its place. From then on
/// the broker itself sends all of the run's messages, since any descriptor might be swapped for
/// that socket between a check and the kernel's use of it.
namespace cordon::sandbox {

/// Those that any kind of socket has.
void copy_socket_settings(const Fd& from, const Fd& to);
/// Puts `socket` in place of the descriptor that the call names first.
void replace_first_argument(const Call& call, const Fd& socket);

class DatagramSockets {
public:
    void note_stand_in(const Fd& socket) { stand_ins_.lock()->insert(FileId::of(socket.get())); }
    [[nodiscard]] bool is_stand_in(const Fd& socket);
    [[nodiscard]] bool has_stand_ins() { return !stand_ins_.lock()->empty(); }

    /// A real socket with the stand-in's settings.
    static Fd make_real(const Fd& stand_in);
    /// Puts it in place of the stand-in, which is the caller's first argument. The call must not
    /// wait after this, since the caller would look as if it had a signal.
    void install(const Call& call, const Fd& real);

    /// Lets the kernel go on with a call that sends, unless the run has real sockets.
    [[nodiscard]] bool let_kernel_send(const Call& call);
    /// A thread that makes a call is done with its last.
    void note_call(pid_t thread) { senders_.lock()->erase(thread); }

private:
    void take_over_sending();
    void await_use_of_descriptor(pid_t thread);

    Locked<std::set<FileId>> stand_ins_;
    std::shared_mutex sending_;
    bool has_real_sockets_ = false;
    Locked<std::set<pid_t>> senders_; ///< The threads that have been left to the kernel.
};

} // namespace cordon::sandbox
