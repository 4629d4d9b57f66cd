"""What needs a machine of its own: see support/guest.py."""

import os
from pathlib import Path

import pytest
from support.lab import USER_ID

pytestmark = pytest.mark.skipif("CORDON_GUEST" not in os.environ, reason="it runs in a guest")
CGROUPS = Path("/sys/fs/cgroup")
FORKS = """import os, time
started = 0
try:
    for _ in range(60):
        if os.fork() == 0: time.sleep(60); os._exit(0)
        started += 1
except OSError: pass
print(started, flush=True); os._exit(0)"""


def test_conformance(user_box):
    report = user_box.json("verify", "--backend", user_box.backend, "--conformance")
    results = [probe["result"] for probe in report["probes"]]
    assert report["ok"] and results.count("held") >= 15 and "declared" not in results, report


@pytest.fixture
def in_scope(user_box):
    """Runs a command in a group beneath one that is delegated to the user, as systemd's scopes are."""
    delegated = CGROUPS / user_box.root.name
    scope = delegated / "scope"
    scope.mkdir(parents=True)
    for group in (CGROUPS, delegated):
        (group / "cgroup.subtree_control").write_text("+memory +pids")
    for path in (delegated, *delegated.rglob("*")):
        os.chown(path, USER_ID, USER_ID)

    def run(argv, most_processes="max"):
        (scope / "pids.max").write_text(str(most_processes))
        return user_box.call(argv, preexec_fn=lambda: (scope / "cgroup.procs").write_text("0"))

    return run


def test_a_memory_limit_holds(user_box, in_scope):
    large = ["dd", "if=/dev/zero", "of=/dev/null", "bs=80M", "count=1"]
    assert in_scope(user_box.argv(large, "limit memory 200MiB")).returncode == 0
    assert "hit `limit memory 40MiB`" in in_scope(user_box.argv(large, "limit memory 40MiB")).stderr


def test_a_process_limit_holds_and_so_does_the_callers(user_box, in_scope):
    forks = ["python3", "-S", "-c", FORKS]
    assert int(in_scope(user_box.argv(forks, "limit processes 10")).stdout) == 9
    assert 0 < int(in_scope(user_box.argv(forks, "limit memory 1GiB"), 20).stdout) < 20


def test_rules_hold_in_a_folder_that_folds_case(user_box):
    box = user_box
    box.sh(
        "mkdir sub && chattr +F sub && cd sub && git init -q --template= && mkdir secrets .git/hooks && echo key > secrets/k"
    )
    for line in [
        "cat sub/\u017fecrets/k",
        "touch sub/.git/hook\u017f/pre-commit",
        "touch sub/.GIT/hooks/pre-push",
        "printf '[core]\\npager = x\\n' >> sub/.git/con\ufb01g",
    ]:
        box.refuses(line, "deny read sub/secrets")
    assert box.ok("echo a > sub/Other; cat sub/OTHER", "deny read sub/secrets") == "a\n"
