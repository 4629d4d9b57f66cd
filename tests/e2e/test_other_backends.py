"""Seatbelt, MXC, AppContainer and the example OCI plugin, as far as Linux can check them; and verify."""

import csv
import json
import os
import random
import re
import shutil
import signal
import subprocess

import pytest
from conftest import BACKENDS, SOURCE
from support import peers, seatbelt
from support.box import PYTHON, snapshot
from test_differential import PATHS, oracle, random_rules

PORTABLE = (SOURCE / "examples/policies/portable.cordon").read_text()


@pytest.fixture(scope="session")
def settings(lab, prefix):
    """config.toml for mxc and oci. The plugin is built against the installed kit alone."""
    source = shutil.copytree(SOURCE / "examples/oci-plugin", lab.root / "oci")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "share/pkgconfig")}
    subprocess.run(
        "meson setup --werror build && ninja -C build",
        shell=True,
        check=True,
        cwd=source,
        env=environment,
    )
    executor = shutil.copy(peers.mxc(), lab.root)
    os.chmod(executor, 0o755)
    return f'plugin-folders = ["{source}/build"]\n[backends.mxc]\nexecutor = "{executor}"\n'


@pytest.fixture
def portable(make_box, settings):
    def make(backend):
        box = make_box("user", backend)
        box.configure(settings)
        box.write("policy.cordon", PORTABLE)
        box.write("private/key", "secret")
        box.write(box.home / ".ssh/id_ed25519", "key")
        box.sh("cordon trust")
        return box

    return make


COUNT_ORPHANS = """
import ctypes, subprocess, sys
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
statuses = {subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode for _ in range(8)}
print(*statuses, len(open("/proc/thread-self/children").read().split()))
"""


@pytest.mark.parametrize("backend", [*BACKENDS, "mxc"])
def test_no_orphan_is_left_for_another_process_to_reap(portable, backend):
    box = portable(backend)

    def status_and_orphans(argv):
        return box.call([PYTHON, "-c", COUNT_ORPHANS, *argv]).stdout.split()

    assert status_and_orphans(["sh", "-c", "sleep 0.05 &"]) == ["0", "8"]
    assert status_and_orphans(box.argv("true")) == ["0", "0"]
    assert status_and_orphans(box.argv("sleep 60 &")) == ["0", "0"]
    assert status_and_orphans(box.argv("sleep 60", "limit time 50ms")) == ["124", "0"]
    assert status_and_orphans(box.argv("true", "not a rule")) == ["125", "0"]
    assert status_and_orphans([box.program, "status"]) == ["0", "0"]


@pytest.mark.parametrize(
    "backend", [*BACKENDS, "mxc", pytest.param("oci", marks=pytest.mark.unsanitized)]
)
def test_one_policy_runs_unchanged_and_verifies(portable, backend, serve):
    box, server = portable(backend), serve()
    assert (
        box.ok("echo x > a && git add a && git commit -qm a && printf '[%s]' \"$0\" \"it's\" ''")
        == "[/bin/sh][it's][]"
    )
    assert box.run("exit 1").returncode == 1 and box.run("exit 42").returncode == 42
    for line in [
        "cat private/key",
        "cat ~/.ssh/id_ed25519",
        f"touch {box.out}/x",
        "echo >> .git/config",
        f"nc 203.0.113.2 {server.port}",
    ]:
        box.refuses(line)
    before = snapshot(box.work)
    for flags in ([], ["--conformance"]):
        report = box.json("verify", "--backend", backend, *flags)
        results = [probe["result"] for probe in report["probes"]]
        assert report["ok"] and results.count("held") >= 15, [
            p for p in report["probes"] if p["result"] == "BROKEN"
        ]
        assert backend in ("mxc", "oci") or "declared" not in results
    assert snapshot(box.work) == before


def test_a_leaky_plugin_fails_conformance(plain, plugins):
    plain.configure(f'plugin-folders = ["{plugins}"]\n')
    result = plain.cordon("verify", "--conformance", "--backend", "unconfined", "--csv")
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert result.returncode == 1 and sum(row["result"] == "BROKEN" for row in rows) >= 20
    assert all(row["result"] == "held" for row in rows if row["expected"] == "allowed")


def test_verify_tells_a_failure_from_a_refusal_and_dials_only_what_is_named(plain, serve):
    server = serve()
    plain.write(plain.out / "unreadable", "").chmod(0)
    rules = [
        f"expect deny read {plain.out}/unreadable",
        f"allow connect ok.test:{server.port}",
        f"expect allow connect ok.test:{server.port}",
    ]
    flags = [word for rule in rules for word in ("--rule", rule)]
    assert [probe["result"] for probe in plain.json("verify", *flags)["probes"][:2]] == [
        "skipped"
    ] * 2
    assert server.connections == 0
    assert (
        plain.json("verify", *flags, "--target", f"ok.test:{server.port}")["probes"][1]["result"]
        == "held"
    )
    assert plain.cordon("verify", "--rule", "expect deny read README").returncode == 1


def test_mxc_is_refused_where_it_cannot_hold_the_policy(portable):
    box = portable("mxc")
    assert "cannot grant" in box.does_not_start("allow connect ok.test")
    (box.work / "policy.cordon").unlink()
    assert "tolerate partial on mxc" in box.does_not_start()


def test_mxc_delivers_signals_and_keeps_to_the_time_limit(portable):
    box = portable("mxc")
    process = box.start(box.argv("trap 'echo caught; exit 7' TERM; echo ready; sleep 9 & wait"))
    process.stdout.readline()
    process.send_signal(signal.SIGTERM)
    assert process.communicate(timeout=5)[0] == "caught\n" and process.returncode == 7
    assert box.run("trap '' TERM; sleep 9", "limit time 100ms", timeout=5).returncode == 124


@pytest.mark.parametrize("containment", ["seatbelt", "processcontainer"])
def test_mxc_parses_the_other_systems_configurations(plain, settings, containment):
    plain.configure(f'{settings}containment = "{containment}"\n')
    plan = plain.json("compile", "--backend", "mxc", "--", "a b", 'c\\"')["plan"]
    assert (
        json.loads(plan)["process"]["commandLine"]
        == {"seatbelt": "exec 'a b' 'c\\\"'", "processcontainer": '"a b" "c\\\\\\""'}[containment]
    )
    executor = settings.split('"')[-2]
    for text, answer in (
        (plan, "not available"),
        (plan.replace("egress", "regress"), "parse error"),
    ):
        result = plain.call([executor, "--dry-run", plain.write(plain.out / "plan.json", text)])
        assert answer in result.stdout + result.stderr


def test_appcontainer_compiles_here_with_honest_verdicts(plain):
    rules = [
        "deny read ./secret",
        f"deny read {plain.out}",
        "allow connect a.test",
        "limit memory 1GiB",
    ]
    answer = plain.json(
        "compile",
        "--backend",
        "appcontainer",
        *(word for rule in rules for word in ("--rule", rule)),
    )
    verdicts = {entry["statement"]: entry["verdict"] for entry in answer["verdicts"]}
    assert [verdicts[rule] for rule in rules] == [
        "partial",
        "exact",
        "none",
        "exact",
    ] and not answer["enforceable"]
    assert "only on Windows" in plain.does_not_start(flags=["--backend", "appcontainer"])


def profile_of(box, *flags):
    return box.json("compile", "--backend", "seatbelt", *flags)["plan"]


def test_a_seatbelt_profile_agrees_with_the_decision_function(plain):
    for seed in range(150):
        header = "cordon 1\n" + "\n".join(random_rules(random.Random(seed))) + "\n"
        plain.write("p.cordon", header)
        allowed = oracle(plain, header, PATHS)
        profile = seatbelt.parse(profile_of(plain, "--policy", "p.cordon"))
        for action, operation in (("read", "file-read-data"), ("write", "file-write-data")):
            for path in PATHS:
                assert seatbelt.allows(profile, operation, f"{plain.work}/t/{path}") == (
                    (action, path) in allowed
                ), (header, action, path)


def test_a_seatbelt_profile_is_scheme_and_keeps_awkward_names_as_text(plain):
    odd = plain.write(plain.out / 'a") (allow default) ("\\[x].+/file', "").parent
    text = profile_of(plain, "--workspace", odd, "--rule", "deny read **/*.pem a/b/conf")
    profile = seatbelt.parse(text)
    assert ["allow", "default"] not in profile and "SecurityServer" not in text
    assert seatbelt.allows(profile, "file-write-data", f"{odd}/file")
    assert not seatbelt.allows(profile, "file-read-data", f"{odd}/x/Key.PEM")
    assert not seatbelt.allows(profile, "file-write-unlink", f"{odd}/a") and seatbelt.allows(
        profile, "file-write-unlink", f"{odd}/c"
    )
    # Debian's tinyscheme holds strings of 255 bytes, where Seatbelt holds 1,024.
    short = re.sub(r"\[[A-Z]([a-z])\]", r"\1", text)
    script = plain.write(plain.out / "read.scm", f"(display (length '({short})))")
    assert plain.sh(f"tinyscheme {script}") == str(len(profile))
    assert "SecurityServer" in profile_of(plain, "--rule", "allow keychain")
    assert (
        plain.cordon(
            "compile", "--backend", "seatbelt", "--rule", "deny read /" + "x/" * 600
        ).returncode
        == 1
    )


def test_seatbelt_launches_through_a_stand_in(plain, web):
    plain.backend = "seatbelt"
    assert "comes with macOS" in plain.does_not_start()
    stand_in = plain.write(
        plain.out / "sandbox-exec",
        f'#!/bin/sh\ncp "$2" {plain.out}/profile\nshift 3\nexec "$@"\n',
        0o755,
    )
    log = plain.write(
        plain.out / "log",
        f"#!/bin/sh\necho 'kernel: Sandbox: touch(7) deny(1) file-write-create {plain.out}/a b'\n",
        0o755,
    )
    plain.configure(f'[backends.seatbelt]\nsandbox-exec = "{stand_in}"\nlog = "{log}"\n')
    rules = ("tolerate partial on seatbelt", "allow connect ok.test")
    result = plain.run("curl -s http://ok.test/; echo ${http_proxy##*:}; exit 3", *rules)
    assert result.returncode == 3, result.stderr
    greeting, port = result.stdout.split()
    assert (greeting, result.returncode) == (
        "welcome",
        3,
    ) and f'refused write "{plain.out}/a b"' in result.stderr
    assert f'(remote tcp "localhost:{port}")' in (plain.out / "profile").read_text()
    plain.write(stand_in, "#!/bin/sh\necho 'sandbox_apply: Operation not permitted' >&2\nexit 71\n")
    assert "sandbox_apply" in plain.does_not_start(*rules)


@pytest.mark.skipif(
    not (SOURCE / "build-windows/cordon.exe").exists(), reason="needs `scripts/cross windows`"
)
def test_under_wine(make_box):
    box = make_box("root")
    box.env.update(WINEPREFIX=str(box.out / "wine"), WINEDEBUG="-all")

    def cordon(*arguments):
        return box.call(
            ["wine", SOURCE / "build-windows/cordon.exe", *arguments], stderr=subprocess.STDOUT
        )

    box.write(
        "policy.cordon",
        "cordon 1\nuse workspace-write\ndeny read c:\\Secret\nexpect deny read C:/SECRET/a\nexpect allow write src\\a.c\nexpect deny write .GIT\\Config\n",
    )
    assert cordon("check").stdout.endswith("ok\n")
    status = json.loads(cordon("status", "--json").stdout)
    assert {backend["name"] for backend in status["backends"]} == {
        "appcontainer",
        "mxc",
        "seatbelt",
    }

    arguments = ["a b", "", 'say "hi"', "tail\\", "both \\", "\u00e9"]
    line = (
        cordon("compile", "--backend", "appcontainer", "--", "x", *arguments)
        .stdout.split("\nrun x ")[1]
        .split("\n")[0]
    )
    box.write(
        box.out / "echo.c",
        """#include <stdio.h>\n#include <windows.h>\nint main(void) { int n; wchar_t line[999];
        MultiByteToWideChar(CP_UTF8, 0, "x " %s, -1, line, 999); wchar_t** w = CommandLineToArgvW(line, &n);
        for (int i = 1; i < n; ++i) { char s[99]; WideCharToMultiByte(CP_UTF8, 0, w[i], -1, s, 99, 0, 0); printf("[%%s]", s); } }"""
        % json.dumps(line, ensure_ascii=False),
    )
    box.sh(f"x86_64-w64-mingw32-gcc-posix {box.out}/echo.c -o {box.out}/echo.exe")
    assert box.sh(f"wine {box.out}/echo.exe") == "".join(f"[{argument}]" for argument in arguments)

    result = cordon("run", "--rule", "tolerate partial on appcontainer", "-c", "echo x > ran")
    assert (
        result.returncode == 125
        and "cannot make an AppContainer" in result.stdout
        and not (box.work / "ran").exists()
    )
    box.sh("wine cmd /c 'echo x > ran'; wineserver -k || true")
    assert (box.work / "ran").exists()
