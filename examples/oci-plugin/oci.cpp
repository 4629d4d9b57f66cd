// Runs the command in a rootless OCI container made of the granted trees, with no network.
#include <cordon/plugin/backend.hpp>
#include <cordon/plugin/trees.hpp>

#include <nlohmann/json.hpp>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>

namespace {

namespace fs = std::filesystem;
using cordon::Error;
using cordon::plugin::TreeAccess;
using cordon::plugin::Verdict;
using nlohmann::json;

std::string find_runtime(const cordon::plugin::Host& host) {
    const auto configured = host.setting("runtime");
    for (const std::string& name :
         configured ? std::vector{*configured}
                    : std::vector<std::string>{"runc", "/usr/sbin/runc", "crun", "runsc"}) {
        if (auto path = host.find_program(name)) return *path;
    }
    throw Error("no OCI runtime is on PATH",
                "install runc or crun, or set `runtime` under `[backends.oci]`");
}

bool exists_without_links(const std::string& path) {
    std::error_code error;
    return fs::canonical(path, error) == path;
}

/// The bundle's folder, and the runtime that runs it.
class Container final : public cordon::plugin::Process {
public:
    Container(std::string runtime, fs::path bundle)
        : runtime_(std::move(runtime)), bundle_(std::move(bundle)) {
        fs::create_directories(bundle_ / "rootfs");
    }

    ~Container() override {
        if (pid_ > 0) {
            signal(SIGKILL);
            ::waitpid(pid_, nullptr, 0);
        }
        std::error_code ignored;
        fs::remove_all(bundle_, ignored);
    }

    void start(const json& configuration) {
        std::ofstream(bundle_ / "config.json") << configuration;
        // The root folder is otherwise empty, and programs expect /bin and /lib.
        for (const auto& entry : fs::directory_iterator("/")) {
            if (entry.is_symlink())
                fs::copy_symlink(entry, bundle_ / "rootfs" / entry.path().filename());
        }
        pid_ = call({"run", "--bundle", bundle_, "--pid-file", bundle_ / "pid", "command"});
    }

    void signal(int number) override {
        // The runtime passes on every signal but the one that it cannot catch.
        number == SIGKILL ? ::waitpid(call({"kill", "command", "KILL"}), nullptr, 0)
                          : ::kill(pid_, number);
    }

    cordon_outcome wait() override {
        int status = 0;
        ::waitpid(pid_, &status, 0);
        pid_ = 0;
        if (!fs::exists(bundle_ / "pid"))
            throw Error("the OCI runtime could not start the command");
        return {CORDON_EXITED, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
    }

private:
    pid_t call(std::vector<std::string> words) const {
        words.insert(words.begin(), {runtime_, "--root", bundle_ / "state"});
        std::vector<char*> argv(words.size() + 1);
        std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
        sigset_t none;
        sigemptyset(&none);
        posix_spawnattr_t attributes;
        ::posix_spawnattr_init(&attributes);
        ::posix_spawnattr_setsigmask(&attributes, &none);
        ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
        pid_t pid = 0;
        const int error =
            ::posix_spawn(&pid, argv[0], nullptr, &attributes, argv.data(), &argv.back());
        ::posix_spawnattr_destroy(&attributes);
        if (error != 0) throw Error("cannot start " + runtime_);
        return pid;
    }

    std::string runtime_;
    fs::path bundle_;
    std::atomic<pid_t> pid_ = 0;
};

class OciPlan final : public cordon::plugin::Plan {
public:
    OciPlan(const cordon::plugin::Request& request, cordon::plugin::Host host,
            const cordon::plugin::Verdicts& verdicts)
        : request_(request.raw), host_(host),
          trees_(cordon::plugin::plan_trees(request, verdicts, {exists_without_links})) {
        cordon::plugin::give_offline_verdicts(request, verdicts);
        verdicts.limit(cordon::Resource::time, Verdict::exact);
        verdicts.closed_default(
            Verdict::partial,
            "a socket inside a granted folder can be reached, and a write changes "
            "a file under all of its hard links");
    }

    [[nodiscard]] std::string describe() const override { return configuration().dump(2) + "\n"; }

    std::unique_ptr<cordon::plugin::Process> launch(std::uint64_t /*blocked_signals*/) override {
        host_.prepare_temp();
        auto container = std::make_unique<Container>(find_runtime(host_),
                                                     fs::path(request_.state_dir) /
                                                         ("oci-" + std::to_string(::getpid())));
        container->start(configuration());
        return container;
    }

private:
    [[nodiscard]] json mounts() const {
        json list = json::array();
        const auto add = [&](const std::string& place, const char* type, const std::string& source,
                             const std::vector<std::string>& options) {
            list.push_back(
                {{"destination", place}, {"type", type}, {"source", source}, {"options", options}});
        };
        add("/proc", "proc", "proc", {});
        add("/dev", "tmpfs", "tmpfs", {"mode=755"});
        add("/dev/pts", "devpts", "devpts", {"newinstance", "ptmxmode=0666"});
        add("/dev/shm", "tmpfs", "tmpfs", {});
        for (const auto& [path, access] : trees_) {
            if (cordon::is_within_any(path, {"/proc", "/dev"})) continue;
            if (access != TreeAccess::hidden) {
                add(path, "bind", path, {"rbind", access == TreeAccess::write ? "rw" : "ro"});
            } else if (fs::is_directory(path)) {
                add(path, "tmpfs", "tmpfs", {"ro"});
            } else {
                add(path, "bind", "/dev/null", {"bind", "ro"});
            }
        }
        return list;
    }

    [[nodiscard]] json configuration() const {
        json result{{"ociVersion", "1.0.2"},
                    {"root", {{"path", "rootfs"}, {"readonly", true}}},
                    {"mounts", mounts()}};
        result["process"] = {{"args", cordon::plugin::strings_of(request_.argv)},
                             {"env", cordon::plugin::strings_of(request_.environment)},
                             {"cwd", request_.working_dir},
                             {"user", {{"uid", 0}, {"gid", 0}}},
                             {"noNewPrivileges", true},
                             {"capabilities", json::object()}};
        json& isolation = result["linux"];
        for (const char* kind : {"user", "mount", "pid", "ipc", "uts", "network"})
            isolation["namespaces"].push_back({{"type", kind}});
        isolation["uidMappings"].push_back(
            {{"containerID", 0}, {"hostID", ::geteuid()}, {"size", 1}});
        isolation["gidMappings"].push_back(
            {{"containerID", 0}, {"hostID", ::getegid()}, {"size", 1}});
        isolation["readonlyPaths"] = {"/proc/sys", "/proc/sysrq-trigger"};
        // Terminal injection: the low 32 bits of ioctl's request are TIOCSTI.
        const json injects{{"index", 1},
                           {"op", "SCMP_CMP_MASKED_EQ"},
                           {"value", 0xFFFFFFFF},
                           {"valueTwo", TIOCSTI}};
        isolation["seccomp"]["defaultAction"] = "SCMP_ACT_ALLOW";
        isolation["seccomp"]["syscalls"].push_back({{"names", json::array({"ioctl"})},
                                                    {"action", "SCMP_ACT_ERRNO"},
                                                    {"args", json::array({injects})}});
        return result;
    }

    const cordon_request& request_;
    cordon::plugin::Host host_;
    cordon::plugin::Trees trees_;
};

class Oci final : public cordon::plugin::Backend {
public:
    std::string probe(cordon::plugin::Host host, bool /*thorough*/) override {
        return find_runtime(host);
    }

    std::unique_ptr<cordon::plugin::Plan>
    compile(const cordon::plugin::Request& request, cordon::plugin::Host host,
            const cordon::plugin::Verdicts& verdicts) override {
        return std::make_unique<OciPlan>(request, host, verdicts);
    }
};

} // namespace

CORDON_EXPORT_BACKEND(Oci);
