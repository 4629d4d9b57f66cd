#include "cordon/plugin/backend.hpp"

#include "mxc/configuration.hpp"
#include "platform/library_path.hpp"

#ifdef _WIN32
#include "windows/job_process.hpp"
#else
#include "mxc/orphans.hpp"
#include "posix/plain_process.hpp"
#endif

#include <fstream>
#include <random>

namespace cordon::mxc {
namespace {

#if defined(_WIN32)
constexpr const char* executor_name = "wxc-exec.exe";
constexpr const char* own_containment = "processcontainer";
#elif defined(__APPLE__)
constexpr const char* executor_name = "mxc-exec-mac";
constexpr const char* own_containment = "seatbelt";
#else
constexpr const char* executor_name = "lxc-exec";
constexpr const char* own_containment = "bubblewrap";
#endif

std::string find_executor(const plugin::Host& host) {
    const auto configured = host.setting("executor");
    if (const auto path = host.find_program(configured.value_or(executor_name))) return *path;
    throw Error(ticked(configured.value_or(executor_name)) +
                    " is not a program, or is one that the command could change",
                "put it on PATH from the npm package `@microsoft/mxc-sdk`, or set `executor` under "
                "`[backends.mxc]` in config.toml");
}

/// A file that is removed with this object.
class OwnedFile {
public:
    explicit OwnedFile(std::string path) : path(std::move(path)) {}
    OwnedFile(const OwnedFile&) = delete;
    OwnedFile& operator=(const OwnedFile&) = delete;
    ~OwnedFile() {
        std::error_code ignored;
        std::filesystem::remove(library_path(path), ignored);
    }

    const std::string path;
};

#ifndef _WIN32

class MxcProcess final : Orphans, public posix::PlainProcess {
public:
    MxcProcess(const posix::ChildProcess::Options& options, std::string start_mark)
        : PlainProcess(options), start_mark_(std::move(start_mark)) {}

    /// The executor's own statuses overlap a command's, so the mark tells whose this is.
    cordon_outcome wait() override {
        const cordon_outcome outcome = PlainProcess::wait();
        if (outcome.kind != CORDON_STOPPED) end_orphans();
        if (outcome.kind == CORDON_EXITED && outcome.code != 0 &&
            !exists_without_links(start_mark_.path))
            throw Error("MXC could not start the command");
        return outcome;
    }

private:
    /// The executor passes no signal on, so on Linux they go to the first process below its bwrap.
    [[nodiscard]] pid_t recipient(int signal) const override {
        const pid_t executor = PlainProcess::recipient(signal);
        for (pid_t at = executor; signal != SIGKILL;) {
            if (at != executor && !is_bwrap(at)) return at;
            const std::vector<pid_t> children = children_of(at);
            if (children.empty()) break;
            at = children.front();
        }
        return executor;
    }

    OwnedFile start_mark_;
};

#endif

class MxcPlan final : public plugin::Plan {
public:
    MxcPlan(const plugin::Request& request, plugin::Host host, const plugin::Verdicts& verdicts)
        : request_(request.raw), host_(host),
          configuration_(request, verdicts, host.setting("containment").value_or(own_containment)) {
    }

    [[nodiscard]] std::string describe() const override { return configuration_.json(""); }

    std::unique_ptr<plugin::Process>
    launch([[maybe_unused]] std::uint64_t blocked_signals) override {
        host_.prepare_temp();
        // A file in a private folder, since an argument would show the variables to every user.
        // Cordon sweeps up a `run-` name there that a kill leaves behind.
        const std::string name = "run-mxc-" + std::to_string(std::random_device()());
        const std::string start_mark = join_path(request_.temp_dir, "." + name);
        file_.emplace(join_path(request_.state_dir, name + ".json"));
        if (!(std::ofstream(library_path(file_->path), std::ios::binary)
              << configuration_.json(start_mark) << std::flush)) {
            throw Error("cannot write " + ticked(file_->path));
        }
#ifdef _WIN32
        return std::make_unique<windows::JobProcess>(windows::JobProcess::Options{.argv = {
            to_windows_path(find_executor(host_)),
            to_windows_path(file_->path)
        }});
#else
        // The executor finds bwrap on PATH, which must hold nothing of the command's making.
        const std::string path =
            "PATH=" +
            std::string(parent_of(host_.find_program("bwrap").value_or("/usr/bin/bwrap")));
        return std::make_unique<MxcProcess>(
            posix::ChildProcess::Options{.argv = {find_executor(host_), file_->path},
                                         .environment = {path},
                                         .blocked_signals = blocked_signals},
            start_mark);
#endif
    }

private:
    const cordon_request& request_;
    plugin::Host host_;
    Configuration configuration_;
    std::optional<OwnedFile> file_;
};

class Mxc final : public plugin::Backend {
public:
    std::string probe(plugin::Host host, bool /*thorough*/) override { return find_executor(host); }

    std::unique_ptr<plugin::Plan> compile(const plugin::Request& request, plugin::Host host,
                                          const plugin::Verdicts& verdicts) override {
        return std::make_unique<MxcPlan>(request, host, verdicts);
    }
};

} // namespace
} // namespace cordon::mxc

CORDON_EXPORT_BACKEND(cordon::mxc::Mxc);
