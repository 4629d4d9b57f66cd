#include "linux/launcher/linux_plan.hpp"

#include "linux/common/kernel.hpp"
#include "linux/launcher/live_warden.hpp"
#include "linux/launcher/mount_plan.hpp"
#include "posix/plain_process.hpp"

#include <filesystem>

namespace cordon::sandbox {
namespace {

using plugin::Verdict;

/// Returns what the broker will lack, or throws why it cannot work.
std::string try_warden(bool has_namespaces, int abi) {
    std::error_code ignored;
    const std::string folder = std::filesystem::current_path(ignored);
    const auto [works, output] = posix::run_helper({Starter::warden_path(), std::string(probe_flag),
                                                    has_namespaces ? "1" : "0", std::to_string(abi),
                                                    folder.empty() ? "/" : folder});
    if (works) return output;
    const std::size_t end = std::min(output.find('\n'), output.size());
    throw Error(output.substr(0, end), std::string(trim(output.substr(end))));
}

/// Java ignores TMPDIR. The option comes first, so that the user's own wins.
void point_java_at(const std::string& temp_dir, std::vector<std::string>& environment) {
    const std::string name = "JAVA_TOOL_OPTIONS=";
    const std::string option = "-Djava.io.tmpdir=" + temp_dir;
    const auto given = std::ranges::find_if(
        environment, [&](const std::string& variable) { return variable.starts_with(name); });
    if (given == environment.end()) return environment.push_back(name + option);
    given->insert(name.size(), option + " ");
}

} // namespace

std::vector<std::string> environment_inside(const Orders& orders,
                                            std::vector<std::string> variables) {
    // With a private /tmp in place of the host's folder, that is what the command must be told.
    for (std::string& variable : variables) {
        if (orders.files.has_private_tmp) variable = replace_all(variable, orders.temp_dir, "/tmp");
    }
    if (!orders.has_no_tmp) return variables;
    point_java_at(orders.temp_dir, variables);
    // pnpm, for one, keeps its locks in /tmp unless there is such a folder.
    const std::string runtime = "XDG_RUNTIME_DIR=";
    if (std::ranges::none_of(variables,
                             [&](const std::string& text) { return text.starts_with(runtime); }))
        variables.push_back(runtime + orders.temp_dir);
    return variables;
}

int LinuxPlan::landlock_abi(const plugin::Host& host) {
    const int actual = kernel::landlock_abi();
    const auto setting = host.setting("landlock-abi");
    const auto cap = setting ? parse_number<int>(*setting) : actual;
    if (!cap || *cap < 0) throw Error("`landlock-abi` in config.toml must be a number");
    return std::min(actual, *cap);
}

std::string LinuxPlan::probe_broker(const plugin::Host& host, bool thorough, bool has_namespaces) {
    if (!kernel::is_at_least(5, 11))
        throw Error("the broker needs Linux 5.11 or later", "upgrade the kernel");
    if (posix::read_file("/proc/sys/kernel/yama/ptrace_scope") >= "2") {
        throw Error("Yama forbids the broker to read its own children's system calls",
                    "set `kernel.yama.ptrace_scope` to 1");
    }
    if (!thorough) return {};
    const int abi = landlock_abi(host);
    std::string abilities = abi > 0 ? "Landlock ABI " + std::to_string(abi) : "no Landlock";
    for (const Resource resource : {Resource::memory, Resource::processes}) {
        abilities += (find_cgroup_site(resource) ? "; a cgroup for " : "; no cgroup for ") +
                     word_for(resource);
    }
    return abilities + try_warden(has_namespaces, abi);
}

LinuxPlan::LinuxPlan(const plugin::Request& request, plugin::Host host,
                     const plugin::Verdicts& verdicts, bool has_namespaces, Paths private_copies)
    : request_(request), host_(host) {
    orders_.landlock_abi = landlock_abi(host);
    orders_.has_namespaces = has_namespaces;
    files_ =
        plan_files(request, {has_namespaces, orders_.landlock_abi > 0}, std::move(private_copies));
    orders_.files = files_.grants;
    orders_.workspace = request.raw.workspace;
    orders_.temp_dir = request.raw.temp_dir;
    orders_.git_dirs = plugin::strings_of(request.raw.git_dirs);
    orders_.in_session = *request.raw.session_dir != '\0';
    orders_.has_no_tmp =
        !orders_.files.has_private_tmp && !request.evaluator().allows(Action::write, "/tmp");
    if (const auto* undo = plugin::extension_of<cordon_undo_1>(host.raw)) {
        orders_.records_steps = undo->records(host.raw.context) != nullptr;
        orders_.unrecorded = files_.private_copies;
        orders_.unrecorded.insert(orders_.unrecorded.end(),
                                  {undo->cache_dir(host.raw.context), "/dev", "/proc", "/sys"});
    }
    orders_.launch.argv = plugin::strings_of(request.raw.argv);
    orders_.launch.working_dir = request.raw.working_dir;
    orders_.launch.environment =
        environment_inside(orders_, plugin::strings_of(request.raw.environment));
    judge_rules(verdicts);
    for (const Limit& limit : request.policy().limits) plan_limit(limit, verdicts);
}

void LinuxPlan::judge_rule(const Rule& rule, const plugin::Verdicts& verdicts) const {
    const auto exact_unless = [&](bool is_stricter, const char* how) {
        verdicts.rule(rule, is_stricter ? Verdict::stricter : Verdict::exact,
                      is_stricter ? how : "");
    };
    switch (rule.action) {
    case Action::read:
    case Action::write:
        return exact_unless(files_.fixed_at_launch.contains(&rule),
                            "a single file or absent path is readable only as it is at launch");
    case Action::socket:
        return exact_unless(grants(rule.effect), "a datagram socket must be connected first");
    case Action::keychain: return exact_unless(grants(rule.effect), "Linux has no keychain");
    case Action::connect:
    case Action::listen:
    case Action::git_config: return verdicts.rule(rule, Verdict::exact);
    case Action::env:
    case Action::secret:
    case Action::bypass: return; // Cordon holds these itself, and sends none.
    }
}

void LinuxPlan::judge_rules(const plugin::Verdicts& verdicts) const {
    for (const Rule& rule : request_.policy().rules) judge_rule(rule, verdicts);
    verdicts.secrets(Verdict::exact);
    if (!orders_.has_namespaces) {
        verdicts.closed_default(
            Verdict::stricter,
            "/tmp is closed, and /dev/shm opens only for writing; $TMPDIR works");
    } else {
        verdicts.closed_default(Verdict::exact);
    }
}

void LinuxPlan::plan_limit(const Limit& limit, const plugin::Verdicts& verdicts) {
    if (limit.resource == Resource::time) return verdicts.limit(limit.resource, Verdict::exact);
    if (const auto site = find_cgroup_site(limit.resource)) {
        cgroup_sites_[limit.resource] = *site;
        orders_.has_cgroup = true;
        return verdicts.limit(limit.resource, Verdict::exact);
    }
    (limit.resource == Resource::memory ? orders_.memory_limit : orders_.process_limit) =
        limit.value;
    // From 5.14, RLIMIT_NPROC counts within a user namespace. It never binds root.
    if (limit.resource == Resource::processes && orders_.has_namespaces && ::geteuid() != 0 &&
        kernel::is_at_least(5, 14)) {
        orders_.limits_by_rlimit = true;
        return verdicts.limit(limit.resource, Verdict::exact);
    }
    verdicts.limit(limit.resource, Verdict::partial,
                   "no cgroup can be made within the caller's limits (`systemd-run --user --scope` "
                   "gives one), so use is "
                   "sampled every 50 ms and can overshoot");
}

bool LinuxPlan::uses_host_temp() const {
    return !orders_.files.has_private_tmp || request_.raw.temp_is_shared != 0;
}

std::string LinuxPlan::describe() const {
    std::string text = "start";
    for (const auto& words : {recipe().argv, late_arguments()}) {
        for (const std::string& word : words)
            text += (word.starts_with("--") ? "\n  " : " ") + printable(word);
    }
    for (const Mount& mount : orders_.mounts) text += "\n  " + describe_mount(mount);
    text += "\nlandlock-abi " + std::to_string(orders_.landlock_abi) + "\n";
    const auto list = [&](const char* label, const Paths& paths) {
        for (const std::string& path : paths) text += label + printable(path) + "\n";
    };
    list("kernel reads ", orders_.files.readable);
    list("kernel hides ", orders_.files.holes);
    list("kernel opens ", orders_.files.devices);
    list("broker writes ", orders_.files.writable);
    if (const Rule* rule = files_.hides_inside_grant)
        text += "broker hides what " + printable(request_.place_of(*rule)) + " closes\n";
    return text + "broker judges " + (orders_.files.brokers_reads ? "reads, " : "") +
           "writes, sockets\n";
}

std::unique_ptr<plugin::Process> LinuxPlan::launch(std::uint64_t blocked_signals) {
    orders_.launch.blocked_signals = blocked_signals;
    // bwrap needs the folder to mount it. The keeper hears of it first, so no kill can strand it.
    if (orders_.has_namespaces && uses_host_temp()) host_.prepare_temp();
    std::unique_ptr<Starter> starter = Starter::take(recipe());
    starter->send_late_arguments(late_arguments());
    if (!orders_.has_namespaces) {
        starter->await_keeper();
        host_.prepare_temp();
    }
    return start_warden(std::move(starter), nullptr);
}

std::unique_ptr<plugin::LiveSandbox> LinuxPlan::open(plugin::LiveSandbox* beneath) {
    const auto* below = static_cast<const LiveWarden*>(beneath);
    if (below != nullptr && orders_.landlock_abi == 0) {
        throw Error(
            "without Landlock, what runs in this session could use the new command's grants",
            "end the session with `cordon session end`, or use another");
    }
    orders_.is_live = true;
    orders_.is_above_another = below != nullptr;
    host_.prepare_temp();
    // Taken first, so that a change during the launch shows as one afterwards.
    Footing footing(files_);
    std::unique_ptr<Starter> starter;
    if (below != nullptr && orders_.has_namespaces) {
        // bwrap cannot join namespaces, so the warden builds the same mounts for either backend.
        orders_.mounts = plan_mounts(request_, files_, uses_host_temp());
        starter = std::make_unique<Starter>(
            Starter::Recipe{.argv = {Starter::warden_path(), std::string(join_flag)},
                            .forks_at_once = true},
            below->namespaces());
    } else {
        starter = std::make_unique<Starter>(recipe());
        starter->send_late_arguments(late_arguments());
        if (!orders_.has_namespaces) starter->await_keeper();
    }
    auto warden = start_warden(std::move(starter), below != nullptr ? &below->warden() : nullptr);
    return std::make_unique<LiveWarden>(std::move(warden), *this, std::move(footing));
}

std::unique_ptr<WardenProcess> LinuxPlan::start_warden(std::unique_ptr<Starter> starter,
                                                       const WardenProcess* beneath) {
    // The sandbox is being built meanwhile.
    auto process = std::make_unique<WardenProcess>(std::move(starter), request_.raw, host_,
                                                   orders_.has_namespaces);
    *process->holdings().lock() =
        take_holdings(beneath != nullptr ? beneath->holdings().lock()->get() : nullptr);
    for (const auto& [resource, site] : cgroup_sites_) {
        const std::uint64_t helpers = resource == Resource::processes ? orders_.helpers() : 0;
        process->limit(site, resource, request_.policy().limit(resource)->value + helpers);
    }
    if (const auto output = process->start(orders_, request_.policy(), beneath))
        throw explain_failure(*output);
    return process;
}

} // namespace cordon::sandbox
