#pragma once

#include "linux/warden/file_id.hpp"
#include "platform/posix/fd.hpp"

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <span>

namespace cordon::sandbox {

struct GitCommand;

/// A thread of the command, and the ways in which the broker looks into it. Those are kept between
/// its calls, since opening them costs more than using them.
class Caller {
public:
    explicit Caller(pid_t thread) : thread_(thread) {}

    [[nodiscard]] pid_t thread() const { return thread_; }
    [[nodiscard]] pid_t process() const;
    [[nodiscard]] std::string proc_path(std::string_view entry) const;
    /// The link in /proc to one of its descriptors, or for AT_FDCWD to its working folder.
    [[nodiscard]] std::string link_to(int fd) const;

    /// Each of these throws EFAULT unless all of it can be copied.
    void read(std::uint64_t address, std::span<char> into) const;
    void write(std::uint64_t address, std::span<const char> from) const;
    /// False where a container forbids process_vm_readv, so that /proc has to serve.
    static bool can_copy_directly();

    /// As `ps` shows it. A thread can give itself any name, so nothing unsafe may hang on it.
    [[nodiscard]] std::string name();
    /// The command line, word by word. The same goes for it.
    [[nodiscard]] std::vector<std::string> arguments() const;
    [[nodiscard]] mode_t umask();
    /// One of its process's limits, such as RLIMIT_NOFILE.
    [[nodiscard]] rlim_t limit(__rlimit_resource resource) const;
    [[nodiscard]] bool has_room_for_descriptor() const;

    /// The very file that the thread has open as `fd`.
    [[nodiscard]] posix::Fd borrow(int fd);
    /// Docker's default profile forbids it.
    static bool can_borrow();

    /// The last file that it was allowed to open for writing.
    void note_writable(FileId file) { writable_ = file; }
    [[nodiscard]] const std::optional<FileId>& last_writable() const { return writable_; }

    /// Remembered by GitCommands, since finding it takes a while.
    std::weak_ptr<GitCommand> git_command;

private:
    pid_t thread_;
    std::optional<FileId> writable_;
    // Each stops working if its thread has gone, even if another has its id by then.
    posix::Fd name_;
    posix::Fd status_;
    posix::Fd pidfd_;
};

} // namespace cordon::sandbox
