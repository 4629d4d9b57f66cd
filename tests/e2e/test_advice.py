"""What Cordon says when a command ends: little, right, enough, and never a way to a credential."""

import signal

import pytest


def is_fixed_by_advice(box, line, *rules, **options):
    """`line` fails, and passes with the fixes that Cordon names. Returns those."""
    result = box.run(line, *rules, **options)
    assert result.returncode != 0, result
    box.quietly(line, *rules, *box.fixes(result), **options)
    return box.fixes(result)


@pytest.mark.parametrize("line", ["cat ../lib/x", "sh read.sh", "make -s"])
def test_a_hidden_file_is_named(user_box, line):
    user_box.write("../lib/x", "")
    user_box.write("read.sh", "cat ../lib/x")
    user_box.write("Makefile", "all:\n\tcat $(wildcard) ../lib/x\n")
    assert is_fixed_by_advice(user_box, line) == ["allow read ~/lib/x"]


@pytest.mark.parametrize("line", ["echo ${APP_ENV:?}", "python3 app.py", "node app.js"])
def test_a_withheld_variable_is_named_and_learnt(user_box, line):
    user_box.write("app.py", "import os; os.environ['APP_ENV']")
    user_box.write("app.js", "process.env.APP_ENV.length")
    env = {"APP_ENV": "dev", "APP": "x", "OTHER": "x"}
    assert is_fixed_by_advice(user_box, line, env=env) == ["allow env APP_ENV"]
    assert user_box.cordon("learn", "-c", line, env=env).stdout.startswith("allow env APP_ENV\n")


@pytest.mark.parametrize(
    "line",
    ["cat ~/.ssh/id_rsa", "cat ~/.aws/credentials", "touch ~/.aws/new", "echo ${API_TOKEN:?}"],
)
@pytest.mark.parametrize("rules", [[], ["allow write ~"]])
def test_no_fix_opens_a_credential(user_box, line, rules):
    for name in [".ssh/id_rsa", ".aws/credentials"]:
        user_box.write(user_box.home / name, "secret")
    result = user_box.run(line, *rules, env={"API_TOKEN": "secret"})
    assert "  fix: " in result.stderr and user_box.fixes(result) == [], result


@pytest.mark.parametrize(
    "make, fix",
    [
        ("mktemp ~/data/a1XXXXXX", "allow write ~/data"),
        ("mktemp ~/.tool.1XXXXXX", "allow write ~/.tool*"),
        ("mktemp ~/my_tool_1XXXXXXX", "allow write ~/my_tool*"),
        ("touch ~/.tool-$$.lock", "allow write ~/.tool*"),
        (
            "python3 -c \"import tempfile; tempfile.mkstemp(dir='$HOME')\"",
            "allow write ~/tmp????????",
        ),
    ],
)
def test_no_fix_names_a_random_file(user_box, make, fix):
    user_box.sh("mkdir ~/data")
    assert is_fixed_by_advice(user_box, make) == [fix]


def test_a_wholly_random_name_at_home_gets_no_wide_pattern(user_box):
    result = user_box.run("mktemp ~/.a1XXXX")
    assert "in $TMPDIR" in result.stderr and user_box.fixes(result) == []


def test_many_refusals_take_few_lines_and_their_fixes_are_enough(user_box):
    line = "s=0; for n in a b c d e f g h; do touch ~/$n || s=1; done 2> /dev/null; exit $s"
    assert len(user_box.run(line).stderr.splitlines()) == 11
    is_fixed_by_advice(user_box, line)


@pytest.mark.parametrize("rules", [[], ["use hide-dotenv"]])
@pytest.mark.parametrize(
    "line",
    [
        "node -e 'require(\"missing\")'",
        "npm test",
        "python3 -m pytest -q",
        "git log nothing",
        "java Missing",
    ],
)
def test_a_failure_of_its_own_is_not_blamed_on_the_sandbox(user_box, line, rules):
    for name in [".npmrc", ".bashrc", "package.json", ".config/tool/settings"]:
        user_box.write(user_box.home / name, "{}" if "json" in name else "")
    user_box.write("package.json", '{"scripts": {"test": "exit 1"}}')
    result = user_box.run(line, *rules, env={"UNRELATED": "x"})
    assert result.returncode != 0 and "cordon:" not in result.stderr, result


def test_a_folder_that_the_hosts_tmp_has_too_is_no_news(make_box, tmp_path):
    tmp_path.chmod(0o755)
    make_box("root", "namespaces").quietly(f"mkdir -p {tmp_path}/x")
    assert not (tmp_path / "x").exists()


def test_a_server_that_nobody_could_open_says_how(user_box):
    line = "exec node -e 'require(\"net\").createServer().listen(3917, () => console.log())'"
    for rules, is_said in [([], True), (["allow listen 3917"], False)]:
        server = user_box.start(user_box.argv(line, *rules))
        server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert ("`allow listen 3917`" in server.communicate()[1]) == is_said


def test_yarn_at_a_hidden_npmrc_on_landlock(workshop):
    workshop.write(workshop.home / ".npmrc", "//ok.test/:_authToken=secret\n")
    workshop.write("package.json", "{}")
    workshop.quietly("yarn -s --offline")
    workshop.backend = "landlock"
    assert "Yarn 1 stops" in workshop.run("yarn -s --offline").stderr


@pytest.mark.parametrize("rules", [[], ["use hide-dotenv"]])
def test_a_path_that_the_host_cannot_look_at_does_not_change_the_status(user_box, rules):
    user_box.sh("mkdir -p closed/inner ../shut/inner && chmod 0 closed ../shut")
    user_box.write("run.sh", "touch ../shut/inner/a1b2c3; cat ../shut/inner/x")
    line = "sh run.sh; sh closed/inner/a.sh ../shut/inner/x ~nobody/x; exit 3"
    assert user_box.run(line, *rules).returncode == 3
