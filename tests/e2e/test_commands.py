"""The commands that read a policy and run nothing, and what a run makes of bad input."""

import json
import signal

import pytest

BASE = "cordon 1\nuse workspace-write\n"


@pytest.mark.parametrize(
    "text, cause",
    [
        (None, "No such file"),
        ("", "opens with `cordon 1`"),
        (BASE + "deny raed x\n", "p.cordon:3:6"),
        (BASE + "use ./p.cordon\n", "circle"),
        (BASE + "use ./gone.cordon\n", "gone.cordon"),
        (BASE + "use npm\n", "`registries/npm`?"),
        (BASE + "deny read $UNSET/x\n", "would widen"),
        (BASE + "allow read . except $UNSET\n", "would widen"),
        (BASE + "set A b\nset A c\n", "two values"),
        (BASE + "deny env HOME\nset A $HOME\n", "denied by"),
        ("#" * (17 << 20), "limit of 16 MiB"),
    ],
    ids=range(11),
)
def test_a_bad_policy_refuses_the_run(plain, text, cause):
    if text is not None:
        plain.write("p.cordon", text)
    assert cause in plain.does_not_start(flags=["--policy", "p.cordon"])


def test_an_unreadable_policy_or_a_bad_setting_refuses_the_run(plain):
    plain.write("policy.cordon", BASE).chmod(0)
    assert "Permission denied" in plain.does_not_start()
    (plain.work / "policy.cordon").unlink()
    for text, cause in [
        ('bakend = "x"', "config.toml:1: `bakend` is not a setting"),
        ("backend = 1", "must be a string"),
        ("[", "config.toml:1"),
    ]:
        plain.configure(text)
        assert cause in plain.does_not_start()
    plain.configure('\ufeffbackend = "landlock"\r\n')
    assert plain.json("status")["chosen"] == "landlock"


def test_use_has_a_depth_limit_and_twice_is_harmless(plain):
    for number in range(40):
        plain.write(f"{number}.cordon", BASE + f"use ./{number + 1}.cordon\n" * 2)
    plain.write("40.cordon", "cordon 1\n")
    assert "more than 32 deep" in plain.does_not_start(flags=["--policy", "0.cordon"])
    plain.ok("true", flags=["--policy", "20.cordon"])


def test_what_a_variable_or_the_workspace_holds_is_text(plain):
    odd = plain.write(plain.out / "a*[b] $c/file", "odd").parent
    plain.write(plain.out / "axb $c/file", "other")
    assert (
        plain.ok(
            'cat "$0"/file'.replace("$0", "$DIR"),
            "allow read $DIR $UNSET",
            "allow env DIR",
            env={"DIR": str(odd)},
        )
        == "odd"
    )
    assert (
        plain.cordon(
            "explain",
            "--rule",
            "allow read $DIR",
            "read",
            plain.out / "axb $c/file",
            env={"DIR": str(odd)},
        ).returncode
        == 1
    )
    plain.ok("touch made", cwd=odd)
    plain.refuses("touch .mcp.json", cwd=odd)


def test_the_workspace_is_found_in_order(plain):
    plain.write("a/b/file", "")
    assert plain.json("policy", cwd=plain.work / "a/b")["workspace"] == str(plain.work)
    plain.write("a/policy.cordon", BASE)
    assert plain.json("policy", cwd=plain.work / "a/b")["workspace"] == str(plain.work / "a")
    assert plain.json("policy", "--workspace", ".", cwd=plain.work / "a/b")["workspace"] == str(
        plain.work / "a/b"
    )
    assert plain.json("policy", cwd=plain.out)["workspace"] == str(plain.out)
    for folder in (plain.home, "/"):
        assert "--workspace" in plain.does_not_start(cwd=folder)
    plain.ok("touch named", flags=["--workspace", "."], cwd=plain.home)


@pytest.mark.parametrize(
    "arguments, status",
    [
        (["explain", "write", "a"], 0),
        (["explain", "read", "~/.ssh/id"], 1),
        (["explain", "write", "/tmp/new-file"], 0),
        (["explain", "keychain"], 1),
        (["explain", "raed", "a"], 2),
        (["explain", "connect", "*"], 2),
        (["explain"], 2),
        (["check", "absent"], 2),
        (["policy", "--nope"], 2),
        (["nope"], 2),
        ([], 2),
        (["run"], 125),
        (["run", "--nope", "--", "true"], 125),
        (["run", "echo", "--help"], 0),
        (["compile"], 0),
        (["--version"], 0),
        (["run", "--help"], 0),
        (["diff", "default", "absent"], 2),
        (["log"], 2),
    ],
)
def test_exit_statuses(plain, arguments, status):
    assert plain.cordon(*arguments).returncode == status


def test_explain_gives_the_rule_and_a_fix_that_works(plain):
    for action, target in [
        ("read", "~/.ssh/config"),
        ("write", ".git/hooks/x"),
        ("connect", "registry.npmjs.org"),
        ("connect", "[::1]:22"),
        ("env", "APP_ENV"),
        ("listen", "3000"),
        ("socket", "/run/x.sock"),
        ("write", "/a b/*"),
    ]:
        answer = plain.json("explain", action, target)
        assert answer["decision"] == "deny"
        assert plain.json("explain", "--rule", answer["fix"], action, target)["rule"] is not None
        assert plain.cordon("explain", "--rule", answer["fix"], action, target).returncode == 0
    assert plain.json("explain", "read", "~/.ssh/config")["rule"].startswith("<read-only>:")


def test_check_runs_expectations_and_lints(plain):
    plain.write(
        "policy.cordon",
        BASE
        + """expect deny read ~/.ssh/id_ed25519
expect allow connect github.com:443
allow write ./src
allow connect a.test
deny connect a.test
secret T for b.test
allow socket /var/run/docker.sock
allow write /usr
""",
    )
    assert plain.cordon("check").returncode == 1
    found = {d["line"]: d["message"] for d in plain.json("check")["diagnostics"]}
    for line, words in {
        4: "expected allow",
        5: "no effect",
        6: "cancelled",
        8: "can be reached",
        9: "escape",
        10: "on PATH",
    }.items():
        assert words in found.pop(line)
    assert not found
    results = json.loads(plain.cordon("check", "--sarif").stdout)["runs"][0]["results"]
    assert results[0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "policy.cordon"},
        "region": {"startLine": 4, "startColumn": 1},
    }


def test_diff_shows_what_changed_in_meaning(plain):
    plain.write("old.cordon", BASE + "limit time 1m\nallow connect a.test\n")
    plain.write(
        "new.cordon",
        BASE
        + 'allow read ~/.ssh/config\nallow write ./x\nsecret T for a.test\nset A "`|`"\ntolerate partial on mxc\n',
    )
    result = plain.cordon("diff", "old.cordon", "new.cordon")
    assert result.returncode == 1
    assert [line.split("  (")[0] for line in result.stdout.splitlines()] == [
        "+ now allows: read ~/.ssh/config",
        '+ now has: set A "`|`"',
        "+ now has: secret T for a.test",
        "+ now has: time beyond 1m",
        "+ now has: tolerate partial on mxc",
        "- now refuses: connect a.test:443",
    ]
    assert (
        '`` now has: set A "`\\|`" ``'
        in plain.cordon("diff", "--markdown", "old.cordon", "new.cordon").stdout
    )
    plain.write("same.cordon", BASE + "allow write ./x\nuse read-only\n")
    assert plain.json("diff", "default", "same.cordon") == {"wider": False, "changes": []}


def test_a_found_policy_may_narrow_freely_and_widens_only_with_consent(plain):
    def policy(text):
        plain.write("policy.cordon", text)

    for text in (
        BASE + "deny read x\nlimit time 1m\nallow write ./y\n",
        "cordon 1\nuse read-only\n",
    ):
        policy(text)
        plain.ok("true")
    for text, shown in [
        (BASE + "allow read ~/.ssh/config\n", "read ~/.ssh/config"),
        (BASE + "set A b\n", "set A b"),
        ("cordon 1\nuse read-only\nallow write .\n", "write ./.git/hooks"),
        (BASE + "tolerate partial on mxc\n", "tolerate"),
        (BASE + f'secret T for a.test from command "touch {plain.out}/ran"\n', "secret T"),
    ]:
        policy(text)
        assert shown in plain.does_not_start()
    assert not (plain.out / "ran").exists()

    policy(BASE + "use ./more.cordon\ndeny write x\n")
    plain.write("more.cordon", "cordon 1\nallow connect **.a.test\n")
    assert "now allows: connect a.test:443" in plain.cordon("trust").stdout
    plain.ok("true", env={"PATH": f"{plain.out}:/usr/bin:/bin"})
    plain.write("more.cordon", "cordon 1\n# Narrower.\nallow connect *.a.test:443\n")
    plain.ok("true")
    policy(BASE + "use ./more.cordon\n")
    assert "write ./x" in plain.does_not_start()
    plain.sh("cordon trust && cordon run -- true && cordon trust --revoke")
    plain.does_not_start()


def test_a_file_cannot_pass_for_a_standard_module(plain):
    plain.write("<workspace-write>", BASE + "allow write ~\n")
    plain.write("policy.cordon", 'cordon 1\nuse "./<workspace-write>"\n')
    assert "cordon trust" in plain.does_not_start()


@pytest.mark.parametrize(
    "grant, flags",
    [
        ("write ~", ["--policy", "policy.cordon"]),
        ("write ~/x", ["--read-only"]),
        ("write $UNSET", []),
    ],
)
def test_no_flag_or_variable_hides_a_grant_from_consent(plain, grant, flags):
    plain.write("policy.cordon", f"{BASE}allow {grant}\n")
    assert plain.cordon("allow", *flags, "connect", "a.test").returncode == 2
    assert plain.cordon("trust", "--show", *flags).returncode == 1


def test_trust_notices_a_link_that_has_moved(plain):
    plain.write("policy.cordon", BASE + "allow write ../shared\n")
    plain.sh("mkdir ../shared && cordon trust && cordon run -- true")
    plain.sh(f"rmdir ../shared && ln -s {plain.out} ../shared")
    assert f"write {plain.out}" in plain.does_not_start()


def test_allow_adds_one_rule_and_trusts_nothing_else(plain):
    plain.sh(
        f"cordon allow write {plain.out} && cordon allow 'connect a.test b.test' && cordon allow read '/a b'"
    )
    assert (
        (plain.work / "policy.cordon")
        .read_text()
        .endswith(f'allow write {plain.out}\nallow connect a.test b.test\nallow read "/a b"\n')
    )
    plain.ok(f"touch {plain.out}/x")
    text = (plain.work / "policy.cordon").read_text()
    assert plain.cordon("allow", "connect", "https://c.test").returncode == 2
    plain.write("policy.cordon", text + "allow write ~")
    assert plain.cordon("allow", "connect", "c.test").returncode == 2
    assert (plain.work / "policy.cordon").read_text() == text + "allow write ~"


def test_an_approver_answers_and_nobody_means_no(plain, serve):
    server = serve()
    line = f"for n in 1 2; do nc ok.test {server.port}; done"
    assert (
        "needs a person's yes" in plain.run(line, "ask connect *:*").stderr
        and server.connections == 0
    )
    assert "nobody confirmed" in plain.does_not_start(flags=["--bypass"])
    for answer, asked, connections in (("no", 1, 0), ("once", 2, 2), ("run", 1, 4)):
        approver = plain.write(
            plain.out / "approver",
            f"#!/bin/sh\ncat >> {plain.out}/{answer}\necho {answer}\n",
            0o755,
        )
        plain.configure(f'approver = "{approver}"\n')
        plain.run(line, "ask connect *:*")
        questions = [json.loads(text) for text in (plain.out / answer).open()]
        assert [q["target"] for q in questions] == [
            f"ok.test:{server.port}"
        ] * asked and server.connections == connections


def test_the_audit_log_is_whole_and_holds_no_secret(plain):
    plain.configure('audit-log = "~/audit.jsonl"\n')
    env = {"API_TOKEN": "dummy-token-value"}
    line = f"touch {plain.out}/dummy-token-value; exit 3"
    runs = [
        plain.start(plain.argv(line, "secret API_TOKEN for a.test"), env=env) for _ in range(20)
    ]
    killed = plain.paused("", "")
    killed.send_signal(signal.SIGKILL)
    assert [run.wait() for run in runs] == [3] * 20
    log = plain.home / "audit.jsonl"
    assert "dummy-token-value" not in log.read_text()
    records = [json.loads(text) for text in log.open()]
    assert sorted(r["event"] for r in records) == ["outcome"] * 20 + ["refusal"] * 20 + ["run"] * 21
    assert len({r["policy"] for r in records if r["event"] == "run"}) == 2

    with log.open("a") as file:
        file.write('{"format":1,"ti')
    plain.ok("true")
    result = plain.cordon("log")
    assert len(result.stdout.splitlines()) == 63 and "damaged" in result.stderr
    plain.configure('audit-log = "/dev/full"\n')
    assert "audit log" in plain.does_not_start()


def test_check_needs_no_project_layer_and_knows_the_hosts_own_address(plain):
    policy = "cordon 1\nuse workspace-write\nallow connect lan\nexpect deny connect 10.203.0.1\n"
    plain.write(
        plain.home / ".config/cordon/policy.cordon", policy + "expect allow connect 10.203.0.2\n"
    )
    assert plain.sh("cordon check") == "ok\n"
