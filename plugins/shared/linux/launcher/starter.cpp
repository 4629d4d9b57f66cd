#include "linux/launcher/starter.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/socket.h>

namespace cordon::sandbox {
namespace {

std::unique_ptr<Starter>& warm_starter() {
    static std::unique_ptr<Starter> starter;
    return starter;
}

Fd open_for_reading(const std::string& path) {
    return Fd(checked(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open " + ticked(path)));
}

} // namespace

std::string Starter::warden_path() {
    Dl_info plugin{};
    ::dladdr(reinterpret_cast<void*>(&warm_starter), &plugin);
    return join_path(parent_of(plugin.dli_fname), "cordon-warden");
}

Starter::Starter(Recipe recipe, std::vector<Fd> more)
    : Starter(std::move(recipe), std::move(more), Channel::make_pair()) {}

Starter::Starter(Recipe recipe, std::vector<Fd> more, std::pair<Fd, Fd> ends)
    : recipe_(std::move(recipe)), channel_(std::move(ends.first)),
      output_(checked(::memfd_create("output", MFD_CLOEXEC), "make a buffer")) {
    std::vector<Fd> passed;
    passed.push_back(std::move(ends.second));
    passed.push_back(open_for_reading(warden_path()));
    std::tie(passed.emplace_back(), late_arguments_) = posix::make_pipe();
    std::ranges::transform(recipe_.files, std::back_inserter(passed), open_for_reading);
    std::ranges::move(more, std::back_inserter(passed));

    // The real streams go over the channel, so that no process in between holds them open. bwrap
    // gets a terminal only so that it gives it a name inside. Blocked signals keep Ctrl-C from
    // ending it.
    std::vector<int> descriptors{-1,
                                 ::isatty(1) != 0   ? 1
                                 : ::isatty(0) != 0 ? 0
                                                    : -1,
                                 output_.get()};
    std::ranges::transform(passed, std::back_inserter(descriptors), &Fd::get);
    process_.emplace(posix::ChildProcess::Options{
        .argv = recipe_.argv, .descriptors = descriptors, .blocked_signals = ~std::uint64_t{0}});
}

Starter::~Starter() {
    // Killing it would orphan its child, and a container's first process may reap no orphans.
    if (recipe_.forks_at_once || !late_arguments_) finish();
}

void Starter::finish() {
    late_arguments_ = Fd();
    // The warden ends every process of the run when the channel closes.
    ::shutdown(channel_.fd(), SHUT_WR);
    channel_.drain();
    process_->wait();
}

void Starter::warm_up(Recipe recipe) {
    warm_starter() = std::make_unique<Starter>(std::move(recipe));
}

std::unique_ptr<Starter> Starter::take(Recipe recipe) {
    std::unique_ptr<Starter> warm = std::move(warm_starter());
    return warm && warm->recipe_ == recipe ? std::move(warm)
                                           : std::make_unique<Starter>(std::move(recipe));
}

void Starter::send_late_arguments(const std::vector<std::string>& arguments) {
    std::string text;
    for (const std::string& argument : arguments) (text += argument) += '\0';
    // If it has failed already, its output says why.
    posix::write_all(std::exchange(late_arguments_, {}).get(), text);
}

void Starter::await_keeper() const {
    const auto reply = channel_.receive<std::variant<message::KeeperReady, message::Failed>>();
    if (!reply) throw Error("the warden did not start: " + output());
    if (const auto* failure = std::get_if<message::Failed>(&*reply)) failure->raise();
}

std::string Starter::output() const {
    ::lseek(output_.get(), 0, SEEK_SET);
    return printable(trim(posix::read_all(output_.get(), 4096)));
}

} // namespace cordon::sandbox
