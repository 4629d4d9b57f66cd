#include "linux/warden/self_checks.hpp"

#include "cordon/path.hpp"
#include "linux/warden/caller.hpp"
#include "linux/warden/failure.hpp"

#include <dirent.h>
#include <sys/utsname.h>

#include <memory>

namespace cordon::sandbox {
namespace {

/// `access` goes by the file's mode alone, and `open` by Landlock too.
bool is_closed_by_landlock(const std::string& path) {
    return !posix::Fd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)) &&
           errno == EACCES && ::access(path.c_str(), R_OK) == 0;
}

/// Empty if none of its first few entries is one.
std::string some_file_in(const std::string& path) {
    const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir(path.c_str()), ::closedir);
    for (int tries_left = 32; folder && tries_left > 0; --tries_left) {
        const dirent* entry = ::readdir(folder.get());
        if (entry == nullptr) break;
        if (entry->d_type == DT_REG) return join_path(path, entry->d_name);
    }
    return {};
}

} // namespace

void require_readable_calls(pid_t child) try {
    // The child is a copy of this process, so it has the same thing at this address.
    static const char landmark = 1;
    char copy = 0;
    Caller caller(child);
    caller.read(reinterpret_cast<std::uint64_t>(&landmark), {&copy, 1});
    static_cast<void>(caller.umask());
    if (!posix::read_link(caller.link_to(AT_FDCWD))) throw Failure{errno};
} catch (const Failure& failure) {
    throw Error("the broker cannot look into the command's process: " +
                    posix::error_text(failure.error),
                "in a container, mount /proc and allow `process_vm_readv`; with AppArmor or "
                "SELinux, allow Cordon to trace its own children");
}

void require_readable_workspace(const Orders& orders) {
    const std::string& folder = orders.workspace;
    const bool is_granted_whole = is_within_any(folder, orders.files.readable) &&
                                  std::ranges::none_of(orders.files.holes, [&](const auto& hole) {
                                      return is_within(hole, folder);
                                  });
    if (!is_granted_whole ||
        !(is_closed_by_landlock(folder) || is_closed_by_landlock(some_file_in(folder))))
        return;
    throw Error("Landlock cannot grant " + ticked(folder) +
                    ", as happens on Docker Desktop's shared folders and on WSL's /mnt/c",
                std::string("move the project to a Docker volume, or to Linux's own disk") +
                    (orders.has_namespaces
                         ? "; or set `landlock-abi = 0` under this backend's table in config.toml"
                         : ""));
}

Error filter_refusal(int error) {
    if (error != EBUSY) {
        return Error(
            "cannot install the seccomp filter: " + posix::error_text(error),
            "in a container, allow the `seccomp` system call; gVisor and WSL 1 lack what it needs");
    }
    utsname system{};
    ::uname(&system);
    const bool is_wsl = lowercase(system.release).contains("microsoft");
    return Error(
        "something else already brokers this process's system calls, and Linux allows only one",
        is_wsl ? "WSL does so with mirrored networking: set `networkingMode=NAT` in .wslconfig, "
                 "and run `wsl --shutdown`"
               : "start Cordon outside the sandbox or container that does");
}

} // namespace cordon::sandbox
