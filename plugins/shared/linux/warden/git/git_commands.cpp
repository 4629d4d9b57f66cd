#include "linux/warden/git/git_commands.hpp"

#include "linux/warden/process/table.hpp"

namespace cordon::sandbox {
namespace {

bool is_git(std::string_view name) {
    return name == "git" || name == "git-submodule" || name == "git-lfs";
}

/// A hook or an alias stands between two gits, and so what it runs is a command of its own.
pid_t first_git_above(pid_t process) {
    for (;;) {
        const pid_t parent = process_info(process).value_or(ProcessInfo{}).parent;
        if (parent <= 0 || !is_git(Caller(parent).name())) return process;
        process = parent;
    }
}

} // namespace

bool GitCommand::has_ended() const {
    return ::faccessat(first_process_folder.get(), "stat", F_OK, 0) != 0;
}

std::string GitCommand::subcommand() const {
    constexpr auto options_with_value =
        std::to_array<std::string_view>({"-C", "-c", "--git-dir", "--work-tree", "--namespace"});
    const std::vector<std::string> words = Caller(first_process).arguments();
    for (std::size_t i = 1; i < words.size(); ++i) {
        if (!words[i].starts_with('-')) return words[i];
        if (std::ranges::contains(options_with_value, words[i])) ++i;
    }
    return {};
}

std::shared_ptr<GitCommand> GitCommands::of(Caller& caller) {
    if (!is_git(caller.name())) return nullptr;
    if (auto known = caller.git_command.lock()) return known;
    forget_ended();
    const pid_t first = first_git_above(caller.process());
    const auto commands = by_first_process_.lock();
    std::shared_ptr<GitCommand>& command = (*commands)[first];
    if (!command) {
        command = std::make_shared<GitCommand>(
            first, Fd(::open(Caller(first).proc_path("").c_str(), O_PATH | O_CLOEXEC)));
    }
    caller.git_command = command;
    return command;
}

void GitCommands::forget_ended() {
    std::erase_if(*by_first_process_.lock(),
                  [](const auto& entry) { return entry.second->has_ended(); });
}

} // namespace cordon::sandbox
