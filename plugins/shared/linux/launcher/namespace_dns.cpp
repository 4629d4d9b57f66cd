#include "linux/launcher/namespace_dns.hpp"

#include "linux/common/sockets.hpp"

#include <linux/nsfs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace cordon::sandbox {
namespace {

/// Prepared in full beforehand: the child of a threaded process must not allocate.
struct Job {
    int user_namespace;
    int network_namespace;
    std::vector<SocketAddress> addresses;
    std::vector<int> sockets;
};

// ---- Runs in the child: system calls only. ----

void add_address(int socket, const SocketAddress& address, std::size_t alias) {
    if (address.family() == AF_INET) {
        ifreq request{};
        std::ranges::copy(std::array{'l', 'o', ':', static_cast<char>('a' + alias)},
                          request.ifr_name);
        std::memcpy(&request.ifr_addr, address.get(), sizeof(sockaddr_in));
        ::ioctl(socket, SIOCSIFADDR, &request);
        return;
    }
    const struct {
        in6_addr address;
        std::uint32_t prefix_length;
        int interface;
    } request{reinterpret_cast<const sockaddr_in6&>(address.storage).sin6_addr, 128, 1};
    ::ioctl(socket, SIOCSIFADDR, &request);
}

bool run_job(Job& job) {
    if (::setns(job.user_namespace, CLONE_NEWUSER) != 0 ||
        ::setns(job.network_namespace, CLONE_NEWNET) != 0)
        return false;
    for (std::size_t i = 0; i < job.addresses.size(); ++i) {
        const SocketAddress& address = job.addresses[i];
        const int socket = ::socket(address.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0);
        add_address(socket, address, i);
        set_socket_option(socket, SOL_IP, IP_FREEBIND, 1);
        set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1); // A session's sandboxes share it.
        if (::bind(socket, address.get(), address.size) == 0) {
            job.sockets[i] = socket;
        } else {
            ::close(socket);
        }
    }
    return true;
}

// ---- Runs in the parent. ----

std::vector<SocketAddress> name_server_addresses() {
    // Resolvers fall back on the first. The others make them believe that both families are up.
    std::vector<Address> addresses{
        loopback_v4, Address::v4(192, 0, 0, 8),
        Address{{0xFD, 0xC0, 0x4D, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}};
    const std::string settings = posix::read_file("/etc/resolv.conf");
    for (const std::string_view line : split(settings, "\n")) {
        const auto fields = split(line, " \t\r");
        const auto address = fields.size() > 1 && fields[0] == "nameserver"
                                 ? Address::parse(fields[1])
                                 : std::nullopt;
        if (address && addresses.size() < 8) addresses.push_back(*address);
    }
    std::vector<SocketAddress> result;
    result.reserve(addresses.size());
    for (const Address& address : addresses) result.emplace_back(Endpoint{address, 53});
    return result;
}

} // namespace

std::vector<Fd> open_namespace_dns(const Fd& network_namespace) {
    const Fd owner(checked(::ioctl(network_namespace.get(), NS_GET_USERNS),
                           "find the sandbox's user namespace"));
    Job job{owner.get(), network_namespace.get(), name_server_addresses(), {}};
    job.sockets.assign(job.addresses.size(), -1);

    // Only a process with one thread may join a user namespace, and only with memory of its own.
    // Descriptors are shared, so it need only say which ones it opened.
    auto [results, child_end] = Channel::make_pair();
    const auto child = static_cast<pid_t>(
        checked(::syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0), "start a helper"));
    const std::size_t size = job.sockets.size() * sizeof(int);
    if (child == 0)
        ::_exit(run_job(job) && ::write(child_end.get(), job.sockets.data(), size) > 0 ? 0 : 1);
    int status = 0;
    ::waitpid(child, &status, 0);
    if (status != 0 || ::recv(results.get(), job.sockets.data(), size, MSG_DONTWAIT) < 0) {
        throw Error("cannot enter the sandbox's network namespace");
    }
    std::vector<Fd> sockets;
    for (const int socket : job.sockets) {
        if (socket >= 0) sockets.emplace_back(socket);
    }
    return sockets;
}

} // namespace cordon::sandbox
