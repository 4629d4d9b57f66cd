#include "catch.hpp"
#include "cordon/lower.hpp"
#include "cordon/spelling.hpp"

#include <tao/pegtl/contrib/analyze.hpp>

using namespace cordon;

namespace {

Diagnostics faults_in(const std::string& text) {
    Diagnostics diagnostics;
    read_policy(std::make_shared<Source>("p.cordon", text), diagnostics);
    return diagnostics;
}

ir::Policy clean(const std::string& text) {
    Diagnostics diagnostics;
    ir::Policy policy = read_policy(std::make_shared<Source>("p.cordon", text), diagnostics);
    REQUIRE((diagnostics.empty() ? "" : render(diagnostics[0])).empty());
    return policy;
}

void check_fault(const std::string& line, std::string_view underlined, std::string_view message,
                 std::string_view help = "") {
    INFO(line);
    const Diagnostics found = faults_in("cordon 1\n" + line + "\n");
    REQUIRE(found.size() == 1);
    INFO(render(found[0]));
    CHECK(found[0].where.source->text(found[0].where.span) == underlined);
    CHECK(found[0].message.find(message) != std::string::npos);
    CHECK(found[0].help.find(help) != std::string::npos);
}

std::vector<std::string> paths_of(const ir::Statement& statement) {
    std::vector<std::string> paths;
    for (const ir::Target& target : std::get<ir::Rule>(statement.body).targets)
        paths.push_back(std::get<Template>(target.value).pieces.at(0).text);
    return paths;
}

} // namespace

TEST_CASE("the grammar has no loop that consumes nothing") {
    CHECK(tao::pegtl::analyze<syntax::grammar::file>(-1) == 0);
}

TEST_CASE("every kind of statement lowers to its type") {
    const ir::Policy policy = clean(R"(# A comment may come first.
cordon 1
use workspace-write
use ./team.cordon
deny read **/.env* except **/.env.example because "secrets stay on the host"
ask connect *:* [::1]:22 10.0.0.0/8:8000-8100
set NODE_ENV test
secret GH_TOKEN for api.github.com from command "gh auth token"
limit memory 4GiB
when macos { allow keychain }
expect deny read ~/.ssh/id_ed25519
tolerate partial on mxc
require version 0.1
require backend bubblewrap landlock
)");
    const auto& statements = policy.statements;
    REQUIRE(statements.size() == 12);
    CHECK(std::get<ir::Use>(statements[1].body).is_file);
    CHECK(std::get<ir::Rule>(statements[2].body).because == "secrets stay on the host");
    CHECK(std::get<HostPattern>(std::get<ir::Rule>(statements[3].body).targets[2].value).text() ==
          "10.0.0.0/8:8000-8100");
    CHECK(std::get<ir::Secret>(statements[5].body).command == "gh auth token");
    CHECK(std::get<ir::Limit>(statements[6].body).value == 4ULL << 30U);
    CHECK(statements[7].applies_on(System::macos));
    CHECK_FALSE(statements[7].applies_on(System::linux_));
    CHECK(std::get<ir::RequireBackend>(statements[11].body).backends.size() == 2);
}

TEST_CASE("a file as people save it reads as a clean one") {
    const std::vector<std::string> expected{"a", "b c", "d#e"};
    for (const char* text :
         {"cordon 1\nallow read a \"b c\" \"d#e\"\n",
          "\xEF\xBB\xBF"
          "cordon 1\r\nallow read a,\"b c\", \"d#e\",\r\n",
          "cordon 1\rallow\tread a \\\r \"b c\" \"d#e\"",
          "\n\n  cordon  1 # v\nallow\xC2\xA0read a \\  \r\n\"b c\" \\ # why\n \"d#e\" # c"}) {
        INFO(text);
        CHECK(paths_of(clean(text).statements.at(0)) == expected);
    }
}

TEST_CASE("an error shows its place, its line and a way out") {
    CHECK(render(faults_in("cordon 1\n\nallow raed ./caf\u00E9\n").at(0)) ==
          R"(error: unknown action `raed`
 --> p.cordon:3:7
  |
3 | allow raed ./café
  |       ^^^^
  = help: did you mean `read`?
)");
}

TEST_CASE("each kind of mistake is named") {
    check_fault("alow read x", "alow", "unknown statement", "did you mean `allow`?");
    check_fault("Allow read x", "Allow", "keywords are lower case", "`allow`");
    check_fault("deny read x EXCEPT y", "EXCEPT", "keywords are lower case");
    check_fault("allow connect https://a.test/x", "https://a.test/x", "not a URL",
                "drop `https://`");
    check_fault("allow connect a.test/x", "a.test/x", "not a host", "drop `/x`");
    check_fault("allow connect a.*.test", "a.*.test", "not a host", "comes first");
    check_fault("allow connect 0177.0.0.1", "0177.0.0.1", "not a host");
    check_fault("allow connect a.test:0", "a.test:0", "not a port");
    check_fault("allow read", "read", "expected a target");
    check_fault("allow read x except", "except", "expected a target");
    check_fault("ask read x", "read", "only with `connect` and `write`");
    check_fault("allow bypass", "bypass", "only with `deny`");
    check_fault("allow keychain x", "x", "unexpected", "takes no target");
    check_fault("deny read x because two words", "words", "unexpected", "quotes");
    check_fault("deny read \"x", "\"x", "never closed");
    check_fault("deny read a\"b\"", "\"", "middle of a word");
    check_fault("deny read 'a b'", "'a", "double quotes");
    check_fault("deny read \u201Ca\u201D", "\u201Ca\u201D", "double quotes");
    check_fault("deny read *.{pem,key}", "{", "only `when`", "list each target");
    check_fault("deny read a**", "a**", "whole name");
    check_fault("deny read [a", "[a", "never closed");
    check_fault("deny read */../x", "*/../x", "cannot follow");
    check_fault("deny read ~root/x", "~root/x", "own home");
    check_fault("deny read a\xFF", "\xFF", "not UTF-8");
    check_fault("deny read a\u202Eb", "\u202E", "invisible");
    check_fault("set A=b", "A=b", "not a variable's name", "space");
    check_fault("allow env $CI", "$CI", "not a variable's name", "drop the `$`");
    check_fault("limit memory 4", "4", "not a limit", "4GiB");
    check_fault("limit time 99999999999999999h", "99999999999999999h", "not a limit");
    check_fault("secret T for *", "*", "every host");
    check_fault("use team.cordon", "team.cordon", "starts with `./`");
    check_fault("when linx { allow keychain }", "linx", "unknown system", "`linux`");
    check_fault("when linux {", "{", "never closed");
    check_fault("}", "}", "closes nothing");
}

TEST_CASE("a file without its header is refused") {
    CHECK(faults_in("").at(0).message == "a policy opens with `cordon 1`");
    CHECK(faults_in("allow read x").at(0).message == "a policy opens with `cordon 1`");
    CHECK(faults_in("cordon 2").at(0).message.ends_with("version `2`"));
    CHECK(faults_in(std::string("\xFF\xFE"
                                "c\0",
                                4))
              .at(0)
              .message == "this file is UTF-16");
}

TEST_CASE("one run reports several errors, in order, also in a block for another system") {
    const Diagnostics found =
        faults_in("cordon 1\nalow x\ndeny read \"x\nwhen windows { limit x 1 }\n");
    REQUIRE(found.size() == 3);
    for (unsigned i = 0; i < 3; ++i)
        CHECK(found[i].where.source->line_number(found[i].where.span.begin) == i + 2);
}

TEST_CASE("input past a limit is refused") {
    std::string nested = "cordon 1\n";
    for (int i = 0; i < 100'000; ++i) nested += "when linux {";
    CHECK(faults_in(nested).at(0).message == "blocks nest more than 8 deep");
    CHECK(faults_in(std::string(limits::policy_bytes + 1, '#')).at(0).message ==
          "the policy is over 16 MiB");
    CHECK(faults_in("cordon 1\nallow read " + std::string(5000, 'a')).at(0).message ==
          "this word is over 4096 bytes");
    CHECK(faults_in("cordon 1\n" + replace_all(std::string(1000, '\n'), "\n", "x\n")).size() ==
          limits::errors_per_file);
}

TEST_CASE("a spelled path reads back as that path and no other") {
    for (const std::string path : {"/a b", "/a,b", "/#", "/a\"b\\", "/$HOME", "/*", "/[x]", "/{a}",
                                   "/'q'", "/caf\u00E9", "/a\u00A0b"}) {
        INFO(path);
        const PathPattern pattern(
            paths_of(clean("cordon 1\nallow read " + PathSpeller().path(path)).statements.at(0))
                .at(0));
        CHECK(pattern.is_literal());
        CHECK(pattern.root() == path);
    }
}

TEST_CASE("text for a terminal holds no control") {
    CHECK(printable("a\x1B[2J\n\xFF\xC2\x9B\u00E9") == "a\\x1b[2J\\x0a\\xff\\xc2\\x9b\u00E9");
}
