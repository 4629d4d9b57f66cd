#include "catch.hpp"
#include "linux/launcher/cgroup_site.hpp"
#include "scratch.hpp"

namespace cordon::test {
namespace {

/// The site for a caller in a version 2 leaf that has no limit but for what `file` says.
std::optional<sandbox::CgroupSite> site_with(const std::string& file, const std::string& text) {
    const Scratch scratch;
    scratch.write("slice/cgroup.subtree_control", "cpu memory pids\n");
    scratch.write("slice/cgroup.procs");
    for (const auto& [name, usual] :
         std::map<std::string, std::string>{{"cgroup.subtree_control", ""},
                                            {"cpu.max", "max 100000\n"},
                                            {"cpuset.cpus", "\n"},
                                            {"hugetlb.2MB.max", "9223372036854771712\n"},
                                            {"io.max", ""},
                                            {"memory.max", "max\n"},
                                            {"misc.max", "sev max\n"},
                                            {"pids.current", "5\n"},
                                            {"pids.max", "max\n"}})
        scratch.write("slice/leaf/" + name, usual);
    scratch.write("slice/leaf/" + file, text);
    return sandbox::find_cgroup_site(Resource::memory, "0::/slice/leaf\n", scratch.work);
}

TEST_CASE("A run does not leave a control group that limits it") {
    for (const auto& [file, text] :
         std::map<std::string, std::string>{{"memory.max", "1000000\n"},
                                            {"memory.high", "1000000\n"},
                                            {"memory.swap.max", "0\n"},
                                            {"cpu.max", "50000 100000\n"},
                                            {"cpuset.cpus", "0\n"},
                                            {"misc.max", "a max\nb 1\n"},
                                            {"io.max", "8:0 rbps=1000 wbps=max\n"}}) {
        CAPTURE(file);
        CHECK_FALSE(site_with(file, text));
    }
}

TEST_CASE("A run takes what is left of its caller's processes along") {
    const auto processes_left = [](const std::string& most) -> std::optional<std::uint64_t> {
        const auto site = site_with("pids.max", most);
        if (!site) throw Error("no site");
        return site->allowance ? std::optional(site->allowance->processes) : std::nullopt;
    };
    CHECK(processes_left("20\n") == 15U);
    CHECK(processes_left("3\n") == 0U);
    CHECK_FALSE(processes_left("max\n"));
}

} // namespace
} // namespace cordon::test
