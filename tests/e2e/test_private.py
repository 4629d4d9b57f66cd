"""`private`: the command changes a copy, and the host's folder stays as it was."""

import json
import random
import subprocess

import pytest
from support.box import snapshot, wait_until

RULE = "private ~/store"
LISTING = "cd $0 && find . -mindepth 1 -printf '%p %y %m %l\\n' | sort && find . -type f | sort | xargs -r cat"


@pytest.fixture(params=["user", "root"])
def box(request, make_box):
    box = make_box(request.param, "namespaces")
    for name in ("kept", "changed", "removed", "folder/inner", "hidden/key"):
        box.write(box.home / "store" / name, f"host's {name}\n")
    return box


def test_changes_go_to_a_copy_that_lasts(box):
    before = snapshot(box.home / "store")
    line = "cd ~/store; cat kept; echo more >> changed; rm -r removed folder; mkdir folder; echo new > new"
    assert box.ok(line, RULE) == "host's kept\n"
    for _ in range(3):
        shown = box.ok("cd ~/store; echo * folder/*; cat changed new; touch new", RULE)
        assert shown == "changed folder hidden kept new folder/*\nhost's changed\nmore\nnew\n"
    assert snapshot(box.home / "store") == before
    box.sh("git init -q ../other")
    assert box.ok("cat ~/store/removed", RULE, cwd=box.home / "other") == "host's removed\n"
    assert box.ok("cat ~/store/changed", "allow read ~/store") == "host's changed\n"


def test_no_other_grant_reaches_the_hosts_folder(user_box):
    user_box.write("deps/inner/file", "host's\n")
    user_box.sh("ln -s deps/inner link")
    before = snapshot(user_box.work / "deps")
    for line in [
        "echo x > deps/inner/file",
        "echo x > link/file",
        "ln deps/inner/file hard && echo x >> hard",
        "mv deps moved && echo x > moved/inner/file",
        "mv deps/inner out",
        "rm -rf deps",
        "chmod 777 deps/inner",
    ]:
        user_box.run(line, "private deps/inner", "allow write deps/inner/file deps/inner")
        assert snapshot(user_box.work / "deps") == before, line


def test_deny_and_guard_hold_inside(box):
    rules = (RULE, "deny read ~/store/hidden", "guard write ~/store/*.rc")
    assert "denied by --rule:2" in box.run("cat ~/store/hidden/key", *rules).stderr
    result = box.run("touch ~/store/ok ~/store/tool.rc; ls ~/store", *rules)
    assert "guarded by --rule:3" in result.stderr
    assert "ok" in result.stdout and "tool.rc" not in result.stdout
    assert box.run("ls ~/store", RULE, "deny read ~/store").stdout == ""
    assert "--read-only" in box.run("touch ~/store/x", RULE, flags=["--read-only"]).stderr


def test_a_folder_behind_a_link_or_not_yet_there(box):
    box.sh("ln -s store ~/link")
    box.ok("echo new > ~/link/new; mkdir ~/.tool/cache/a", "private ~/link ~/.tool/cache")
    assert box.ok("cat ~/store/new; ls ~/.tool/cache", RULE, "private ~/.tool/cache") == "new\na\n"
    assert not (box.home / ".tool").exists() and not (box.home / "store/new").exists()
    box.refuses("mkdir absent", "private absent")


def test_the_host_may_add_to_its_folder(box):
    box.ok("touch ~/store/folder/own", RULE)
    box.write(box.home / "store/folder/between", "between\n")
    process = box.paused(
        "ls ~/store/folder > /dev/null", "cd ~/store/folder; cat between during; echo *", RULE
    )
    box.write(box.home / "store/folder/during", "during\n")
    assert process.communicate("\n")[0] == "between\nduring\nbetween during inner own\n"


def test_parallel_runs_lose_nothing(box):
    line = 'for n in 1 2 3 4 5; do "$@" -c "mkdir -p ~/store/a/b; echo $0 > ~/store/a/b/$0-$n" || exit; done'
    holder = box.paused("touch ~/store/held", "ls ~/store/a 2> /dev/null", RULE)
    writers = [box.start(["sh", "-c", line, n, *box.argv("", RULE)[:-2]]) for n in range(8)]
    assert {(writer.communicate()[1], writer.returncode) for writer in writers} == {("", 0)}
    assert holder.communicate("\n")[0] == ""
    assert box.ok("ls ~/store/a/b | wc -l; ls ~/store/held", RULE).startswith("40\n")
    assert len(list(box.home.glob(".local/state/cordon/private/*/*/[0-9]*"))) <= 2


@pytest.mark.parametrize("seed", range(4))
def test_a_copy_is_what_a_plain_folder_would_be(box, seed):
    chooser = random.Random(seed)
    box.sh("cp -a ~/store ~/plain")
    names = [
        "kept",
        "folder",
        "folder/inner",
        "folder/a",
        "folder/a/b",
        "hidden",
        "hidden/key",
        "n",
    ]
    steps = ["rm -rf {}", "mkdir -p {}", "echo {} >> {}", "ln -sfT nowhere {}", "chmod 7{}0 {}"]
    for number in range(25):
        line = ""
        for step in chooser.choices(steps, k=3):
            name = chooser.choice(names)
            line += f"({step.format(*[number % 8][: step.count('{}') - 1], name)}) 2> /dev/null; "
        shown = box.ok(["sh", "-c", f"cd $0; {line}{LISTING}", box.home / "store"], RULE)
        assert shown == box.call(["sh", "-c", f"cd $0; {line}{LISTING}", box.home / "plain"]).stdout


def test_a_killed_run_and_closed_folders_harm_nothing(box):
    box.ok(
        "mkdir -p ~/store/a/b && echo 1 > ~/store/a/b/one && chmod 500 ~/store/a/b ~/store/a", RULE
    )
    process = box.paused(
        "cd ~/store; chmod 700 a/b; echo 2 > a/b/two; chmod 100 a/b .", "true", RULE
    )
    process.kill()
    process.communicate()
    wait_until(lambda: box.run("cat ~/store/a/b/one ~/store/a/b/two", RULE).stdout == "1\n2\n")
    assert box.ok("stat -c %a ~/store/a ~/store/a/b", RULE) == "500\n100\n"


def test_a_session_sees_all_of_its_own_changes(box):
    box.flags = ["--session", "s"]
    box.ok("echo 1 > ~/store/first; sleep 7740 > /dev/null 2>&1 & echo $! > pid", RULE)
    box.ok("cat ~/store/first > ~/store/second", RULE, f"allow read {box.out}")
    assert box.ok("kill -0 $(cat pid) && cd ~/store && cat first second", RULE) == "1\n1\n"
    assert "lacks `private ~/store`" in box.run("true", "allow read ~/store").stderr


def test_inside_cordon_it_takes_both_policies(box):
    line = "cordon run --rule 'private ~/store' -c 'cat ~/store/kept && touch ~/store/new'"
    assert box.ok(line, RULE) == "host's kept\n"
    result = box.run(line)
    assert result.returncode == 1 and result.stdout == ""
    assert box.run(line, "allow read ~/store").returncode == 1


@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_other_backends_can_only_read(box, backend):
    box.backend = backend
    assert box.ok("cat ~/store/kept", RULE) == "host's kept\n"
    assert "only the namespaces backend" in box.refuses("touch ~/store/new", RULE).stderr
    assert "keeps no copy" in box.cordon("compile", "--backend", backend, "--rule", RULE).stderr


def test_a_refused_overlay_is_said(box):
    # A user namespace may not look beneath a mount that it did not make.
    subprocess.run(["mount", "-t", "tmpfs", "none", box.home / "store/folder"], check=True)
    try:
        result = box.run("cat ~/store/kept; touch ~/store/new ~/store/folder/new", RULE)
        assert (
            result.stdout == "host's kept\n"
            and "can only be read, since an overlay" in result.stderr
        )
        assert not list(box.home.glob("store/**/new"))
    finally:
        subprocess.run(["umount", box.home / "store/folder"], check=True)


def test_every_command_knows_it(box):
    old = box.write(box.out / "old.cordon", "cordon 1\nuse workspace-write\n")
    text = "cordon 1\nuse workspace-write\nprivate   ~/store\nexpect allow write ~/store/x\n"
    box.write("policy.cordon", text)
    assert "now allows: read ~/store" in box.does_not_start()
    changes = box.cordon("diff", old, "policy.cordon").stdout
    assert "read ~/store" in changes and "write" not in changes
    box.sh("cordon trust --yes && cordon check --strict && cordon fmt && cordon verify")
    assert "private ~/store\n" in (box.work / "policy.cordon").read_text()
    assert "private ~/store" in box.cordon("policy").stdout
    explained = box.json("explain", "write", "~/store/x")
    assert explained["decision"] == "allow" and explained["private"]
    exported = json.loads(box.cordon("export", "--to", "srt", "--accept-losses").stdout)
    assert not any("store" in path for path in exported["filesystem"]["allowWrite"])
    event = {"session_id": "s", "cwd": str(box.work), "tool_name": "Write"}
    event["tool_input"] = {"file_path": str(box.home / "store/x")}
    assert box.cordon("hook", "claude", input=json.dumps(event)).returncode == 2
    for rule, cause in {
        "private ~/*": "no wildcards",
        "private README": "is a file",
        "private a except b": "no `except`",
    }.items():
        assert cause in box.does_not_start(rule)


def test_storage_can_be_seen_and_cleared(box):
    box.ok(
        "head -c 3000000 /dev/zero > ~/store/big; echo cached > $XDG_CACHE_HOME/x; mkdir -m 0 ~/store/closed",
        RULE,
    )
    (entry,) = box.json("storage", "list")["workspaces"]
    assert (entry["workspace"], entry["cache_bytes"], entry["private_bytes"]) == (
        str(box.work),
        7,
        3000000,
    )
    assert f"3.0 MB      0.0 MB  {box.work}" in box.cordon("storage").stdout
    process = box.paused("true", "true", RULE)
    assert box.cordon("storage", "clear").returncode == 1
    process.communicate("\n")
    assert box.cordon("storage", "clear").returncode == 0
    assert box.json("storage", "list") == {"workspaces": []}
    assert box.run("test -e ~/store/big", RULE).returncode == 1


def test_a_sessions_commands_share_one_view_whatever_their_policies(box):
    box.flags = ["--session", "s"]
    echo = "until [ -e ~/store/asked ]; do sleep .02; done; echo heard >> ~/store/log"
    box.ok(f"echo first > ~/store/log; ({echo}) > /dev/null 2>&1 &", RULE)
    box.ok("echo wider >> ~/store/log", RULE, "allow env FOO")
    box.flags = []
    box.ok("touch ~/store/from-outside", RULE)
    box.flags = ["--session", "s"]
    wait = "for i in $(seq 200); do grep -q heard ~/store/log && break; sleep .02; done"
    box.ok(f"echo asking >> ~/store/log; touch ~/store/asked; {wait}", RULE)
    wait_until(lambda: box.run("test -e ~/store/from-outside", RULE).returncode == 0)
    assert box.ok("cat ~/store/log", RULE) == "first\nwider\nasking\nheard\n"


def test_a_sessions_next_command_sees_what_the_host_has_changed(box):
    box.flags = ["--session", "s"]
    assert box.run("cat ~/store/kept ~/store/late", RULE).returncode == 1
    box.sh("cd ~/store; echo late > late; echo replaced > next; mv next kept")
    assert box.ok("cat ~/store/kept ~/store/late", RULE) == "replaced\nlate\n"
