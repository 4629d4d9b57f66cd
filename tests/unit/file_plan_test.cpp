#include "backends/request.hpp"
#include "catch.hpp"
#include "linux/launcher/file_plan.hpp"
#include "scratch.hpp"

namespace cordon::test {
namespace {

sandbox::FileGrants grants_for(const Scratch& scratch, std::vector<std::string> rules,
                               sandbox::FileAbilities abilities = {true, true}) {
    const EffectivePolicy policy = scratch.policy(std::move(rules));
    os::make_folders(policy.places().cache_dir);
    const BackendRequest request(policy, {{"true"}, {}});
    return sandbox::plan_files(plugin::Request(request.raw()), abilities).grants;
}

TEST_CASE("The default plan exposes the workspace, and nothing around it") {
    const Scratch scratch;
    const auto grants = grants_for(scratch, {});
    CHECK(is_within_any(scratch.work, grants.writable));
    CHECK(is_within_any("/usr/bin", grants.readable));
    CHECK_FALSE(is_within_any("/usr/bin", grants.writable));
    for (const AbsolutePath& path : {scratch.home, scratch.out, scratch.host.state_dir})
        CHECK_FALSE(is_within_any(path, grants.readable));
    CHECK_FALSE(grants.brokers_reads);
    CHECK(grants.has_private_tmp);
    CHECK_FALSE(grants_for(scratch, {"allow read /tmp"}).has_private_tmp);
    CHECK_FALSE(grants_for(scratch, {}, {false, true}).has_private_tmp);
}

TEST_CASE("The broker judges reads whenever a tree holds more than is granted") {
    const Scratch scratch;
    scratch.write(scratch.out / "file");
    const std::string out = scratch.out.text();
    for (const std::string& rule :
         {std::string("deny read secret"), std::string("use hide-dotenv"),
          std::string("allow read ~"), "allow read " + out + "/*.txt",
          "allow write " + out + "/absent", "allow write " + out + "/file"}) {
        CAPTURE(rule);
        CHECK(grants_for(scratch, {rule}).brokers_reads);
    }
    for (const std::string& rule :
         {"allow read " + out, "allow read " + out + "/file", "deny read " + out}) {
        CAPTURE(rule);
        CHECK_FALSE(grants_for(scratch, {rule}).brokers_reads);
    }
}

TEST_CASE("A grant that is denied, or is a planted link, exposes nothing") {
    const Scratch scratch;
    const std::string out = scratch.out.text();
    CHECK_FALSE(is_within_any(
        out, grants_for(scratch, {"allow write " + out, "deny read " + out}).readable));
    scratch.link("build", out);
    CHECK_FALSE(is_within_any(out, grants_for(scratch, {"allow write build"}).readable));
}

TEST_CASE("A granted tree that a rule with an exception closes is left to the broker") {
    const Scratch scratch;
    scratch.write(scratch.out / "inner/file");
    const std::string out = scratch.out.text();
    const std::string denial = "deny read " + out + " except " + out + "/other";
    CHECK(grants_for(scratch, {"allow read " + out + "/inner", denial}).brokers_reads);
}

TEST_CASE("A link on the way to a grant is made in the sandbox too") {
    const Scratch scratch;
    os::make_folders(scratch.out / "real");
    const AbsolutePath link = scratch.out / "link";
    scratch.link(link, "real");
    const EffectivePolicy policy = scratch.policy({"allow write " + link.text()});
    const BackendRequest request(policy, {{"true"}, {}});
    const auto plan = sandbox::plan_files(plugin::Request(request.raw()), {true, true});
    CHECK(plan.links.contains(link));
    CHECK_FALSE(is_within_any(scratch.out, plan.grants.writable));
}

TEST_CASE("Only a device that may be written is left to the command") {
    const Scratch scratch;
    CHECK(std::ranges::count(grants_for(scratch, {}).devices, "/dev/zero") == 1);
    CHECK(std::ranges::count(grants_for(scratch, {"deny write /dev/zero"}).devices, "/dev/zero") ==
          0);
}

} // namespace
} // namespace cordon::test
