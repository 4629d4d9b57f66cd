#include "os/process.hpp"

#include "platform/posix/child_process.hpp"

#include <poll.h>
#include <sys/wait.h>

#include <csignal>

namespace cordon::os {

using posix::Fd;

Captured capture(const std::vector<std::string>& argv, const Environment& environment,
                 const std::string& folder, std::string_view input, bool quiet,
                 const std::function<bool()>& is_moot) {
    auto [child_input, our_input] = posix::make_pipe();
    auto [our_output, child_output] = posix::make_pipe();
    // It is short, so it fits in the pipe.
    ::fcntl(our_input.get(), F_SETFL, O_NONBLOCK);
    if (!posix::write_all(our_input.get(), input))
        throw Error("the question is too long for " + ticked(argv.at(0)));
    our_input = Fd();

    posix::ChildProcess::Options options{
        .argv = {"/bin/sh", "-c", R"(cd "$0" && exec "$@")", folder},
        .descriptors = {child_input.get(), child_output.get(), quiet ? -1 : STDERR_FILENO}};
    options.argv.insert(options.argv.end(), argv.begin(), argv.end());
    for (const auto& [name, value] : environment)
        options.environment.push_back((name + "=").append(value));
    posix::ChildProcess child(options);
    child_output = Fd();

    Captured result;
    std::array<char, 4096> chunk{};
    for (pollfd output{our_output.get(), POLLIN, 0};;) {
        if ((is_moot && is_moot()) || result.output.size() > (1U << 20U)) {
            ::kill(child.pid(), SIGKILL);
            break;
        }
        if (::poll(&output, 1, 50) <= 0) continue;
        const ssize_t count = ::read(our_output.get(), chunk.data(), chunk.size());
        if (count <= 0) break;
        result.output.append(chunk.data(), static_cast<std::size_t>(count));
    }
    const int status = child.wait();
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return result;
}

void become(const std::vector<std::string>& argv) {
    ::execvp(argv.at(0).c_str(), posix::c_array(argv).data());
    throw posix::failure("run", argv.at(0));
}

std::vector<std::string> shell_command(const std::string& line) { return {"/bin/sh", "-c", line}; }

void release_streams() {
    const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int stream : {0, 1}) ::dup2(nothing.get(), stream);
}

} // namespace cordon::os
