#include "catch.hpp"
#include "policy/comparison.hpp"
#include "scratch.hpp"
#include "support/json.hpp"
#include "trust/record.hpp"
#include "trust/trust.hpp"

namespace cordon::test {
namespace {

EffectivePolicy project_with(const Scratch& scratch, const std::string& statements) {
    scratch.write("policy.cordon", "cordon 1\nuse workspace-write\n" + statements + "\n");
    return scratch.policy();
}

bool needs_consent(const Scratch& scratch, const std::string& statements) {
    return !untrusted_grants(project_with(scratch, statements)).empty();
}

TEST_CASE("Each statement that widens needs consent, and none that narrows does") {
    const Scratch scratch;
    for (const char* statement :
         {"allow read ~/notes", "allow write .git/hooks", "allow connect a.test",
          "ask connect a.test", "allow listen 80", "allow socket /run/a", "allow env AWS_SECRET",
          "allow git-config core.pager", "set A b", "secret KEY for a.test",
          "tolerate partial on mxc", "use auth/ssh", "when linux { allow connect a.test }"}) {
        CAPTURE(statement);
        CHECK(needs_consent(scratch, statement));
    }
    for (const char* statement :
         {"deny read a", "guard write b", "limit time 1m", "allow write ./c",
          "require backend landlock", "expect deny read ~/notes"}) {
        CAPTURE(statement);
        CHECK_FALSE(needs_consent(scratch, statement));
    }
}

TEST_CASE("Consent covers what was trusted and anything narrower") {
    const Scratch scratch;
    record_trust(project_with(scratch, "allow connect **.a.test"));
    CHECK_FALSE(needs_consent(scratch, "allow connect **.a.test"));
    CHECK_FALSE(needs_consent(scratch, "allow connect *.a.test:443"));
    CHECK(needs_consent(scratch, "allow connect **.a.test:22"));
    CHECK(revoke_trust(scratch.policy().project()));
    CHECK(needs_consent(scratch, "allow connect *.a.test:443"));
}

TEST_CASE("Trust and the diff agree that losing a restriction widens") {
    const Scratch scratch;
    const std::string grant = "allow connect **.a.test\n";
    for (const char* restriction :
         {"deny connect b.a.test", "limit time 1m", "require backend bubblewrap"}) {
        CAPTURE(restriction);
        const EffectivePolicy before = project_with(scratch, grant + restriction);
        record_trust(before);
        CHECK_FALSE(gains_between(before, project_with(scratch, grant)).empty());
        CHECK(needs_consent(scratch, grant));
    }
}

TEST_CASE("Consent does not follow a link that has been turned since") {
    const Scratch scratch;
    scratch.write(scratch.out / "first/file");
    scratch.write(scratch.out / "second/file");
    scratch.link(scratch.home / "data", scratch.out / "first");
    record_trust(project_with(scratch, "allow read ~/data"));
    CHECK_FALSE(needs_consent(scratch, "allow read ~/data"));
    os::remove_tree(scratch.home / "data");
    scratch.link(scratch.home / "data", scratch.out / "second");
    CHECK(needs_consent(scratch, "allow read ~/data"));
}

TEST_CASE("A grant on an unset variable is shown before consent covers it") {
    const Scratch scratch;
    const EffectivePolicy policy = project_with(scratch, "allow read $LATER");
    CHECK(untrusted_grants(policy).empty());
    CHECK(grants_needing_consent(policy).size() == 1);
}

TEST_CASE("A record that is damaged, newer or another policy's is no consent") {
    const Scratch scratch;
    const EffectivePolicy policy = project_with(scratch, "allow connect a.test");
    record_trust(policy);
    const AbsolutePath folder = scratch.host.state_dir / "trust";
    const AbsolutePath file = folder / os::names_in(folder).at(0);
    const Json stored = from_cbor(os::read_file(file));
    const auto store_with = [&](const char* key, const Json& value) {
        Json changed = stored;
        changed[key] = value;
        scratch.write(file, to_cbor(changed));
    };
    store_with("policy", "/another/policy.cordon");
    CHECK_FALSE(untrusted_grants(policy).empty());
    store_with("format", 2);
    CHECK_THROWS_AS(untrusted_grants(policy), Error);
    scratch.write(file, "not CBOR");
    CHECK_THROWS_AS(untrusted_grants(policy), Error);
}

} // namespace
} // namespace cordon::test
