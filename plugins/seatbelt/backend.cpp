#include "cordon/plugin/backend.hpp"

#include "seatbelt/profile.hpp"

#ifndef _WIN32
#include "posix/plain_process.hpp"

#include <chrono>
#include <fstream>
#endif

namespace cordon::seatbelt {
namespace {

std::string sandbox_exec(const plugin::Host& host) {
    return host.setting("sandbox-exec").value_or("/usr/bin/sandbox-exec");
}

#ifndef _WIN32

/// A line such as `Sandbox: touch(71) deny(1) file-write-create /a/b`.
void report_logged_refusal(const plugin::Host& host, std::string_view line) {
    const auto at = line.find(" deny(");
    const auto fields = at == std::string_view::npos ? std::vector<std::string_view>{}
                                                     : split(line.substr(at), " ");
    if (fields.size() < 3 || !fields[2].starts_with('/')) return;
    const std::string path(fields[2].data(), line.data() + line.size());
    if (fields[1].starts_with("file-write")) host.report_refusal(Action::write, path);
    if (fields[1] == "file-read-data" || fields[1].starts_with("process-exec"))
        host.report_refusal(Action::read, path);
    if (fields[1] == "network-outbound") host.report_refusal(Action::socket, path);
}

/// A profile can outgrow what one argument may hold. It lies beside $TMP, which no command can
/// write.
class ProfileFile {
public:
    ProfileFile(std::string place, const std::string& text) : path(std::move(place)) {
        if (!(std::ofstream(path, std::ios::binary) << text << std::flush))
            throw Error("cannot write " + ticked(path));
    }
    ProfileFile(const ProfileFile&) = delete;
    ProfileFile& operator=(const ProfileFile&) = delete;
    ~ProfileFile() { ::unlink(path.c_str()); }

    const std::string path;
};

class SeatbeltProcess final : public posix::PlainProcess {
public:
    SeatbeltProcess(const posix::ChildProcess::Options& options, plugin::Host host, std::string tag,
                    bool wants_all)
        : PlainProcess(options), host_(host), tag_(std::move(tag)), wants_all_(wants_all) {}

    cordon_outcome wait() override {
        const cordon_outcome outcome = PlainProcess::wait();
        // Reading the log takes about a second, so a command that succeeded is spared it.
        if (outcome.kind == CORDON_STOPPED || (outcome.code == 0 && !wants_all_)) return outcome;
        const auto seconds =
            std::chrono::ceil<std::chrono::seconds>(std::chrono::steady_clock::now() - started_)
                .count() +
            1;
        try {
            const std::string log =
                posix::run_helper({host_.setting("log").value_or("/usr/bin/log"), "show", "--style",
                                   "compact", "--last", std::to_string(seconds) + "s",
                                   "--predicate", "eventMessage ENDSWITH \"" + tag_ + "\""})
                    .second;
            for (const std::string_view line : split(log, "\n")) report_logged_refusal(host_, line);
        } catch (const Error&) { // NOLINT(*-empty-catch): the command's own outcome matters more.
        }
        return outcome;
    }

private:
    plugin::Host host_;
    std::string tag_;
    bool wants_all_;
    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

#endif

class SeatbeltPlan final : public plugin::Plan {
public:
    SeatbeltPlan(const plugin::Request& request, plugin::Host host,
                 const plugin::Verdicts& verdicts)
        : request_(request.raw), host_(host), profile_(request, verdicts) {}

    /// The port is chosen at launch.
    [[nodiscard]] std::string describe() const override { return profile_.text(1, "cordon"); }

    std::unique_ptr<plugin::Process>
    launch([[maybe_unused]] std::uint64_t blocked_signals) override {
#ifdef _WIN32
        throw Error("Seatbelt runs only on macOS");
#else
        host_.prepare_temp();
        const plugin::Host::Proxy proxy = host_.open_proxy();
        const std::string tag = "run-" + short_name_for(join(proxy.variables, ""));
        file_.emplace(join_path(parent_of(request_.temp_dir), tag + ".sb"),
                      profile_.text(proxy.port, tag));
        std::vector<std::string> argv{sandbox_exec(host_), "-f", file_->path, "--"};
        // Its own failures would look like the command's, so it is tried on nothing first.
        argv.emplace_back("/usr/bin/true");
        if (const auto [succeeded, output] = posix::run_helper(argv); !succeeded)
            throw Error("sandbox-exec failed: " + printable(trim(output)));
        argv.pop_back();
        std::ranges::move(plugin::strings_of(request_.argv), std::back_inserter(argv));
        std::vector<std::string> environment = proxy.variables;
        std::ranges::move(plugin::strings_of(request_.environment),
                          std::back_inserter(environment));
        return std::make_unique<SeatbeltProcess>(
            posix::ChildProcess::Options{
                .argv = argv, .environment = environment, .blocked_signals = blocked_signals},
            host_, tag, request_.wants_all_refusals != 0);
#endif
    }

private:
    [[maybe_unused]] const cordon_request& request_;
    plugin::Host host_;
    Profile profile_;
#ifndef _WIN32
    std::optional<ProfileFile> file_;
#endif
};

class Seatbelt final : public plugin::Backend {
public:
    std::string probe(plugin::Host host, bool /*thorough*/) override {
#ifndef _WIN32
        if (::access(sandbox_exec(host).c_str(), X_OK) == 0) return sandbox_exec(host);
#endif
        throw Error("there is no " + ticked(sandbox_exec(host)) + "; it comes with macOS");
    }

    std::unique_ptr<plugin::Plan> compile(const plugin::Request& request, plugin::Host host,
                                          const plugin::Verdicts& verdicts) override {
        return std::make_unique<SeatbeltPlan>(request, host, verdicts);
    }
};

} // namespace
} // namespace cordon::seatbelt

CORDON_EXPORT_BACKEND(cordon::seatbelt::Seatbelt);
