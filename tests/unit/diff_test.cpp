#include "catch.hpp"
#include "cordon/diff.hpp"
#include "policies.hpp"

using namespace cordon;

namespace {

std::vector<std::string> examples(const std::string& before, const std::string& after) {
    std::vector<std::string> found;
    for (const Change& change :
         diff(Evaluator(test::bound(before)), Evaluator(test::bound(after)))) {
        const Access example = change.example.value_or(Access{});
        found.push_back((change.is_wider ? "+" : "-") + word_for(example.action) + " " +
                        example.target());
    }
    return found;
}

} // namespace

TEST_CASE("a diff is about meaning") {
    using test::Words;
    CHECK(examples("allow write /a", "allow write /a /a/b\nallow read /a/*").empty());
    CHECK(examples("allow env A*\nallow env B", "allow env B A*B A*").empty());
    CHECK(examples("allow read /h\nguard read /h/.ssh",
                   "allow read /h /h/.ssh/config\nguard read /h/.ssh") ==
          Words{"+read /h/.ssh/config"});
    CHECK(examples("allow read /h\nguard read /h/.ssh", "allow read /h") == Words{"+read /h/.ssh"});
    CHECK(examples("allow write /w", "allow write /w\ndeny write /w/**/x") == Words{"-write /w/x"});
    CHECK(examples("allow connect *", "allow connect * a.test") ==
          Words{"+connect a.test:443"}); // At a private address.
    CHECK(examples("ask connect *:22", "allow connect *:22") == Words{"+connect example:22"});
}

TEST_CASE("a diff agrees with brute force, and each example is real") {
    for (const std::string kind : {"path", "connect", "env", "listen"}) {
        const std::vector<Access> universe = test::all_accesses(kind);
        std::size_t wider = 0;
        for (unsigned seed = 0; seed < 600; ++seed) {
            test::Generator random(seed);
            test::Words rules = random.rules(kind);
            const std::string before = join(rules, "\n");
            rules[random.below(rules.size())] = random.below(3) == 0 ? "" : random.rule(kind);
            if (random.below(2) == 0) rules.push_back(random.rule(kind));
            INFO(before << "\n--- to ---\n" << join(rules, "\n"));
            const Evaluator from(test::bound(before));
            const Evaluator to(test::bound(join(rules, "\n")));
            const auto widens = [&](const Access& access) {
                return detail::Comparison::rises(from.decide(access), to.decide(access));
            };

            const std::vector<Change> changes = widenings(from, to);
            for (const Change& change : changes) REQUIRE(widens(change.example.value_or(Access{})));
            if (changes.empty()) REQUIRE(std::ranges::none_of(universe, widens));
            wider += changes.empty() ? 0U : 1U;
        }
        CHECK(wider > 100);
        CHECK(wider < 500);
    }
}

TEST_CASE("patterns built to blow up are refused") {
    const std::string tail = "a" + std::string(40, '?');
    CHECK_THROWS_AS(
        examples("allow read /*" + tail + " except /z", "allow read /*" + tail + " except /y"),
        Error);
}
