#pragma once

#include "cordon/pattern/address.hpp"
#include "cordon/vocabulary.hpp"
#include "platform/linux/packet.hpp"

#include <variant>

/// What the launcher, in the `cordon` process, and the warden, inside the sandbox, say to each
/// other. A message that has an `Answer` is a question, and its `reply_to` takes that answer.
namespace cordon::sandbox::message {

using posix::Descriptor;
using posix::lend;

/// The launcher numbers the commands of a live sandbox from 1. Zero stands for the sandbox itself,
/// and so for the one command of any other.
using CommandNumber = std::uint64_t;

// ---- Answers ----

struct Done {
    int error = 0; ///< An errno.
};

struct Opened {
    Descriptor descriptor; ///< Empty on failure.
};

struct GuardedPaths {
    std::string paths; ///< Each ends with a zero byte.
};

struct StepBegun {
    Descriptor folder; ///< Empty if the step cannot be recorded.
    Descriptor hosts_root;
    std::uint64_t most_bytes = 0;
};

struct Namespaces {
    std::vector<Descriptor> descriptors; ///< In the order of `shared_namespaces`, but for the last.
    Descriptor users;
};

// ---- To the warden ----

struct Start {
    Descriptor orders;
    Descriptor rules;
    Descriptor lock_file;
    Descriptor link_ledger;
    Descriptor undo_records;         ///< The folder that holds every step, for Landlock to grant.
    std::vector<Descriptor> streams; ///< Standard input, output and error.
    std::vector<Descriptor> cgroups;
    std::vector<Descriptor> wardens_beneath; ///< Channels, for the questions of a sandbox above.
};

struct Signal {
    int number;
    CommandNumber command = 0;
};

struct Pause {
    using Answer = Done;
    bool holds_still; ///< Otherwise the processes go on.
    Descriptor reply_to = {};
};

/// Joins a client from outside to the run's server on `port`.
struct DialInside {
    std::uint16_t port;
    Descriptor client;
};

// ---- To the warden of a live sandbox ----

/// It goes on to the command's minder.
struct StartCommand {
    CommandNumber command;
    std::uint64_t time_limit_ms;
    Descriptor launch; ///< An encoded Launch.
    Descriptor terminal;
    Descriptor terminal_master;
    std::vector<Descriptor> streams; ///< An empty one is closed.
};

/// Nobody reads the command's terminal any more. This too goes on to the minder.
struct ReleaseCommand {
    CommandNumber command;
};

struct ReplaceRules {
    using Answer = Done;
    Descriptor orders;
    Descriptor rules;
    Descriptor reply_to = {};
};

struct OpenTerminal {
    using Answer = Opened;
    Descriptor reply_to = {};
};

/// The answer carries an attachment: each process's id, a space, its command line and a zero byte.
struct ListProcesses {
    using Answer = Opened;
    Descriptor reply_to = {};
};

struct OpenNamespaces {
    using Answer = Namespaces;
    Descriptor reply_to = {};
};

// The next three come from the warden of a sandbox above. Each fails unless the target is this
// sandbox's.

struct SignalProcesses {
    using Answer = Done;
    pid_t target; ///< A process, or a negated group.
    int signal;
    Descriptor reply_to = {};
};

struct AdmitClient {
    using Answer = Done;
    Address address;
    std::uint16_t port;
    Descriptor client;
    Descriptor reply_to = {};
};

struct ServesSocket {
    using Answer = Done;
    Descriptor file;
    Descriptor reply_to = {};
};

using ToSupervisor = std::variant<Signal, Pause, DialInside, StartCommand, ReleaseCommand,
                                  ReplaceRules, OpenTerminal, ListProcesses, OpenNamespaces,
                                  SignalProcesses, AdmitClient, ServesSocket>;

// ---- Between the warden, the spawner and the minders: see warden/live/spawner.hpp ----

struct MakeMinder {
    Descriptor channel;
};

struct MinderReady {
    pid_t pid;
};

// ---- While the command starts ----

/// The keeper has left the process group, so a kill of the group will not end it.
struct KeeperReady {};

/// From the command's process to the warden, just before its exec.
struct Confined {
    Descriptor seccomp_listener;
    unsigned filter_options;
    bool finishes_calls;
};

/// A line for the user about how the sandbox differs from its plan.
struct Notice {
    std::string text;
};

/// A private folder's overlay, as `fspick` gives it.
struct MountedCopy {
    Descriptor settings;
};

struct Started {};

struct Failed {
    std::string why;
    std::string fix = {};

    static Failed from(const std::exception& error) {
        const auto* explained = dynamic_cast<const Error*>(&error);
        return {error.what(), explained != nullptr ? explained->help() : ""};
    }
    [[noreturn]] void raise() const { throw Error(why, fix); }
};

// ---- To the launcher, once it runs ----

struct Stopped {
    int signal;
    CommandNumber command = 0;
};

/// For the sandbox itself, every other process is gone too.
struct Finished {
    int wait_status;
    CommandNumber command = 0;
};

/// All that the command left running has ended too.
struct CommandGone {
    CommandNumber command;
};

struct NotStarted {
    std::string why;
    CommandNumber command = 0;
};

struct HitLimit {
    Resource resource;
};

struct Refused {
    enum class Counts : std::uint8_t {
        always,
        if_host_has_it, ///< The sandbox cannot see the path, and the host may lack it too.
        if_still_empty, ///< The file was made, but could not be written.
    };

    Action action;
    std::string target;
    Counts counts = Counts::always;
    CommandNumber command = 0;
};

/// A write that the rules allow, and that the broker refused for a reason of its own.
struct RefusedByBroker {
    std::string path;
    std::string because;
    bool yields_to_grant;
    CommandNumber command = 0;
};

/// Something that no rule can open here. It is named if the command fails.
struct ClosedFeature {
    enum class Feature : std::uint8_t { other_ids, udp, named_datagrams, message_queues };

    Feature feature;
    CommandNumber command;
};

/// Something that the user should hear when the command ends.
struct Remark {
    enum class Kind : std::uint8_t {
        git_put_back,
        git_put_back_in_part,
        dropped_write,    ///< A file was refused for its content, when no call was left to fail.
        unpublished_port, ///< A server listens on `port`, where the host cannot reach it.
    };

    Kind kind;
    CommandNumber command;
    std::uint16_t port = 0;
};

/// The answer has no error if the policy allows the connection.
struct MayConnect {
    using Answer = Done;
    std::string target;
    CommandNumber command;
    Descriptor reply_to = {};
};

/// Asks what git on the host would run or obey in a repository.
struct ListGuarded {
    using Answer = GuardedPaths;
    std::string folder;
    Descriptor reply_to = {};
};

/// For a path under `ask write`. The answer has no error if a person agrees.
struct AskToWrite {
    using Answer = Done;
    std::string path;
    CommandNumber command;
    Descriptor reply_to = {};
};

struct BeginStep {
    using Answer = StepBegun;
    CommandNumber command;
    Descriptor reply_to = {};
};

struct ReclaimTerminal {
    using Answer = Done;
    Descriptor reply_to = {};
};

struct ServeDns {
    Descriptor queries;
};

/// What comes of DialInside.
struct Relay {
    Descriptor inside;
    Descriptor outside;
};

/// The answer carries the channel for Connect, which the gateway's thread reads.
struct OpenNetwork {
    using Answer = Opened;
    Descriptor seccomp_listener;
    Descriptor landing;
    std::uint16_t landing_port;
    Descriptor network_namespace;
    Descriptor reply_to = {};
};

/// For cordon_nesting_1.
struct ServeNested {
    Descriptor socket;
    CommandNumber command;
};

/// A server inside listens on `port`, and the host's programs may reach it.
struct Publish {
    using Answer = Done;
    std::uint16_t port;
    Descriptor reply_to = {};
};

/// The answer carries the host's socket file at `path`, if there is one.
struct OpenSocket {
    using Answer = Opened;
    std::string path;
    Descriptor reply_to = {};
};

using ToLauncher =
    std::variant<Failed, Stopped, Finished, CommandGone, NotStarted, HitLimit, Refused, ServeNested,
                 RefusedByBroker, ClosedFeature, ListGuarded, BeginStep, ReclaimTerminal, ServeDns,
                 Relay, OpenNetwork, Publish, OpenSocket, AskToWrite, Remark, MayConnect>;

/// Connects `socket`, and then ends the brokered `call`.
struct Connect {
    std::uint64_t call;
    Address address;
    std::uint16_t port;
    bool saw_no_server; ///< The warden saw nothing listen there.
    Descriptor socket;
    CommandNumber command;
};

using Any = std::variant<Done, Opened, GuardedPaths, Start, Signal, Pause, DialInside, KeeperReady,
                         Confined, MountedCopy, Notice, Started, Failed, Stopped, Finished,
                         NotStarted, HitLimit, Refused, RefusedByBroker, ClosedFeature, ListGuarded,
                         ReclaimTerminal, ServeDns, Relay, OpenNetwork, Publish, OpenSocket,
                         Connect, Namespaces, StartCommand, ReleaseCommand, ReplaceRules,
                         OpenTerminal, ListProcesses, OpenNamespaces, SignalProcesses, AdmitClient,
                         ServesSocket, MakeMinder, MinderReady, ServeNested, CommandGone, BeginStep,
                         StepBegun, AskToWrite, Remark, MayConnect>;

} // namespace cordon::sandbox::message
