#include "catch.hpp"
#include "cordon/intersection.hpp"
#include "policies.hpp"

using namespace cordon;

namespace {

Evaluator both(const std::string& first, const std::string& second) {
    return Evaluator(BoundPolicy{
        .rules = intersection(Evaluator(test::bound(first)), Evaluator(test::bound(second)))});
}

} // namespace

TEST_CASE("an intersection keeps what both sides grant") {
    const Evaluator files =
        both("allow write /w\nallow read /r", "allow write /w/a /r/b /x\nallow read /w");
    CHECK(files.allows(Action::write, "/w/a/f"));
    CHECK(files.allows(Action::read, "/w/c"));
    CHECK(files.allows(Action::read, "/r/b"));
    CHECK_FALSE(files.allows(Action::write, "/r/b"));
    CHECK_FALSE(files.allows(Action::read, "/x"));

    const Evaluator hosts =
        both("allow connect *\nask connect *:22", "allow connect a.test a.test:22");
    CHECK(hosts.decide({Action::connect, "a.test", 443, Address::parse("192.0.2.1")}).allowed());
    CHECK(hosts.decide({Action::connect, "a.test", 22}).outcome() == Effect::ask);
}

TEST_CASE("naming a target inside a wide grant opens none of its guards") {
    CHECK_FALSE(both("allow read /h\nguard read /h/.ssh", "allow read /h/.ssh/key")
                    .allows(Action::read, "/h/.ssh/key"));
    CHECK(both("allow read /h", "allow read /h/.ssh/key\nguard read /h/.ssh")
              .allows(Action::read, "/h/.ssh/key"));
}

TEST_CASE("an intersection is never wider than either side") {
    const auto rank = [](const Evaluator& policy, const Access& access) {
        const Effect outcome = policy.decide(access).outcome();
        return outcome == Effect::allow ? 2 : outcome == Effect::ask ? 1 : 0;
    };
    for (const std::string kind : {"path", "connect", "env", "listen"}) {
        const std::vector<Access> universe = test::all_accesses(kind);
        std::size_t granting = 0;
        for (unsigned seed = 0; seed < 600; ++seed) {
            test::Generator random(seed);
            const std::string first = join(random.rules(kind), "\n");
            const std::string second = join(random.rules(kind), "\n");
            INFO(first << "\n--- and ---\n" << second);
            const Evaluator one(test::bound(first));
            const Evaluator other(test::bound(second));
            const Evaluator common = both(first, second);
            const Evaluator with_itself = both(first, first);
            bool grants_any = false;
            for (const Access& access : universe) {
                const int got = rank(common, access);
                grants_any = grants_any || got > 0;
                if (got > std::min(rank(one, access), rank(other, access)) ||
                    rank(with_itself, access) != rank(one, access))
                    FAIL(word_for(access.action) << " " << access.target());
            }
            granting += grants_any ? 1U : 0U;
        }
        CHECK(granting > 30);
    }
}
