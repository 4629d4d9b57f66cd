#include "cordon/plugin/backend.hpp"

#include "cordon/plugin/trees.hpp"
#include "cordon/quoting.hpp"
#include "platform/library_path.hpp"

#ifdef _WIN32
#include "appcontainer/container.hpp"
#include "windows/job_process.hpp"

#include <sddl.h>
#endif

namespace cordon::windows {
namespace {

using plugin::Verdict;

/// A capability opens the internet as a whole, so only a policy that does the same can have it.
bool opens_every_host(const plugin::Request& request) {
    bool opens = false;
    for (const Rule& rule : request.policy().rules) {
        if (rule.action != Action::connect) continue;
        if (!grants(rule.effect) || !rule.except.empty()) return false;
        opens = opens || (rule.effect == Effect::allow &&
                          std::ranges::contains(rule.targets, Target(HostPattern::parse("*:*"))));
    }
    return opens;
}

class AppContainerPlan final : public plugin::Plan {
public:
    AppContainerPlan(const plugin::Request& request, plugin::Host host,
                     const plugin::Verdicts& verdicts)
        : request_(request), host_(host),
          // Reports differ on whether a deny entry inside a grant binds an AppContainer, so none is
          // relied on.
          trees_(plugin::plan_trees(request, verdicts, {exists_without_links, false})),
          has_internet_(opens_every_host(request)) {
        plugin::give_offline_verdicts(request, verdicts);
        for (const Rule& rule : request.policy().rules) {
            if (rule.action != Action::connect || !grants(rule.effect)) continue;
            verdicts.rule(rule, has_internet_ ? Verdict::partial : Verdict::none,
                          has_internet_ ? "the internet is opened as a whole, UDP included; "
                                          "loopback and private networks stay closed"
                                        : "an AppContainer has all of the internet or none, so "
                                          "only `allow connect *:*` can be held");
        }
        for (const Resource resource : {Resource::time, Resource::memory, Resource::processes})
            verdicts.limit(resource, Verdict::exact);
        verdicts.closed_default(Verdict::partial,
                                "whatever Windows lets every AppContainer read stays readable; a "
                                "write changes a file under all of its hard links");
    }

    [[nodiscard]] std::string describe() const override {
        std::string text = has_internet_ ? "capability internetClient\n" : "";
        for (const auto& [path, access] : trees_)
            text += (access == plugin::TreeAccess::write ? "grant modify " : "grant read ") +
                    printable(to_windows_path(path)) + "\n";
        for (const Limit& limit : request_.policy().limits)
            text += "limit " + word_for(limit.resource) + " " + std::to_string(limit.value) + "\n";
        return text + "run " +
               printable(windows_command_line(plugin::strings_of(request_.raw.argv))) + "\n";
    }

    std::unique_ptr<plugin::Process> launch(std::uint64_t /*blocked_signals*/) override {
#ifdef _WIN32
        host_.prepare_temp();
        Container& container = container_.emplace(request_.raw.state_dir);
        for (const auto& [path, access] : trees_) container.grant(path, access);

        SID_AND_ATTRIBUTES internet{nullptr, SE_GROUP_ENABLED};
        if (!::ConvertStringSidToSidW(L"S-1-15-3-1", &internet.Sid))
            throw failure("name the internet capability");
        const LocalMemory owner(internet.Sid);
        SECURITY_CAPABILITIES capabilities{container.sid(), has_internet_ ? &internet : nullptr,
                                           has_internet_ ? 1U : 0U, 0};
        const auto limit = [&](Resource resource) {
            return request_.policy().limit(resource) != nullptr
                       ? request_.policy().limit(resource)->value
                       : 0;
        };
        std::vector<std::string> argv = plugin::strings_of(request_.raw.argv);
        argv[0] = locate(argv[0]);
        return std::make_unique<JobProcess>(
            JobProcess::Options{argv, plugin::strings_of(request_.raw.environment),
                                to_windows_path(request_.raw.working_dir), &capabilities,
                                limit(Resource::memory), limit(Resource::processes)});
#else
        throw Error("AppContainers exist only on Windows");
#endif
    }

private:
#ifdef _WIN32
    static std::string locate(const std::string& program) {
        std::wstring path(32768, L'\0');
        path.resize(::SearchPathW(nullptr, wide(program).c_str(), L".exe",
                                  static_cast<DWORD>(path.size()), path.data(), nullptr));
        if (path.empty()) throw failure("find " + ticked(program));
        const std::u8string text = std::filesystem::path(path).u8string();
        return {text.begin(), text.end()};
    }

    std::optional<Container> container_;
#endif
    const plugin::Request& request_;
    [[maybe_unused]] plugin::Host host_;
    plugin::Trees trees_;
    bool has_internet_;
};

class AppContainer final : public plugin::Backend {
public:
    std::string probe(plugin::Host /*host*/, bool /*thorough*/) override {
#ifdef _WIN32
        Container::require_support();
        return "AppContainer profiles, ACL grants and job objects";
#else
        throw Error("AppContainers exist only on Windows");
#endif
    }

    std::unique_ptr<plugin::Plan> compile(const plugin::Request& request, plugin::Host host,
                                          const plugin::Verdicts& verdicts) override {
        return std::make_unique<AppContainerPlan>(request, host, verdicts);
    }
};

} // namespace
} // namespace cordon::windows

CORDON_EXPORT_BACKEND(cordon::windows::AppContainer);
