#include "linux/launcher/live_warden.hpp"

#include "linux/launcher/linux_plan.hpp"

#include <csignal>

namespace cordon::sandbox {
namespace {

class LiveCommand final : public plugin::Process {
public:
    LiveCommand(WardenProcess& warden, plugin::Host host) : warden_(warden.channel()) {
        std::tie(number_, report_) = warden.reports().open(host);
    }
    LiveCommand(const LiveCommand&) = delete;
    LiveCommand& operator=(const LiveCommand&) = delete;
    ~LiveCommand() override {
        if (!is_gone_) warden_.send(message::Signal{SIGKILL, number_});
        report_->forget_host();
    }

    [[nodiscard]] message::CommandNumber number() const { return number_; }

    void signal(int signal) override { warden_.send(message::Signal{signal, number_}); }

    cordon_outcome wait() override {
        if (!has_ended_) {
            const cordon_outcome outcome = report_->await_outcome();
            has_ended_ = outcome.kind != CORDON_STOPPED;
            return outcome;
        }
        warden_.send(message::ReleaseCommand{number_});
        report_->await_gone();
        is_gone_ = true;
        return {CORDON_EXITED, 0};
    }

    [[nodiscard]] std::string note() const override { return report_->note(); }

private:
    const Channel& warden_;
    message::CommandNumber number_ = 0;
    std::shared_ptr<CommandReport> report_;
    bool has_ended_ = false;
    bool is_gone_ = false;
};

/// Those that hold for a whole sandbox.
std::map<Resource, std::uint64_t> limits_of(const BoundPolicy& policy) {
    std::map<Resource, std::uint64_t> limits;
    for (const Limit& limit : policy.limits) {
        if (limit.resource != Resource::time) limits[limit.resource] = limit.value;
    }
    return limits;
}

Launch launch_of(const cordon_command_1& command, const Orders& orders) {
    Launch launch{.argv = plugin::strings_of(command.argv),
                  .environment =
                      environment_inside(orders, plugin::strings_of(command.environment)),
                  .working_dir = command.working_dir,
                  .blocked_signals = command.blocked_signals,
                  .ignored_signals = command.ignored_signals,
                  .umask = command.umask,
                  .niceness = command.niceness,
                  .limits = {command.limits, command.limits + 2 * command.limit_count}};
    for (const unsigned stream : {0U, 1U, 2U}) {
        if (command.streams[stream] >= 0) launch.open_streams |= 1U << stream;
    }
    return launch;
}

} // namespace

LiveWarden::LiveWarden(std::unique_ptr<WardenProcess> warden, const LinuxPlan& plan,
                       Footing footing)
    : warden_(std::move(warden)), orders_(plan.orders()), links_(plan.files().links),
      private_copies_(plan.files().private_copies), limits_(limits_of(plan.policy())),
      footing_(std::move(footing)) {}

std::vector<Fd> LiveWarden::namespaces() const {
    auto answer = warden_->channel().ask(message::OpenNamespaces{});
    if (answer) answer->descriptors.push_back(std::move(answer->users));
    std::vector<Fd> namespaces;
    for (std::size_t i = 0; answer && i < answer->descriptors.size() && answer->descriptors[i]; ++i)
        namespaces.push_back(answer->descriptors[i].take());
    if (namespaces.size() != shared_namespaces.size())
        throw Error("cannot reach the session's namespaces", "run the command again");
    return namespaces;
}

cordon_outcome LiveWarden::wait() {
    const auto finish = [&] {
        warden_->stop_publishing();
        warden_->release_holdings();
        warden_->reports().close_all();
    };
    try {
        const cordon_outcome outcome = warden_->wait();
        finish();
        return outcome;
    } catch (...) {
        finish();
        throw;
    }
}

bool LiveWarden::has_current_holdings() const {
    const auto holdings = warden_->holdings().lock();
    return *holdings && (*holdings)->are_current();
}

bool LiveWarden::is_current(const std::string& working_dir) const {
    const bool can_enter = !orders_.has_namespaces || working_dir == orders_.launch.working_dir ||
                           is_within_any(working_dir, orders_.files.readable);
    const std::scoped_lock lock(footing_mutex_);
    return has_current_holdings() && can_enter && footing_.is_unchanged();
}

bool LiveWarden::update(plugin::LivePlan& plan) {
    const auto& next = static_cast<const LinuxPlan&>(plan);
    const Orders& orders = next.orders();
    const std::scoped_lock lock(footing_mutex_);
    if (orders.files != orders_.files || next.files().links != links_ ||
        orders.landlock_abi != orders_.landlock_abi || limits_of(next.policy()) != limits_ ||
        next.files().private_copies != private_copies_ || !footing_.holds_same_files() ||
        !has_current_holdings())
        return false;
    Orders in_force = orders_;
    in_force.git_dirs = orders.git_dirs;
    const Fd encoded = posix::make_attachment(encode(in_force));
    const Fd rules = posix::make_attachment(encode_broker_rules(next.policy()));
    if (warden_->channel().error_from(
            message::ReplaceRules{message::lend(encoded), message::lend(rules)}) != 0)
        return false;
    footing_ = Footing(next.files());
    return true;
}

int LiveWarden::open_terminal() {
    return warden_->channel().descriptor_from(message::OpenTerminal{}).release();
}

std::unique_ptr<plugin::Process> LiveWarden::start(const cordon_command_1& command,
                                                   plugin::Host host) {
    using message::Descriptor;
    Descriptor launch(posix::make_attachment(encode(launch_of(command, orders_))));
    warden_->refresh_copies();
    auto started = std::make_unique<LiveCommand>(*warden_, host);
    message::StartCommand order{started->number(), command.time_limit_ms, std::move(launch),
                                Descriptor::lent(command.terminal),
                                Descriptor::lent(command.terminal_master)};
    for (const int stream : command.streams) order.streams.push_back(Descriptor::lent(stream));
    warden_->channel().send(order);
    return started;
}

std::map<std::int64_t, std::string> LiveWarden::list() {
    Fd listing = warden_->channel().descriptor_from(message::ListProcesses{});
    std::map<std::int64_t, std::string> processes;
    if (!listing) return processes;
    const std::string text = posix::read_attachment(message::Descriptor(std::move(listing)));
    for (const std::string_view entry : split(text, std::string_view("\0", 1))) {
        const std::size_t space = entry.find(' ');
        processes.emplace(parse_number<std::int64_t>(entry.substr(0, space)).value_or(0),
                          entry.substr(space + 1));
    }
    return processes;
}

} // namespace cordon::sandbox
