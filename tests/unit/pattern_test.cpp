#include "catch.hpp"
#include "cordon/git_config.hpp"
#include "policies.hpp"

#include <arpa/inet.h>
#include <fnmatch.h>

using namespace cordon;

TEST_CASE("a glob matches what fnmatch does") {
    test::Generator random(1);
    for (int round = 0; round < 20'000; ++round) {
        std::string pattern;
        std::string name;
        for (auto n = 1 + random.below(5); n > 0; --n)
            pattern += random.one_of({"a", "b", ".", "*", "?", "[a-b]", "[!a]", "[*]", "[]a]"});
        for (auto n = 1 + random.below(5); n > 0; --n)
            name += random.one_of({"a", "b", ".", "*", "c"});
        INFO(pattern << " " << name);
        REQUIRE(Glob(pattern).matches(name) == (::fnmatch(pattern.c_str(), name.c_str(), 0) == 0));
        REQUIRE(Glob(pattern).matches(Glob(pattern).example()));
    }
}

TEST_CASE("a wildcard takes a whole character, or a stray byte") {
    CHECK(Glob("caf?").matches("caf\u00E9"));
    CHECK(Glob("?.x").matches("\xFF.x"));
    CHECK_FALSE(Glob("caf??").matches("caf\u00E9"));
}

TEST_CASE("a path pattern covers what is beneath it") {
    CHECK(PathPattern("/a/**/x").matches("/a/x"));
    CHECK(PathPattern("/a/**/x").matches("/a/b/c/x/y"));
    CHECK(PathPattern("/a/*").matches("/a/.hidden"));
    CHECK_FALSE(PathPattern("/a/*").matches("/a"));
    CHECK_FALSE(PathPattern("/a/*/x").matches("/a/b/c/x"));
    CHECK_FALSE(PathPattern("/a").matches("/ab"));
    CHECK(PathPattern("/a//./b/../c/**") == PathPattern("/a/c"));
}

TEST_CASE("containment of patterns agrees with trying every path") {
    test::Generator random(2);
    const test::Words paths = test::all_paths(5);
    for (int round = 0; round < 400; ++round) {
        const PathPattern outer(random.path_pattern());
        const PathPattern inner(random.path_pattern());
        INFO(outer.text() << " " << inner.text());
        REQUIRE(contains(outer, inner) == std::ranges::all_of(paths, [&](const std::string& p) {
                    return !inner.matches(p) || outer.matches(p);
                }));
    }
}

TEST_CASE("addresses read and print as the C library's do") {
    test::Generator random(3);
    for (int round = 0; round < 50'000; ++round) {
        std::string text;
        for (auto n = 1 + random.below(9); n > 0; --n)
            text += random.one_of({"0:", "0:", "1:", ":", "::", "ffff:", "Ab", "0", "1.2.3.4",
                                   "01.2.3.4", "12345", "."});
        Address expected = Address::v4(0, 0, 0, 0);
        const bool is_valid = ::inet_pton(AF_INET, text.c_str(), &expected.bytes[12]) == 1 ||
                              ::inet_pton(AF_INET6, text.c_str(), expected.bytes.data()) == 1;
        INFO(text);
        REQUIRE(Address::parse(text) == (is_valid ? std::optional(expected) : std::nullopt));
        if (is_valid) REQUIRE(Address::parse(expected.text()) == expected);
    }
    CHECK(Address::parse("2001:DB8:0:0:1:0:0:1").value_or(Address{}).text() == "2001:db8::1:0:0:1");
}

TEST_CASE("an odd spelling is no host at all") {
    for (const std::string& host :
         test::Words{"2130706433", "0x7f.1", "0177.0.0.1", "127.1", "a..test", ".a.test",
                     "a.test..", "a b", "a\r\n.test", std::string("no.test\0.ok.test", 16),
                     "fe80::1%eth0", "\u00E9.test", "", std::string(64, 'a') + ".test"}) {
        INFO(printable(host));
        CHECK_FALSE(Access::connection(host, 443));
    }
    CHECK(Access::parse(Action::connect, "A.Test.").target() == "a.test:443");
    CHECK(Access::parse(Action::connect, "[::ffff:127.0.0.1]:80").target() == "127.0.0.1:80");
}

TEST_CASE("a git config reads as git reads it") {
    const std::vector<git_config::Entry> expected{{"core.bare", std::nullopt},
                                                  {"core.x", "a  b"},
                                                  {"branch.My \"b\".remote", " o;\n"},
                                                  {"branch.old.merge", "ab"}};
    CHECK(git_config::parse("[Core] Bare\r\n\tx =  a \tb  # c\n[branch \"My \\\"b\\\"\"]\nremote = "
                            "\" o;\\n\"\n[branch.OLD]\nmerge=a\\\nb") == expected);
    for (const std::string& odd :
         test::Words{"[core", "[a]\nx = \"b", "[a]\nx = \\q", "[a]\nx = b\rhooksPath = y",
                     std::string("[a]\nx=\0", 7), "[a]\n1 = b"}) {
        CHECK_FALSE(git_config::parse(odd));
    }
}
