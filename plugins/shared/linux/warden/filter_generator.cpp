// Runs at build time and prints the seccomp filters as C++. Compiling one with libseccomp takes
// longer than a whole launch.
#include "linux/common/kernel.hpp"
#include "linux/warden/filter_options.hpp"
#include "platform/posix/fd.hpp"

#include <linux/btrfs.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <iostream>
#include <memory>
#include <vector>

namespace cordon::sandbox {
namespace {

using Conditions = std::vector<scmp_arg_cmp>;
using Values = std::initializer_list<unsigned>;
using Names = std::initializer_list<const char*>;

constexpr std::uint32_t broker = SCMP_ACT_NOTIFY;
constexpr std::uint32_t pretend_success = SCMP_ACT_ERRNO(0);

scmp_arg_cmp masked(unsigned argument, std::uint64_t mask, std::uint64_t value) {
    return {argument, SCMP_CMP_MASKED_EQ, mask, value};
}
/// The kernel ignores the upper half of an int, so the filter must too.
scmp_arg_cmp equals(unsigned argument, std::uint64_t value) {
    return masked(argument, 0xFFFFFFFF, value);
}
scmp_arg_cmp has(unsigned argument, std::uint64_t flag) { return masked(argument, flag, flag); }

class Filter {
public:
    Filter() {
        ::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
        ::seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2);
    }

    void add(std::uint32_t action, int number, const Conditions& conditions = {}) {
        const int error =
            ::seccomp_rule_add_array(context_.get(), action, number,
                                     static_cast<unsigned>(conditions.size()), conditions.data());
        if (error != 0) throw Error("libseccomp refuses a rule for call " + std::to_string(number));
    }

    void add(std::uint32_t action, Names names, const Conditions& conditions = {}) {
        for (const char* name : names) {
            const int number = ::seccomp_syscall_resolve_name(name);
            if (number == __NR_SCMP_ERROR)
                throw Error(std::string("libseccomp does not know ") + name);
            // A negative number is a call that this architecture lacks.
            if (number >= 0) add(action, number, conditions);
        }
    }

    [[nodiscard]] std::vector<sock_filter> program() const {
        // libseccomp cannot express a range of calls.
        std::vector<sock_filter> program{
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, kernel::last_known_syscall, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS)};
        const posix::Fd buffer(::memfd_create("filter", 0));
        if (::seccomp_export_bpf(context_.get(), buffer.get()) != 0)
            throw Error("libseccomp cannot compile the filter");
        ::lseek(buffer.get(), 0, SEEK_SET);
        for (sock_filter step{}; ::read(buffer.get(), &step, sizeof step) == sizeof step;)
            program.push_back(step);
        return program;
    }

private:
    std::unique_ptr<void, void (*)(void*)> context_{::seccomp_init(SCMP_ACT_ALLOW),
                                                    ::seccomp_release};
};

void add_file_calls(Filter& filter, bool brokers_reads, bool shares_host) {
    // O_PATH gives no access to content, and makes the kernel ignore the other flags.
    for (const auto& [name, flags] : {std::pair("open", 1U), std::pair("openat", 2U)}) {
        if (brokers_reads) {
            filter.add(broker, {name}, {masked(flags, O_PATH, 0)});
            continue;
        }
        for (const unsigned writes : Values{O_WRONLY, O_RDWR, O_CREAT, O_TRUNC})
            filter.add(broker, {name}, {masked(flags, O_PATH | writes, writes)});
        // See ancestors.hpp.
        if (shares_host)
            filter.add(broker, {name}, {masked(flags, O_PATH | O_DIRECTORY, O_DIRECTORY)});
    }
    if (brokers_reads) filter.add(broker, {"execve", "execveat"});
    filter.add(broker, {"creat", "mkdir", "mkdirat", "mknod", "mknodat", "symlink", "symlinkat",
                        "link", "linkat", "unlink", "unlinkat", "rmdir", "rename", "renameat",
                        "renameat2", "truncate"});
    filter.add(broker, {"chmod", "fchmod", "fchmodat", "chown", "lchown", "fchown", "fchownat",
                        "utime", "utimes", "futimesat", "utimensat", "setxattr", "lsetxattr",
                        "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"});
    filter.add(broker, kernel::sys_fchmodat2);

    // See Handovers::let_lock.
    filter.add(broker, {"flock"});
    for (const unsigned command : Values{F_OFD_SETLK, F_OFD_SETLKW})
        filter.add(broker, {"fcntl"}, {equals(1, command)});

    // A lease would let the command stall each of the host's programs that opens the file.
    filter.add(SCMP_ACT_ERRNO(EINVAL), {"fcntl"}, {equals(1, F_SETLEASE)});

    // These change a file through a descriptor that is open only for reading.
    constexpr auto ext4_set_version = _IOW('f', 4, long);
    constexpr auto fat_set_attributes = _IOW('r', 0x11, std::uint32_t);
    for (const unsigned long request : std::initializer_list<unsigned long>{
             FS_IOC_SETFLAGS, FS_IOC32_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION,
             ext4_set_version, fat_set_attributes, FS_IOC_ENABLE_VERITY,
             FS_IOC_SET_ENCRYPTION_POLICY, BTRFS_IOC_SUBVOL_CREATE, BTRFS_IOC_SUBVOL_CREATE_V2,
             BTRFS_IOC_SNAP_CREATE, BTRFS_IOC_SNAP_CREATE_V2, BTRFS_IOC_SNAP_DESTROY,
             BTRFS_IOC_SNAP_DESTROY_V2, BTRFS_IOC_SUBVOL_SETFLAGS}) {
        filter.add(SCMP_ACT_ERRNO(ENOTTY), {"ioctl"}, {equals(1, request)});
    }
}

void add_refusals(Filter& filter) {
    // The first three keep their flags in memory, where a filter cannot look; callers fall back. An
    // inner Landlock sandbox would not bind the broker, so it must not seem to work.
    filter.add(SCMP_ACT_ERRNO(ENOSYS),
               {"openat2", "clone3", "io_uring_setup", "io_uring_enter", "io_uring_register",
                "landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self", "add_key",
                "request_key", "keyctl", "uselib"});
    filter.add(SCMP_ACT_ERRNO(EPERM), {"mount",
                                       "umount2",
                                       "pivot_root",
                                       "chroot",
                                       "setns",
                                       "open_tree",
                                       "move_mount",
                                       "fsopen",
                                       "fsconfig",
                                       "fsmount",
                                       "fspick",
                                       "mount_setattr",
                                       "open_by_handle_at",
                                       "bpf",
                                       "perf_event_open",
                                       "userfaultfd",
                                       "fanotify_init",
                                       "syslog",
                                       "acct",
                                       "quotactl"});
    filter.add(SCMP_ACT_ERRNO(EPERM), {"unshare", "clone"}, {has(0, CLONE_NEWUSER)});
    for (const unsigned request : Values{TIOCSTI, TIOCLINUX, TIOCSETD})
        filter.add(SCMP_ACT_ERRNO(EPERM), {"ioctl"}, {equals(1, request)});
    // The broker cannot read the calls of a process that hides its memory.
    filter.add(pretend_success, {"prctl"}, {equals(0, PR_SET_DUMPABLE), {1, SCMP_CMP_NE, 1, 0}});
    // Once the broker is gone, the command's own listener would get to answer in its place.
    filter.add(SCMP_ACT_ERRNO(EBUSY), {"seccomp"}, {has(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
}

void add_datagram_calls(Filter& filter) {
    constexpr unsigned type_bits = 0xF;
    for (const unsigned type : Values{SOCK_DGRAM, SOCK_RAW})
        filter.add(broker, {"socketpair"},
                   {{0, SCMP_CMP_EQ, AF_UNIX, 0}, masked(1, type_bits, type)});
    filter.add(broker, {"sendto"}, {masked(3, MSG_FASTOPEN, 0), {4, SCMP_CMP_NE, 0, 0}});
    filter.add(broker, {"sendmmsg"}, {masked(3, MSG_FASTOPEN, 0)});
    filter.add(broker, {"sendmsg"}, {masked(2, MSG_FASTOPEN | filter::unbrokered_send, 0)});
}

void add_socket_calls(Filter& filter, bool shares_host) {
    filter.add(broker, {"socket", "connect", "bind", "listen"});
    filter.add(SCMP_ACT_ERRNO(EOPNOTSUPP), {"socketpair"}, {{0, SCMP_CMP_NE, AF_UNIX, 0}});
    // TCP Fast Open connects without calling connect.
    filter.add(SCMP_ACT_ERRNO(EOPNOTSUPP), {"sendto", "sendmmsg"}, {has(3, MSG_FASTOPEN)});
    filter.add(SCMP_ACT_ERRNO(EOPNOTSUPP), {"sendmsg"}, {has(2, MSG_FASTOPEN)});
    if (!shares_host) return;
    filter.add(broker, {"accept", "accept4"});
    // glibc's resolver gives up if it cannot set these on what it takes for a UDP socket.
    filter.add(pretend_success, {"setsockopt"}, {equals(1, IPPROTO_IP), equals(2, IP_RECVERR)});
    filter.add(pretend_success, {"setsockopt"}, {equals(1, IPPROTO_IPV6), equals(2, IPV6_RECVERR)});
    // Joining a group is announced to the network.
    for (const unsigned option : Values{IP_ADD_MEMBERSHIP, IP_ADD_SOURCE_MEMBERSHIP,
                                        MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP})
        filter.add(SCMP_ACT_ERRNO(ENODEV), {"setsockopt"},
                   {equals(1, IPPROTO_IP), equals(2, option)});
    for (const unsigned option :
         Values{IPV6_ADD_MEMBERSHIP, MCAST_JOIN_GROUP, MCAST_JOIN_SOURCE_GROUP})
        filter.add(SCMP_ACT_ERRNO(ENODEV), {"setsockopt"},
                   {equals(1, IPPROTO_IPV6), equals(2, option)});
    // A source route would carry a loopback connection's packets elsewhere.
    filter.add(SCMP_ACT_ERRNO(EPERM), {"setsockopt"},
               {equals(1, IPPROTO_IP), equals(2, IP_OPTIONS)});
    for (const unsigned option : Values{IPV6_RTHDR, IPV6_2292PKTOPTIONS}) {
        filter.add(SCMP_ACT_ERRNO(EPERM), {"setsockopt"},
                   {equals(1, IPPROTO_IPV6), equals(2, option)});
    }
}

/// `posix_spawn` resets every signal, so each one that is watched costs each spawn a brokered call.
/// Most real-time signals are therefore watched where they are sent instead.
void add_signal_calls(Filter& filter, unsigned options) {
    // The others cannot be handled, or a thread brings them on itself.
    for (const unsigned signal :
         Values{SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCHLD, SIGCONT,
                SIGTSTP, SIGURG, SIGXCPU, SIGVTALRM, SIGPROF, SIGWINCH, SIGIO, SIGPWR,
                filter::last_watched_signal})
        filter.add(broker, {"rt_sigaction"}, {equals(0, signal), {1, SCMP_CMP_NE, 0, 0}});
    filter.add(broker, {"timer_create"}, {{1, SCMP_CMP_NE, 0, 0}});
    filter.add(broker, {"fcntl"}, {equals(1, F_SETSIG)});
    if ((options & filter::brokers_signals) != 0) return;
    filter.add(broker, {"kill", "tkill", "rt_sigqueueinfo"},
               {{1, SCMP_CMP_GT, filter::last_watched_signal, 0}});
    filter.add(broker, {"tgkill", "rt_tgsigqueueinfo"},
               {{2, SCMP_CMP_GT, filter::last_watched_signal, 0}});
}

void add_process_calls(Filter& filter, unsigned options) {
    if ((options & filter::brokers_signals) != 0) {
        filter.add(broker, {"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"});
        filter.add(broker, {"fcntl"}, {equals(1, F_SETOWN)});
        filter.add(SCMP_ACT_ERRNO(EINVAL), {"fcntl"}, {equals(1, F_SETOWN_EX)});
        for (const unsigned request : Values{FIOSETOWN, SIOCSPGRP})
            filter.add(SCMP_ACT_ERRNO(EPERM), {"ioctl"}, {equals(1, request)});
        filter.add(SCMP_ACT_ERRNO(ENOSYS), {"pidfd_send_signal"});
    }
    filter.add(
        broker,
        {"prlimit64", "sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr"},
        {{0, SCMP_CMP_NE, 0, 0}});
    for (const auto& [name, of_process] :
         {std::pair("setpriority", 0U), std::pair("ioprio_set", 1U)}) {
        filter.add(broker, {name}, {{0, SCMP_CMP_NE, of_process, 0}});
        filter.add(broker, {name}, {{1, SCMP_CMP_NE, 0, 0}});
    }
    if ((options & filter::sees_handlers) != 0) add_signal_calls(filter, options);
    if ((options & filter::brokers_reads) != 0) {
        // A debugger must not look into a program before the broker has.
        filter.add(broker, {"ptrace", "process_vm_readv"});
    } else {
        for (const unsigned attaches : Values{PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE})
            filter.add(broker, {"ptrace"}, {equals(0, attaches)});
    }
    if ((options & filter::shares_host) != 0) {
        filter.add(broker, {"shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl",
                            "msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"});
    } else {
        filter.add(broker, {"ioctl"}, {equals(1, TIOCSPGRP)});
        filter.add(broker, {"setuid", "setgid", "setreuid", "setregid", "setresuid", "setresgid"});
    }
}

/// Prints the program, and returns what refers to it.
std::string print_program(const Filter& filter, const std::string& name) {
    const auto program = filter.program();
    std::cout << "inline sock_filter " << name << "[] = {\n";
    for (const sock_filter& step : program)
        std::cout << '{' << step.code << ',' << +step.jt << ',' << +step.jf << ',' << step.k
                  << "U},\n";
    std::cout << "};\n";
    return "{" + std::to_string(program.size()) + "," + name + "}";
}

void print_filters() {
    // Otherwise libseccomp asks what the building machine can do, and that may be an emulator.
    constexpr unsigned level_with_brokers = 5;
    ::seccomp_api_set(level_with_brokers);
    std::cout << "#pragma once\n#include <linux/filter.h>\n";
    std::string table;
    for (unsigned options = 0; options < filter::variants; ++options) {
        Filter filter;
        add_file_calls(filter, (options & filter::brokers_reads) != 0,
                       (options & filter::shares_host) != 0);
        add_socket_calls(filter, (options & filter::shares_host) != 0);
        if ((options & filter::brokers_datagrams) != 0) add_datagram_calls(filter);
        add_process_calls(filter, options);
        add_refusals(filter);
        table += print_program(filter, "seccomp_program_" + std::to_string(options)) + ",";
    }
    std::cout << "inline const sock_fprog seccomp_programs[] = {" << table << "};\n";

    Filter second;
    second.add(SCMP_ACT_ERRNO(EINVAL), {"sendmsg"}, {has(2, filter::unbrokered_send)});
    const std::string program = print_program(second, "no_unbrokered_send_steps");
    std::cout << "inline const sock_fprog no_unbrokered_send = " << program << ";\n";
}

} // namespace
} // namespace cordon::sandbox

int main() try {
    cordon::sandbox::print_filters();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
