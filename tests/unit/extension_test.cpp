#include "backends/request.hpp"
#include "catch.hpp"
#include "cordon/plugin/request.hpp"
#include "scratch.hpp"

namespace cordon::test {
namespace {

TEST_CASE("A request offers each extension by its name and revision, and no other") {
    const Scratch scratch;
    const EffectivePolicy policy = scratch.policy({"deny read secret"});
    const BackendRequest request(policy, {{"true"}, {}});
    const cordon_request& raw = request.raw();
    CHECK(raw.extension(&raw, CORDON_NAMES, 1) != nullptr);
    CHECK(raw.extension(&raw, CORDON_NAMES, 2) == nullptr);
    CHECK(raw.extension(&raw, "example.test.unknown", 1) == nullptr);

    const plugin::Request received(raw);
    const std::vector<Rule>& rules = received.policy().rules;
    CHECK(std::ranges::count(rules, "--rule:1",
                             [&](const Rule& rule) { return received.place_of(rule); }) == 1);
}

TEST_CASE("A plugin judges letter case as Cordon does, and works under one that cannot say") {
    const Scratch scratch;
    const EffectivePolicy policy = scratch.policy({"deny read secret"});
    const BackendRequest request(policy, {{"true"}, {}});
    cordon_request raw = request.raw();
    raw.extension = [](const cordon_request*, const char* name, std::uint32_t revision) {
        static const cordon_names_1 names{1};
        return plugin::offer(name, revision, &names);
    };
    const auto can_read_other_case = [&] {
        return plugin::Request(raw).evaluator().allows(Action::read, scratch.work / "SECRET");
    };
    CHECK_FALSE(can_read_other_case());
    raw.size = offsetof(cordon_request, extension);
    CHECK(can_read_other_case());
}

} // namespace
} // namespace cordon::test
