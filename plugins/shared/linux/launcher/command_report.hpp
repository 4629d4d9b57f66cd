#pragma once

#include "cordon/plugin/backend.hpp"
#include "linux/common/channel.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace cordon::sandbox {

/// Takes what the warden says about one command. Refusals go on to the command's host, and the rest
/// to whoever waits for it. Any thread may use this.
class CommandReport {
public:
    explicit CommandReport(plugin::Host host) : host_(&host.raw) {}

    /// Calls `use` with the command's host, unless that has gone. Returns whether it did.
    template <class Use>
    bool with_host(Use use) const {
        const std::scoped_lock lock(host_mutex_);
        if (host_ != nullptr) use(plugin::Host(*host_));
        return host_ != nullptr;
    }
    void forget_host();

    void add(const message::Refused& refusal);
    void add(const message::RefusedByBroker& refusal) const;
    void add(message::ServeNested& inner) const;
    void add(const message::ClosedFeature& closed);
    void add(const message::Remark& remark);
    void add(const message::HitLimit& limit);
    void add(const message::Stopped& stop);
    void add(const message::Finished& end);
    void add(const message::NotStarted& failure);
    /// No more will be said of the command. If it has not been seen to end, it was killed.
    void add(const message::CommandGone& gone);

    void add_note(const std::string& line);

    [[nodiscard]] bool has_outcome() const;
    /// Each stop, and then the end. Throws if the command did not start.
    cordon_outcome await_outcome();
    void await_gone();
    [[nodiscard]] std::string note() const;

private:
    void explain_end(int wait_status);
    void announce(cordon_outcome outcome);

    mutable std::mutex host_mutex_;
    const cordon_host* host_;

    mutable std::mutex mutex_; ///< For the members below.
    std::condition_variable changed_;
    std::deque<cordon_outcome> outcomes_;
    bool has_ended_ = false;
    bool is_gone_ = false;
    bool is_out_of_memory_ = false;
    std::string note_;
    std::vector<std::string> made_empty_;
    std::vector<std::string> missed_in_tmp_;
    std::set<message::ClosedFeature::Feature> closed_features_;
    std::map<message::Remark::Kind, std::uint16_t> remarks_; ///< With the first port of each.
};

/// The reports of a sandbox's commands, by their numbers. Any thread may use this.
class CommandReports {
public:
    /// `host` is the sandbox's own, for number zero.
    explicit CommandReports(plugin::Host host) : own_(std::make_shared<CommandReport>(host)) {}

    [[nodiscard]] CommandReport& own() const { return *own_; }
    /// The sandbox's own, for a command that it does not know.
    [[nodiscard]] std::shared_ptr<CommandReport> of(message::CommandNumber command) const;
    [[nodiscard]] std::vector<std::shared_ptr<CommandReport>> all() const;

    /// Throws once the sandbox has ended.
    std::pair<message::CommandNumber, std::shared_ptr<CommandReport>> open(plugin::Host host);
    void close(message::CommandNumber command);
    /// The sandbox has ended, and every command with it.
    void close_all();

private:
    std::shared_ptr<CommandReport> own_;
    mutable std::mutex mutex_;
    std::map<message::CommandNumber, std::shared_ptr<CommandReport>> by_number_;
    message::CommandNumber last_number_ = 0;
    bool has_ended_ = false;
};

} // namespace cordon::sandbox
