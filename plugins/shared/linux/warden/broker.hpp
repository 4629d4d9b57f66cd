#pragma once

#include "linux/warden/command_start.hpp"
#include "linux/warden/files/exec_calls.hpp"
#include "linux/warden/handovers.hpp"
#include "linux/warden/net/socket_calls.hpp"
#include "linux/warden/process/system_v.hpp"

namespace cordon::sandbox {

/// Takes the system calls that the filter holds back, judges them, and performs them for the
/// command. It starts to serve as soon as it is made, and must last as long as the warden.
class Broker {
public:
    /// The policy's `rules` are read from there while the command loads.
    Broker(const Orders& orders, const Channel& launcher, StartedCommand command,
           SharedFiles shared, Streams& streams, Fd rules, SandboxesBeneath beneath);

    /// Call when a command has ended, for what it closed by ending.
    void note_command_end();
    /// Call once all processes have ended.
    void finish();

    /// Every call that comes after this is judged by these.
    void replace_rules(Orders orders, std::vector<Rule> rules) {
        files().put_in_force(std::move(orders), std::move(rules));
    }

    // What the supervisor looks after.
    Roster& roster() { return roster_; }
    Steps& steps() { return steps_; }
    Streams& streams() { return streams_; }
    [[nodiscard]] const Doorbell& doorbell() const { return doorbell_; }
    Workers& workers() { return workers_; }
    Waits& waits() { return waits_; }
    Tracer& tracer() { return tracer_; }
    Servers& servers() { return network_.servers; }

private:
    class Worker;

    FileState& files();
    /// Makes `context`, or makes it anew if the rules have been replaced.
    FileContext& refresh(std::optional<FileContext>& context);
    void check_loaded_program(pid_t process);

    const Orders& orders_;
    const Channel& launcher_;
    StartedCommand command_;
    SharedFiles shared_;
    Streams& streams_;
    Roster roster_;
    Steps steps_{launcher_};
    GitCommands git_commands_;
    Fd rules_;
    Doorbell doorbell_;
    Restarts restarts_;
    Tracer tracer_;
    Workers workers_;
    Waits waits_;
    Handovers handovers_;
    ExecCalls execs_;
    NetworkState network_;
    SystemV system_v_;
    std::once_flag reading_rules_;
    std::unique_ptr<FileState> files_;
    std::atomic<bool> has_files_ = false;
    std::optional<FileContext> supervisors_files_;
};

} // namespace cordon::sandbox
