#include "catch.hpp"
#include "platform/posix/fd.hpp"
#include "policies.hpp"
#include "scratch.hpp"
#include "workspace/shell_line.hpp"

#include <sys/stat.h>

namespace cordon::test {
namespace {

/// Folders and links, with the same shape beneath `top` each time. `new` and `gone` are absent.
void plant_tree(const Scratch& scratch, const AbsolutePath& top) {
    os::remove_tree(top);
    for (const char* folder : {"a/a", "a/b", "b/a"}) os::make_folders(top / folder);
    scratch.link(top / "l", "a/b");
    scratch.link(top / "a/l", "../b//a/");
    scratch.link(top / "b/l", top / "a");
    scratch.link(top / "m", "l");
    scratch.link(top / "a/m", "./gone");
}

/// One way of writing a path beneath `top`: as a rule has it, and as the kernel is given it.
struct Spelling {
    std::string in_rule;
    std::string plain;
    bool has_dots = false;
};

Spelling random_spelling(Generator& random, const AbsolutePath& top, Host& host) {
    Spelling spelling;
    std::vector<std::string> pieces{top.text()};
    for (std::size_t count = 1 + random.below(4); count > 0; --count) {
        pieces.push_back(random.one_of({"/", "/", "//", "/./", "///"}));
        pieces.push_back(random.one_of({"a", "a", "b", "l", "m", "new", "..", "."}));
        spelling.has_dots |= pieces.back() == "..";
    }
    pieces.push_back(random.one_of({"", "", "/", "//", "/."}));
    // Any run of pieces may come from a variable, slashes and all.
    for (std::size_t at = 0; at < pieces.size();) {
        const bool is_variable = random.below(3) == 0;
        std::string text;
        for (std::size_t count = 1 + random.below(3); count > 0 && at < pieces.size(); --count)
            text += pieces[at++];
        const std::string name = "V" + std::to_string(at);
        host.environment[name] = text;
        spelling.in_rule += is_variable && !text.empty() ? "${" + name + "}" : text;
        spelling.plain += text;
    }
    return spelling;
}

/// Makes the absent folders along `path`, as a command could, and asks the kernel where it leads.
std::string where_kernel_leads(const std::string& path) {
    for (std::size_t end = 0; end != std::string::npos;) {
        const std::string part = path.substr(0, end = path.find('/', end + 1));
        if (::access(part.c_str(), F_OK) == 0) continue;
        const std::filesystem::path made =
            std::filesystem::is_symlink(part)
                ? std::filesystem::path(part).parent_path() / std::filesystem::read_symlink(part)
                : std::filesystem::path(part);
        ::mkdir(made.c_str(), 0700);
    }
    const posix::Fd opened(::open(path.c_str(), O_PATH | O_CLOEXEC));
    REQUIRE(opened);
    return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(opened.get()));
}

/// `root` and the real folders beneath it, and a name that is not there in each.
Words places_beneath(const AbsolutePath& root) {
    Words places{"/", "/c", "/new", root};
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root.text())) {
        if (entry.is_symlink() || !entry.is_directory()) continue;
        places.insert(places.end(), {entry.path(), entry.path() / "file"});
    }
    return places;
}

TEST_CASE("A rule names the file that the kernel finds, however it is spelled") {
    Scratch scratch;
    scratch.write("policy.cordon", "cordon 1\n");
    std::size_t granted = 0;
    for (unsigned seed = 0; seed < 1500; ++seed) {
        // A command can make links in the workspace, so a grant does not follow those.
        const bool is_in_workspace = seed % 3 == 0;
        // Deep enough that no run of `..` leaves the folder.
        const AbsolutePath area = (is_in_workspace ? scratch.work : scratch.out) / "area";
        const AbsolutePath top = area / "1/2/3/4";
        os::remove_tree(area);
        plant_tree(scratch, top);
        Generator random(seed);
        const Spelling spelling = random_spelling(random, top, scratch.host);
        CAPTURE(seed, spelling.in_rule, spelling.plain);

        const EffectivePolicy granting = scratch.policy({"allow read " + spelling.in_rule});
        const EffectivePolicy denying =
            scratch.policy({"allow read /", "deny read " + spelling.in_rule});
        const std::string target = where_kernel_leads(spelling.plain);
        CAPTURE(target);
        for (const std::string& place : places_beneath(scratch.root)) {
            CAPTURE(place);
            const bool is_meant = is_within(place, target);
            REQUIRE(can(denying, Action::read, place) == !is_meant);
            if (can(granting, Action::read, place)) REQUIRE(is_meant);
        }
        granted += can(granting, Action::read, target) ? 1U : 0U;
        if (!is_in_workspace && !spelling.has_dots) REQUIRE(can(granting, Action::read, target));
    }
    CHECK(granted > 1000);
}

TEST_CASE("A slash after a variable that ends in one is not the root") {
    Scratch scratch;
    scratch.host.environment["D"] = scratch.out.text() + "/absent/";
    const EffectivePolicy policy = scratch.policy({"allow write $D/", "deny read b//c"});
    CHECK(can(policy, Action::write, scratch.out / "absent/x"));
    CHECK_FALSE(can(policy, Action::write, scratch.out / "x"));
    CHECK_FALSE(can(policy, Action::read, scratch.work / "b/c"));
}

TEST_CASE("A way that leads back out of a file or a planted link grants nothing") {
    const Scratch scratch;
    scratch.write(scratch.out / "file");
    const std::string way = scratch.out.text() + "/file/../other";
    CHECK_FALSE(can(scratch.policy({"allow read " + way}), Action::read, scratch.out / "other"));
}

TEST_CASE("A variable's value is text, and an unset one never widens") {
    Scratch scratch;
    scratch.host.environment["STAR"] = scratch.out / "*";
    const EffectivePolicy policy = scratch.policy({"allow read $STAR $UNSET/"});
    CHECK(can(policy, Action::read, scratch.out / "*"));
    CHECK_FALSE(can(policy, Action::read, scratch.out / "other"));
    CHECK_THROWS_AS(scratch.policy({"deny read $UNSET/key"}), InvalidPolicy);
}

TEST_CASE("A grant does not follow a link in any folder that the policy makes writable") {
    const Scratch scratch;
    scratch.write(scratch.home / "private/key");
    scratch.link(scratch.out / "data", scratch.home / "private");
    const std::string grant = "allow read " + (scratch.out / "data").text();
    CHECK(can(scratch.policy({grant}), Action::read, scratch.home / "private/key"));
    CHECK_FALSE(can(scratch.policy({grant, "allow write " + scratch.out.text()}), Action::read,
                    scratch.home / "private/key"));
}

TEST_CASE("Cordon's own inputs stay closed under a grant of everything") {
    const Scratch scratch;
    const EffectivePolicy policy = scratch.policy({"allow write /"});
    for (const AbsolutePath& path :
         {scratch.host.config_dir / "config.toml", scratch.host.state_dir / "trust/x",
          scratch.host.cache_root / "other-workspace/x", scratch.root / "run/session-x",
          scratch.root / "run-1/session-x", scratch.out / "policy.cordon"}) {
        CAPTURE(path.text());
        CHECK_FALSE(can(policy, Action::write, path));
    }
    CHECK(can(policy, Action::write, scratch.out / "file"));
}

TEST_CASE("What git's settings run is guarded") {
    const Scratch scratch;
    scratch.write(".git/config", R"([core]
hooksPath = :(optional)hooks
[include]
path = :(optional)../more
[hook "lint"]
command = sh tools/lint.sh src
[alias]
mine = !./tools/mine
)");
    scratch.write("more", "[filter \"big\"]\nclean = ./tools/clean %f\n");
    const EffectivePolicy policy = scratch.policy();
    for (const char* path : {"hooks/pre-commit", ":(optional)hooks/pre-commit", "more",
                             "tools/lint.sh", "tools/clean"}) {
        CAPTURE(path);
        CHECK_FALSE(can(policy, Action::write, scratch.work / path));
    }
    for (const char* path : {"src/a.c", "tools/mine", "tools/other"})
        CHECK(can(policy, Action::write, scratch.work / path));
}

TEST_CASE("A line of shell gives up the files that it runs, and not those that it is given") {
    for (const auto& [line, scripts] : std::initializer_list<std::pair<const char*, Paths>>{
             {"less -R", {}},
             {"npx eslint src/", {}},
             {"python3 -m flake8 src", {}},
             {"node -e 'check()'", {}},
             {"A=b/c env ./check --all src", {"./check"}},
             {"make && 'my tools/a' | bash -e b.sh; . c", {"my tools/a", "b.sh", "c"}},
             {"sh -ec 'exec tools/a \"$@\"' --", {"tools/a"}},
             {"\"$(git rev-parse --show-toplevel)/a\" $HOME/b; $HOME/c", {"./a", "~/c"}},
             {"uv run check.py", {"check.py"}},
             {"/usr/bin/python3 -I a\\ b.py", {"/usr/bin/python3", "a b.py"}}}) {
        CAPTURE(line);
        CHECK(scripts_run_by(line) == scripts);
    }
}

} // namespace
} // namespace cordon::test
