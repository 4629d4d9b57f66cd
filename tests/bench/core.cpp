// Times the header-only core. Prints one "name milliseconds" line for each case: the best of nine.
#include "../unit/policies.hpp"
#include "cordon/diff.hpp"

#include <chrono>

using namespace cordon;

namespace {

std::string rules(int count, int variant) {
    std::string text;
    for (int i = 0; i < count; ++i) {
        const int n = i % 10 == 0 ? i + variant * count : i;
        const std::array kinds{"allow write /work/project-{0}/src",
                               "deny read /work/project-{0}/**/*.pem except /work/project-{0}/test",
                               "allow connect host-{0}.example.com *.cdn-{0}.example.com:8443",
                               "allow env NAME_{0}",
                               "guard write /work/**/generated-{0}",
                               "allow read /data/set-{0}/*.csv",
                               "deny connect 10.{1}.{2}.0/24"};
        text += fmt::format(fmt::runtime(kinds.at(static_cast<std::size_t>(i) % kinds.size())), n,
                            n / 256 % 256, n % 256) +
                "\n";
    }
    return text;
}

template <class Work>
void time(const char* name, Work work) {
    std::chrono::duration<double, std::milli> best{1e9};
    for (int round = 0; round < 9; ++round) {
        const auto start = std::chrono::steady_clock::now();
        if (work() == 0) throw Error(std::string(name) + " did nothing");
        best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
    }
    fmt::print("{} {:.2f}\n", name, best.count());
}

} // namespace

int main() try {
    for (const int count : {10'000, 100'000}) {
        const std::string text = "cordon 1\n" + rules(count, 0);
        time(count == 10'000 ? "parse-10000-rules" : "parse-100000-rules", [&] {
            Diagnostics diagnostics;
            return read_policy(std::make_shared<Source>("bench", text), diagnostics)
                .statements.size();
        });
    }
    const BoundPolicy before = test::bound(rules(1000, 0));
    const BoundPolicy after = test::bound(rules(1000, 1));
    time("diff-1000-rules", [&] { return diff(Evaluator(before), Evaluator(after)).size(); });
    return 0;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
