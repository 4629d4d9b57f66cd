#include "platform/posix/child_process.hpp"

#include "cordon/text.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

namespace cordon::posix {
namespace {

struct SpawnSettings {
    SpawnSettings() {
        ::posix_spawn_file_actions_init(&actions);
        ::posix_spawnattr_init(&attributes);
    }
    SpawnSettings(const SpawnSettings&) = delete;
    SpawnSettings& operator=(const SpawnSettings&) = delete;
    ~SpawnSettings() {
        ::posix_spawn_file_actions_destroy(&actions);
        ::posix_spawnattr_destroy(&attributes);
    }

    posix_spawn_file_actions_t actions{};
    posix_spawnattr_t attributes{};
};

} // namespace

ChildProcess::ChildProcess(const Options& options) {
    SpawnSettings settings;
    const int count = static_cast<int>(options.descriptors.size());
    // Copied out of the way first, so that placing one descriptor cannot overwrite the next.
    std::vector<Fd> sources;
    for (const int source : options.descriptors) {
        const int number = static_cast<int>(sources.size());
        if (const Fd& copy = sources.emplace_back(::fcntl(source, F_DUPFD_CLOEXEC, count))) {
            ::posix_spawn_file_actions_adddup2(&settings.actions, copy.get(), number);
        } else {
            ::posix_spawn_file_actions_addopen(&settings.actions, number, "/dev/null", O_RDWR, 0);
        }
    }
    int flags = POSIX_SPAWN_SETSIGMASK | (options.own_group ? POSIX_SPAWN_SETPGROUP : 0);
#ifdef __APPLE__
    flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#else
    ::posix_spawn_file_actions_addclosefrom_np(&settings.actions, count);
#endif
    sigset_t blocked;
    sigemptyset(&blocked);
    for (int signal = 1; signal < NSIG && signal <= 64; ++signal) {
        if (((options.blocked_signals >> (signal - 1)) & 1U) != 0) sigaddset(&blocked, signal);
    }
    ::posix_spawnattr_setsigmask(&settings.attributes, &blocked);
    ::posix_spawnattr_setflags(&settings.attributes, static_cast<short>(flags));

    const int error =
        ::posix_spawn(&pid_, options.argv.at(0).c_str(), &settings.actions, &settings.attributes,
                      c_array(options.argv).data(), c_array(options.environment).data());
    if (error != 0)
        throw Error("cannot start " + ticked(options.argv[0]) + ": " + error_text(error));
}

ChildProcess::~ChildProcess() {
    if (final_status_) return;
    ::kill(pid_, SIGKILL);
    wait();
}

int ChildProcess::wait(int flags) {
    if (final_status_) return *final_status_;
    int status = 0;
    while (::waitpid(pid_, &status, flags) < 0 && errno == EINTR) {
    }
    if (!WIFSTOPPED(status)) final_status_ = status;
    return status;
}

} // namespace cordon::posix
