"""What the kernel offers beside files and sockets, and how a backend is chosen."""

import json
import os
import platform
import re
import subprocess
import time

import pytest
from support.box import PYTHON, children_of
from support.containers import NO_NAMESPACES, under_filter, wrapper
from support.lab import is_real_root

TRY = """import ctypes, errno, os, socket
libc = ctypes.CDLL(None, use_errno=True)
def show(result): print("ok" if result >= 0 else errno.errorcode[ctypes.get_errno()])
"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86-64 call numbers")


@on_x86
@pytest.mark.parametrize(
    "call",
    [
        "libc.syscall(425, 1, ctypes.create_string_buffer(120))",  # io_uring_setup
        "libc.syscall(250, 0, -3, 1)",  # keyctl
        "libc.unshare(0x10000000)",
        "libc.syscall(437, -100, b'.', ctypes.create_string_buffer(24), 24)",  # openat2
        "libc.syscall(444, 0, 0, 1)",  # landlock_create_ruleset
    ],
)
def test_dangerous_calls_fail(box, call):
    code = TRY + f"show({call})"
    assert box.python(code) in ("ENOSYS\n", "EPERM\n")
    assert box.call([PYTHON, "-c", code]).stdout == "ok\n"


@on_x86
def test_another_architectures_calls_are_fatal(box):
    box.write(
        "i386.c", 'int main(void) { __asm__ volatile("int $0x80" :: "a"(1), "b"(0)); return 1; }'
    )
    box.sh("cc i386.c -o i386 && ./i386")
    result = box.run(["./i386"])
    assert result.returncode == -31 and "another architecture" in result.stderr


def test_there_are_no_capabilities(box):
    assert box.ok("grep -E 'Cap(Prm|Eff|Amb)|NoNewPrivs' /proc/self/status | cut -f2").split() == [
        "0" * 16
    ] * 3 + ["1"]


def test_withheld_variables_are_nowhere(box):
    env = {"MY_TOKEN": "dummy-value", "OTHER": "dummy-other", "CI": "yes"}
    line = "env; cat /proc/[0-9]*/environ /proc/1/cmdline /proc/$PPID/mem 2> /dev/null | tr '\\0' '\\n' | grep -a dummy"
    for rule in ("allow env CI", "deny read **/nothing"):
        result = box.run(line, rule, env=env)
        assert "CI=yes" in result.stdout and "dummy-" not in result.stdout
    assert (
        box.ok("echo $MY_TOKEN,$OTHER,$A", "allow env *", "set A b", env=env) == ",dummy-other,b\n"
    )
    process = box.paused("", "", "allow env MY_TOKEN", env=env)
    assert not [
        pid
        for pid in children_of(process.pid)
        if b"dummy" in open(f"/proc/{pid}/cmdline", "rb").read()
    ]


@pytest.mark.skipif(not is_real_root(), reason="the control cannot cross user namespaces")
@pytest.mark.parametrize("abi", [1, 4, 99])
def test_the_hosts_processes_are_out_of_reach(box, abi):
    box.cap_landlock(abi)
    bystander = box.start(["sleep", "99"], env={"SECRET": "dummy"})
    pid = bystander.pid
    time.sleep(0.05)
    for line in [
        f"kill -CONT {pid}",
        f"prlimit -p {pid} --core=0:0",
        f"renice -n 19 -p {pid}",
        f"grep -q dummy /proc/{pid}/environ",
    ]:
        box.refuses(line, "deny read **/nothing")
    # The caller's shell shares the command's process group.
    result = box.call(["sh", "-c", '"$@"; echo alive', "sh", *box.argv("sleep 99 & kill -TERM 0")])
    assert result.stdout == "alive\n" and bystander.poll() is None
    assert box.ok("sleep 99 & kill $! && wait $!; echo $?") == "143\n"


def test_the_hosts_terminals_and_shared_memory_are_out_of_reach(box):
    code = "import os, sys; m, s = os.openpty(); print(os.ttyname(s), flush=True); sys.stdin.read()"
    name = box.start([PYTHON, "-c", code]).stdout.readline().strip()
    box.refuses(f"echo x > {name}")
    shared = f"/dev/shm/cordon-test-{os.getpid()}"
    box.sh(f"echo secret > {shared}")
    box.refuses(f"cat {shared} || cat <> {shared} | grep secret")
    os.unlink(shared)


def test_a_broken_bwrap_gives_way_to_landlock(plain):
    plain.write(
        plain.out / "bwrap",
        "#!/bin/sh\necho 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2\nexit 1\n",
        0o755,
    )
    plain.env["PATH"] = f"{plain.out}:/usr/bin:/bin"
    plain.write(
        plain.home / ".config/cordon/policy.cordon",
        "cordon 1\nrequire backend bubblewrap landlock\n",
    )
    plain.run(f"touch a {plain.out}/b")
    assert (plain.work / "a").exists() and not (plain.out / "b").exists()
    status = plain.json("status")
    assert (
        status["chosen"] == "landlock" and "bwrap-userns-restrict" in status["backends"][1]["fix"]
    )
    assert "AppArmor" in plain.does_not_start(flags=["--backend", "bubblewrap"])


def test_status_says_how_to_get_an_apparmor_profile(plain):
    """The setting is imitated, and so is the refusal."""
    plain.write(plain.out / "kernel/apparmor_restrict_unprivileged_userns", "1\n")
    refused = [*plain.as_user(), wrapper(plain, NO_NAMESPACES), plain.program, "status", "--json"]
    line = f'mount --bind {plain.out}/kernel /proc/sys/kernel && exec "$@"'
    printed = subprocess.check_output(
        ["unshare", "-m", "sh", "-c", line, "sh", *refused], cwd=plain.work, env=plain.env
    )
    status = json.loads(printed)
    assert status["chosen"] == "landlock" and status["backends"][0]["name"] == "namespaces"
    profile = re.search("echo '(.*)' . sudo tee", status["backends"][0]["fix"])[1]
    assert f'"{plain.prefix}/lib/cordon/cordon-warden"' in profile and "userns," in profile


def test_in_a_container_landlock_holds_files_and_hosts(plain, serve):
    server, local = serve(), serve(local=True)
    inside = "import socket; p = socket.socket(); p.bind(('', 0)); a = p.getsockname(); p.close(); s = socket.create_server(a); socket.create_connection(('localhost', a[1]))"
    line = f'touch a {plain.out}/b; nc ok.test {server.port}; nc localhost {local.port}; python3 -c "{inside}" && echo inside'
    result = under_filter(
        plain,
        ["mount", "pidfd_getfd"],
        plain.argv(line, f"allow connect ok.test:{server.port}"),
    )
    assert result.stdout == "hello\ninside\n", result
    assert (plain.work / "a").exists() and not (plain.out / "b").exists() and local.connections == 0


def test_with_no_backend_nothing_runs(plain):
    result = under_filter(plain, ["landlock_create_ruleset"], plain.argv("touch ran"))
    assert (
        result.returncode == 125 and "bubblewrap" in result.stderr and "landlock" in result.stderr
    )
    assert not (plain.work / "ran").exists()


@pytest.mark.parametrize(
    "name, cause",
    [
        ("future", "interface 2"),
        ("nameless", "does not export"),
        ("corrupt", "cannot load"),
        ("missing", "is missing"),
        ("landlok", "`landlock`?"),
    ],
)
def test_a_broken_plugin_is_named(plain, plugins, name, cause):
    plain.configure(f'plugin-folders = ["{plugins}"]\n')
    assert cause in plain.does_not_start(flags=["--backend", name])


def test_a_rule_without_a_verdict_refuses_the_run(plain, plugins):
    plain.backend = "unconfined"
    plain.configure(
        f'plugin-folders = ["{plugins}"]\n[backends.unconfined]\nsilent-about = "connect"\n'
    )
    assert plain.ok("echo loaded") == "loaded\n"
    assert "allow connect ok.test" in plain.does_not_start(
        "allow connect ok.test", "tolerate partial on unconfined"
    )
    assert (
        plain.cordon(
            "compile", "--backend", "unconfined", "--rule", "allow connect ok.test"
        ).returncode
        == 1
    )


def test_toleration_covers_its_own_file_and_what_that_uses(plain, plugins):
    plain.backend = "unconfined"
    plain.configure(
        f'plugin-folders = ["{plugins}"]\n[backends.unconfined]\npartial-about = "listen"\n'
    )
    plain.write("used.cordon", "cordon 1\nallow listen 3000\n")
    plain.write(
        "p.cordon", "cordon 1\nuse read-only\nuse ./used.cordon\ntolerate partial on unconfined\n"
    )
    flags = ["--policy", "p.cordon"]
    plain.ok("true", flags=flags)
    plain.write(plain.home / ".config/cordon/policy.cordon", "cordon 1\ndeny listen 22\n")
    assert "deny listen 22" in plain.does_not_start(flags=flags)
    plain.ok("true", "tolerate partial on unconfined", flags=flags)


def test_the_time_limit_ends_the_whole_tree(box):
    result = box.run(
        "trap '' TERM; (sleep 3; touch late) & kill -STOP $$",
        "limit time 1h",
        "limit time 200ms",
        timeout=10,
    )
    assert result.returncode == 124 and "limit time 200ms" in result.stderr
    assert not (box.work / "late").exists()


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "limit, small, large",
    [
        (
            "memory 100MiB",
            "python3 -c 'bytearray(10 << 20)'",
            "for n in 1 2 3; do python3 -c 'import time; b = b\"x\" * (60 << 20); time.sleep(1)' & done; wait",
        ),
        (
            "processes 10",
            "for n in 1 2 3; do sleep .1 & done; wait",
            "for n in $(seq 40); do sleep 1 & done; wait",
        ),
    ],
)
def test_other_limits_hold_or_say_that_they_cannot(box, limit, small, large):
    rules = [f"limit {limit}"]
    verdicts = box.json("compile", "--backend", box.backend, "--rule", rules[0])["verdicts"]
    if [v["verdict"] for v in verdicts if v["statement"] == rules[0]] == ["partial"]:
        assert "no cgroup" in box.does_not_start(*rules)
        rules.append(f"tolerate partial on {box.backend}")
    assert box.run(small, *rules).stderr == ""
    result = box.run(large, *rules)
    assert result.returncode != 0 and f"hit `limit {limit}`" in result.stderr, result


@pytest.mark.parametrize("entry, mode", [("mem", "O_RDWR"), ("maps", "O_RDONLY")])
def test_a_path_descriptor_does_not_open_the_wardens_memory(box, entry, mode):
    code = f"""import os, sys
held = os.open(f"/proc/{{eval(sys.argv[1])}}/{entry}", os.O_PATH)
os.open(f"/proc/self/fd/{{held}}", os.{mode})"""
    rules = ["allow write / /proc", "deny read private"]
    box.ok([PYTHON, "-c", code, "os.getpid()"], *rules)
    assert "PermissionError" in box.run([PYTHON, "-c", code, "os.getppid()"], *rules).stderr
