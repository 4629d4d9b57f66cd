#include "os/system.hpp"

#include "cordon/plugin/extensions.h"
#include "platform/posix/fd.hpp"

#include <fcntl.h>
#include <ifaddrs.h>
#include <netinet/in.h>
#include <pwd.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <mutex>

#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

extern char** environ; // NOLINT(*-redundant-declaration): macOS does not declare it.

namespace cordon::os {

#ifdef __APPLE__

System current_system() { return System::macos; }
bool is_inside_cordon() { return false; }
std::string organisation_folder() { return "/Library/Application Support/Cordon"; }
std::string runtime_folder() { return "/private/tmp/cordon-" + std::to_string(::geteuid()); }

std::string own_program() {
    std::array<char, 4096> path{};
    std::uint32_t size = path.size();
    ::_NSGetExecutablePath(path.data(), &size);
    return std::filesystem::canonical(path.data());
}

const std::vector<std::string>& system_paths() {
    static const std::vector<std::string> paths{"/bin",
                                                "/sbin",
                                                "/usr",
                                                "/etc",
                                                "/System/Library",
                                                "/System/Cryptexes",
                                                "/System/Volumes/Preboot/Cryptexes",
                                                "/Library/Apple",
                                                "/Library/Developer",
                                                "/Library/Frameworks",
                                                "/Library/Java",
                                                "/Library/Preferences",
                                                "/Applications/Xcode.app",
                                                "/var/db/timezone",
                                                "/var/db/dyld",
                                                "/var/select"};
    return paths;
}

#else

System current_system() { return System::linux_; }

bool is_inside_cordon() {
    // Only a broker knows this protocol.
    static const bool is_inside = static_cast<bool>(
        posix::Fd(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, CORDON_NESTING_PROTOCOL)));
    return is_inside;
}

std::string organisation_folder() { return "/etc/cordon"; }
std::string runtime_folder() { return "/tmp/cordon-" + std::to_string(::geteuid()); }

std::string own_program() {
    static const std::string path = std::filesystem::read_symlink("/proc/self/exe");
    return path;
}

const std::vector<std::string>& system_paths() {
    static const std::vector<std::string> paths{"/usr",
                                                "/bin",
                                                "/sbin",
                                                "/lib",
                                                "/lib32",
                                                "/lib64",
                                                "/etc",
                                                "/etc/resolv.conf",
                                                "/proc",
                                                "/sys/devices/system/cpu",
                                                "/nix/store",
                                                "/gnu/store",
                                                "/run/current-system"};
    return paths;
}

#endif

std::string hosts_file() { return "/etc/hosts"; }

const std::vector<std::string>& certificate_bundles() {
    static const std::vector<std::string> paths{"/etc/ssl/certs/ca-certificates.crt",
                                                "/etc/pki/tls/certs/ca-bundle.crt",
                                                "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    return paths;
}

std::string user_number() { return std::to_string(::geteuid()); }

std::vector<std::string> prepare_process(int argc, char** argv) {
    // A file opened later must not take a closed stream's place. Backends close these again.
    for (const int stream : {0, 1, 2}) {
        if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDWR | O_CLOEXEC) != stream)
            throw posix::failure("open", "/dev/null");
    }
    std::signal(SIGCHLD, SIG_DFL);
#ifdef __GLIBC__
    // Reading a policy makes about a megabyte of small objects. These spare it the system calls
    // that would grow and shrink the heap on the way.
    ::mallopt(M_TOP_PAD, 2 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 8 << 20);
#endif
    return {argv + std::min(argc, 1), argv + argc};
}

Environment environment() {
    Environment variables;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const auto equals = text.find('=');
        if (equals != std::string_view::npos)
            variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return variables;
}

std::string current_folder() {
    std::error_code error;
    std::string path = std::filesystem::current_path(error);
    if (error)
        throw Error("cannot tell the current folder: " + error.message(),
                    "`cd` to a folder that exists");
    return path;
}

static std::mutex account_buffer; // The C library has one for all threads.

std::string account_home() {
    const std::scoped_lock lock(account_buffer);
    const passwd* account = ::getpwuid(::geteuid());
    return account != nullptr ? account->pw_dir : "";
}

std::string home_of(const std::string& user) {
    const std::scoped_lock lock(account_buffer);
    const passwd* account = ::getpwnam(user.c_str());
    return account != nullptr ? account->pw_dir : "";
}

std::string from_native(std::string_view path) { return std::string(path); }
std::string to_native(std::string_view path) { return std::string(path); }

std::vector<std::string> split_path_list(std::string_view list) {
    const auto folders = split(list, ":");
    return {folders.begin(), folders.end()};
}

std::string join_path_list(const std::vector<std::string>& folders) { return join(folders, ":"); }

std::vector<Address> own_addresses() {
    ifaddrs* first = nullptr;
    if (::getifaddrs(&first) != 0) throw posix::failure("list", "this machine's addresses");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
    std::vector<Address> addresses;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
        if (family == AF_INET) {
            std::memcpy(&addresses.emplace_back(Address::v4(0, 0, 0, 0)).bytes[12],
                        &reinterpret_cast<sockaddr_in*>(entry->ifa_addr)->sin_addr, 4);
        } else if (family == AF_INET6) {
            std::memcpy(addresses.emplace_back().bytes.data(),
                        &reinterpret_cast<sockaddr_in6*>(entry->ifa_addr)->sin6_addr, 16);
        }
    }
    return addresses;
}

void fill_randomly(std::span<unsigned char, 64> bytes) {
    if (::getentropy(bytes.data(), bytes.size()) != 0) throw posix::failure("get", "random bytes");
}

void raise_descriptor_limit() {
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = std::min<rlim_t>(descriptors.rlim_max, 1 << 20);
    ::setrlimit(RLIMIT_NOFILE, &descriptors);
}

} // namespace cordon::os
