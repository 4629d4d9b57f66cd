#pragma once

#include "cordon/bound.hpp"

namespace cordon::sandbox {

using Paths = std::vector<std::string>;

/// The descriptors that a starter gets, after the standard three.
inline constexpr int channel_descriptor = 3;
inline constexpr int warden_descriptor = 4;
inline constexpr int late_arguments_descriptor = 5;
inline constexpr int first_file_descriptor = 6;
/// Tells the warden that no process namespace will clean up after it. Its one late argument, if it
/// gets any, is a temporary folder to remove.
inline constexpr std::string_view keeper_flag = "--keeper";

/// Tells the warden to make new namespaces, and to build the mounts of its orders in them.
inline constexpr std::string_view namespaces_flag = "--namespaces";
/// The same, but all except the mount namespace are those of another sandbox. They are passed from
/// first_file_descriptor on.
inline constexpr std::string_view join_flag = "--join";
inline constexpr auto shared_namespaces =
    std::to_array<const char*>({"net", "ipc", "pid", "mnt", "user"});
/// The same as the first, but only to try. It prints why if it cannot.
inline constexpr std::string_view probe_namespaces_flag = "--probe-namespaces";

/// Tells the warden only to try a launch. Then come 1 if it would have namespaces, the Landlock ABI
/// and a folder. It prints what the broker will lack, or fails and prints the cause and the fix on
/// a line each.
inline constexpr std::string_view probe_flag = "--probe";

/// What the kernel itself lets through. The broker narrows it to the policy.
struct FileGrants {
    Paths readable; ///< Includes the writable.
    Paths writable;
    Paths devices; ///< Opened for writing by the command itself.
    Paths holes;   ///< Files cut out of the readable trees.
    /// The readable trees hold more than the policy grants, so the broker must open every file.
    bool brokers_reads = false;
    /// /tmp is the run's own, and not the host's.
    bool has_private_tmp = false;
    bool has_private_dev = false;

    bool operator==(const FileGrants&) const = default;
};

/// What Mount::Kind::standard_devices has of the host's.
inline constexpr auto standard_devices = std::to_array<std::string_view>(
    {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"});

/// One part of the file system that a sandbox with namespaces sees.
struct Mount {
    enum class Kind : std::uint8_t {
        read_only, ///< This and the next two show the host's `source`.
        writable,
        device,
        private_copy, ///< The host's `place`, under the `layers` that are in the folder `source`.
        copied_file,  ///< The content of `source`, in a file that belongs to the user.
        link,         ///< `source` is its text.
        empty_folder,
        temporary_folder, ///< In memory, with the mode of /tmp.
        covering_folder,  ///< In memory, to hide what another mount has there.
        processes,
        standard_devices,
    };

    Kind kind{};
    std::string place;
    std::string source = {};
    Paths layers = {};        ///< The top one first. None to share the copy of the sandbox beneath.
    bool is_optional = false; ///< A copy that tools do without, so its failure is no news.
};

/// One command, and what it starts with.
struct Launch {
    std::vector<std::string> argv;
    std::vector<std::string> environment;
    std::string working_dir;
    std::uint64_t blocked_signals = 0;
    unsigned open_streams = 0; ///< Bit N for descriptor N.

    // Only in a live sandbox. Elsewhere the command inherits these from the caller.
    std::uint64_t ignored_signals = 0;
    unsigned umask = 0;
    int niceness = 0;
    std::vector<std::uint64_t> limits; ///< Soft and hard by turns.
};

/// Everything that the warden needs to set up a sandbox.
struct Orders {
    Launch launch;
    bool is_live = false; ///< It has no command of its own, and starts those that it is sent.
    bool is_above_another = false;
    bool has_no_tmp = false; ///< Neither its own nor the host's.

    int landlock_abi = 0;
    bool has_namespaces = false;
    bool in_session = false; ///< Its $TMP outlasts the command.
    FileGrants files;
    std::vector<Mount> mounts; ///< Empty unless the warden is to build them.
    std::string workspace;
    std::string temp_dir;
    Paths git_dirs;
    bool records_steps = false;
    Paths unrecorded; ///< Besides $TMP.

    std::uint64_t process_limit = 0; ///< Zero where there is none, or a cgroup holds it.
    std::uint64_t memory_limit = 0;
    bool limits_by_rlimit = false;
    bool has_cgroup = false;

    /// A live sandbox has a spawner, a spare minder and the command's own among its processes.
    [[nodiscard]] std::uint64_t helpers() const { return is_live ? 3 : 0; }
};

std::string encode(const Orders& orders);
Orders decode_orders(const std::string& bytes);
std::string encode(const Launch& launch);
Launch decode_launch(const std::string& bytes);
/// Only the broker needs these, so they are sent while the command starts.
std::string encode_broker_rules(const BoundPolicy& policy);
std::vector<Rule> decode_rules(const std::string& bytes);

} // namespace cordon::sandbox
