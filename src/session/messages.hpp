#pragma once

#include "platform/linux/channel.hpp"
#include "run/account.hpp"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <termios.h>

/// What a client, which is `cordon run`, and the server that starts its command say to each other.
/// The client of a Cordon inside Cordon may be hostile.
namespace cordon::session {

using posix::Descriptor;
using posix::Fd;

/// What a command would inherit from its caller, besides its variables and folder.
struct CallerState {
    std::uint64_t blocked_signals; ///< Like the next, bit N-1 for signal N.
    std::uint64_t ignored_signals;
    std::array<std::uint64_t, 2 * std::size_t{RLIM_NLIMITS}> limits;
    unsigned umask;
    int niceness;
    unsigned terminal_streams; ///< Bit N for descriptor N. The command gets a new terminal there.
    termios terminal_modes;
    winsize terminal_size;
};

/// All of a command that has no fixed size.
struct Request {
    PolicyOptions options;
    std::vector<std::string> argv;
    std::string backend;
    bool wants_report = false;
    os::Environment environment; ///< The caller's; or inside Cordon, the command's.
    std::string working_dir;
    Caller caller = {};
    BoundPolicy inner_policy = {}; ///< Only inside Cordon.
};

Descriptor attach(const Request& request);
Request read_request(const Descriptor& attachment);

namespace message {

// ---- From the client ----

struct Run {
    Descriptor request;
    CallerState caller;
    std::vector<Descriptor> streams; ///< Empty for one that is closed, or is the terminal.
    Descriptor working_dir;          ///< Only inside Cordon.
};

struct Signal {
    int number;
};

struct Describe {};

/// Inside Cordon, this comes first.
struct AskFolders {
    std::uint64_t version;
    std::string session; ///< Empty for none.
    std::string workspace;
};

/// Inside `cordon agent`, this may come first instead. With no `event`, Run follows.
struct FromAgent {
    std::uint64_t version;
    Descriptor event; ///< What one of the agent's hooks was told. The answer is Finished.
};

// ---- From the server ----

/// The first answer to Run, which shows that the server is alive.
struct Heard {};
/// Cordon has been upgraded since the server started. Like the next, nothing has been started.
struct Outdated {};
struct NoLiveSessions {};

struct Folders {
    std::string temp_dir;
    std::string cache_dir;
    std::vector<ToolCache> tool_caches;
};

/// Until this, the command has certainly not started.
struct Starting {
    std::string notice; ///< For standard error.
    Descriptor terminal_master;
};

struct ReportLine {
    std::string line;
};

struct Stopped {
    int signal;
};

struct Finished {
    int status;
    int signal;
    Descriptor text; ///< For standard error, if there is any.
};

struct Description {
    Descriptor cbor;
};

using Any = std::variant<Run, Signal, Describe, AskFolders, Heard, Outdated, NoLiveSessions,
                         Folders, Starting, ReportLine, Stopped, Finished, Description, FromAgent>;

/// Change this with any message, since the Cordon inside may be another release.
inline constexpr std::uint64_t version = 3;

} // namespace message

using Channel = posix::ChannelOf<message::Any>;

} // namespace cordon::session
