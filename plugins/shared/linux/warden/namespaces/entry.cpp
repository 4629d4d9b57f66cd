#include "linux/warden/namespaces/entry.hpp"

#include "linux/common/channel.hpp"
#include "linux/common/orders.hpp"
#include "linux/warden/file_id.hpp"

#include <linux/nsfs.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

namespace cordon::sandbox {
namespace {

/// The child alone keeps the channel, so that the launcher sees it close when the child is gone.
[[noreturn]] void wait_outside(pid_t child) {
    ::closefrom(0);
    ::waitpid(child, nullptr, 0);
    ::_exit(0);
}

void write_setting_of_namespace(const char* path, const std::string& text) {
    if (!posix::write_all(Fd(::open(path, O_WRONLY | O_CLOEXEC)).get(), text))
        throw posix::failure("set up the user namespace through", path);
}

/// A line for uid_map or gid_map, by which `id` is the same inside and outside.
std::string same_id(unsigned id) { return std::to_string(id) + " " + std::to_string(id) + " 1"; }

void bring_up_loopback() {
    const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq request{};
    std::ranges::copy(std::string_view("lo"), request.ifr_name);
    request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
    checked(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "set up the network namespace");
}

} // namespace

void enter_new_namespaces() {
    const uid_t user = ::geteuid();
    const gid_t group = ::getegid();
    constexpr int namespaces =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNET;
    checked(::unshare(namespaces), "make namespaces");
    write_setting_of_namespace("/proc/self/uid_map", same_id(user));
    write_setting_of_namespace("/proc/self/setgroups", "deny");
    write_setting_of_namespace("/proc/self/gid_map", same_id(group));
    // Only a child is in the new process namespace.
    if (const pid_t child = checked(::fork(), "start the warden"); child != 0) wait_outside(child);
    bring_up_loopback();
}

JoinedSession join_namespaces() {
    std::vector<Fd> shared;
    for (int number = first_file_descriptor; shared.size() < shared_namespaces.size(); ++number)
        shared.emplace_back(number);
    Fd commands_users = std::move(shared.back());
    shared.pop_back();
    Fd mounts_beneath = std::move(shared.back());
    shared.pop_back();
    // bwrap puts its command in a second user namespace, which has no say over the others.
    const Fd owner(
        checked(::ioctl(shared[0].get(), NS_GET_USERNS), "find the session's user namespace"));
    checked(::setns(owner.get(), CLONE_NEWUSER), "join the session's user namespace");
    for (const Fd& other : shared)
        checked(::setns(other.get(), 0), "join the session's namespaces");
    checked(::unshare(CLONE_NEWNS), "make a mount namespace");
    // Only a child is in the process namespace.
    if (const pid_t child = checked(::fork(), "start the warden"); child != 0) wait_outside(child);
    if (FileId::of(owner.get()) == FileId::of(commands_users.get())) commands_users = Fd();
    return {std::move(commands_users), std::move(mounts_beneath)};
}

} // namespace cordon::sandbox
