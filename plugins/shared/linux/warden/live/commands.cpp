#include "linux/warden/live/commands.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

namespace cordon::sandbox {

Commands::Commands(const Channel& launcher, Fd spawner, Roster& roster, Streams& streams,
                   Steps& steps, std::function<void()> on_command_end)
    : launcher_(launcher), spawner_(std::move(spawner)), roster_(roster), streams_(streams),
      steps_(steps), on_command_end_(std::move(on_command_end)) {
    order_spare();
}

void Commands::order_spare() {
    auto [ours, theirs] = Channel::make_pair();
    spawner_.send(message::MakeMinder{message::lend(theirs)});
    spare_.emplace(Minded{Channel(std::move(ours))});
}

void Commands::start(message::StartCommand order) {
    waiting_.push_back(std::move(order));
    start_waiting();
}

void Commands::start_waiting() {
    if (waiting_.empty()) return;
    if (!spare_) order_spare();
    if (spare_->minder == 0) return;
    const message::StartCommand order = std::move(waiting_.front());
    waiting_.pop_front();
    Minded& command = commands_.emplace(order.command, std::move(*spare_)).first->second;
    spare_.reset();
    if (order.time_limit_ms > 0)
        command.deadline = Clock::now() + std::chrono::milliseconds(order.time_limit_ms);
    roster_.add(command.minder, order.command);
    for (const message::Descriptor& stream : order.streams)
        streams_.add(order.command, stream.get());
    streams_.add(order.command, order.terminal.get());
    command.channel.send(order);
    order_spare();
}

void Commands::signal(const message::Signal& signal) {
    const auto found = commands_.find(signal.command);
    if (found == commands_.end()) {
        // It has yet to start, so the signal finds no handler.
        const bool would_end_it = signal.number != SIGWINCH && signal.number != SIGCONT &&
                                  signal.number != SIGTSTP && signal.number != SIGURG;
        const auto is_meant = [&](const auto& order) { return order.command == signal.command; };
        if (!would_end_it || std::erase_if(waiting_, is_meant) == 0) return;
        launcher_.send(message::Finished{signal.number, signal.command});
        launcher_.send(message::CommandGone{signal.command});
    } else if (signal.number == SIGKILL) {
        end(found->second);
    } else {
        found->second.channel.send(signal, MSG_DONTWAIT);
    }
}

void Commands::release(const message::ReleaseCommand& order) {
    if (const auto found = commands_.find(order.command); found != commands_.end())
        found->second.channel.send(order, MSG_DONTWAIT);
}

void Commands::watch(std::vector<pollfd>& watched) const {
    if (spare_ && spare_->minder == 0) watched.push_back({spare_->channel.fd(), POLLIN, 0});
    for (const auto& [number, command] : commands_) {
        if (command.is_running) watched.push_back({command.channel.fd(), POLLIN, 0});
    }
}

void Commands::hear(int channel) {
    if (spare_ && spare_->channel.fd() == channel) return hear_spare();
    for (auto& [number, command] : commands_) {
        if (command.channel.fd() == channel) return hear_running(number, command);
    }
}

void Commands::hear_spare() {
    const auto said =
        spare_->channel.receive<std::variant<message::MinderReady, message::NotStarted>>();
    if (said && std::holds_alternative<message::MinderReady>(*said)) {
        spare_->minder = std::get<message::MinderReady>(*said).pid;
        return start_waiting();
    }
    spare_.reset();
    const std::string why = said ? std::get<message::NotStarted>(*said).why : "its minder died";
    for (const message::StartCommand& order : std::exchange(waiting_, {})) {
        launcher_.send(message::NotStarted{why, order.command});
        launcher_.send(message::CommandGone{order.command});
    }
}

void Commands::hear_running(message::CommandNumber number, Minded& command) {
    auto said =
        command.channel
            .receive<std::variant<message::Stopped, message::Finished, message::NotStarted>>();
    command.is_running = said && std::holds_alternative<message::Stopped>(*said);
    if (!command.is_running) {
        on_command_end_();
        steps_.end(number, [&] { return !descendants_of(command.minder).empty(); });
    }
    if (!said) return;
    std::visit(
        [&](auto& news) {
            news.command = number;
            launcher_.send(news);
        },
        *said);
}

bool Commands::note_end(pid_t child, int wait_status) {
    if (spare_ && spare_->minder == child) return false;
    const auto found = std::ranges::find(commands_, child,
                                         [](const auto& command) { return command.second.minder; });
    if (found == commands_.end()) return true;
    auto& [number, command] = *found;
    while (command.is_running) hear_running(number, command);
    roster_.remove(child);
    streams_.forget(number);
    steps_.forget(number);
    launcher_.send(message::CommandGone{number});
    commands_.erase(found);
    return WIFEXITED(wait_status);
}

void Commands::end(Minded& command) {
    for (const ProcessInfo& process : descendants_of(command.minder)) ::kill(process.pid, SIGKILL);
    command.is_being_ended = true;
    command.deadline = Clock::now() + std::chrono::milliseconds(2);
}

Commands::Clock::time_point Commands::next_deadline() const {
    Clock::time_point next = Clock::time_point::max();
    for (const auto& [number, command] : commands_) {
        if (command.is_timed_here()) next = std::min(next, command.deadline);
    }
    return next;
}

void Commands::end_overdue() {
    const Clock::time_point now = Clock::now();
    for (auto& [number, command] : commands_) {
        if (command.is_timed_here() && command.deadline <= now) end(command);
    }
}

} // namespace cordon::sandbox
