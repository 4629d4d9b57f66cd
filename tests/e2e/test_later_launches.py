"""Promise 5: nothing that the command writes widens a later launch."""

import os
import shutil
from pathlib import Path

import pytest
from support.lab import USER_ID, is_real_root

BASE = "cordon 1\nuse workspace-write\n"


@pytest.mark.parametrize(
    "line",
    [
        "echo 'allow write ~' >> policy.cordon",
        "rm policy.cordon",
        "echo 'cordon 1' > sub/policy.cordon",
        "echo 'allow write ~' >> rules/team.cordon",
        "mv rules r",
        "ln -s ../README sub/policy.cordon",
    ],
)
def test_policies_cannot_be_changed(box, line):
    box.write("policy.cordon", BASE + "use ./rules/team.cordon\n")
    box.write("rules/team.cordon", "cordon 1\ndeny read secret\n")
    box.write("sub/file", "")
    box.refuses(line)


def test_a_named_policy_is_protected_unless_it_grants_itself(box):
    box.write("p.cordon", BASE)
    assert box.run("echo >> p.cordon", flags=["--policy", "p.cordon"]).returncode == 2
    box.ok("echo >> p.cordon", "allow write p.cordon", flags=["--policy", "p.cordon"])


def test_settings_records_and_plugins_stay_closed_under_a_broad_grant(box):
    box.configure('plugin-folders = ["~/plugins"]\n')
    for path in [
        ".config/cordon/config.toml",
        ".config/cordon/policy.cordon",
        ".local/state/cordon/trust/x",
        "plugins/x.toml",
    ]:
        file = box.home / path
        before = file.read_bytes() if file.exists() else None
        line = f"mkdir -p $(dirname ~/{path}) && echo >> ~/{path}"
        assert "<builtin>" in box.run(line, "allow write ~").stderr
        assert (file.read_bytes() if file.exists() else None) == before
        box.sh(line)
        assert file.read_bytes() == (before or b"") + b"\n"
        file.unlink() if before is None else file.write_bytes(before)
    box.write("policy.cordon", BASE + "allow connect example.test\n")
    box.write("p.cordon", BASE + "allow write ~\n")
    box.run("cordon trust", f"allow read {box.prefix}", flags=["--policy", "p.cordon"])
    assert "cordon trust" in box.does_not_start()


def test_a_helper_planted_on_path_is_not_run(make_box):
    box = make_box("user", "bubblewrap")
    env = {"PATH": f"{box.work}/bin:bin:{box.out}:/usr/bin:/bin"}
    plant = f"printf '#!/bin/sh\\ntouch {box.home}/escaped' > bwrap && chmod +x bwrap"
    box.ok(
        f"mkdir bin && cd bin && {plant} && cd {box.out} && {plant}",
        f"allow write {box.out}",
        env=env,
    )
    box.ok("true", f"allow write {box.out}", env=env)
    assert not (box.home / "escaped").exists()


def test_a_link_planted_where_a_rule_points_grants_nothing(box):
    env = {"PATH": f"{box.work}/.venv/bin:/usr/bin:/bin"}
    rules = ("allow write ./build", "allow read ./data/set", f"allow write {box.home}/absent")
    box.ok(
        f"ln -s {box.out} build && mkdir data .venv && ln -s {box.out} data/set && ln -s {box.out} .venv/bin",
        *rules,
        env=env,
    )
    assert box.run(f"ln -s {box.out} ~/absent", *rules).returncode == 1
    box.refuses(f"cat {box.out}/file", *rules, env=env)
    box.refuses("touch build/x", *rules, env=env)


def test_the_users_own_link_is_followed(box):
    box.sh(f"ln -s {box.out} ~/shared")
    box.ok("touch ~/shared/x", "allow write ~/shared")
    assert (box.out / "x").exists()


def test_a_git_pointer_must_be_pointed_back_at(box):
    victim = box.work / ".git"
    box.write(box.out / "direct/.git", f"gitdir: {victim}\n")
    box.write(box.out / "forged/.git", "gitdir: fake\n")
    box.write(box.out / "forged/fake/commondir", f"{victim}\n")
    box.write(box.out / "forged/fake/gitdir", "../.git\n")
    box.sh(f"mkdir {box.out}/linked && ln -s {victim} {box.out}/linked/.git")
    for name in ("direct", "forged", "linked"):
        box.refuses(f"touch {victim}/{name}", cwd=box.out / name)


def test_the_workspace_cannot_be_moved(box):
    box.write("a/secret", "secret")
    box.refuses("git init -q .", "deny read a/secret", cwd=box.work / "a")


@pytest.mark.parametrize(
    "flags, rule, folder",
    [
        (["--policy", "s/../p.cordon"], "allow env CI", "."),
        (["--workspace", "s/.."], "allow env CI", "."),
        ([], "use ./s/../p.cordon", "."),
        ([], "deny read s/../secret", "."),
        (["--workspace", ".."], "allow env CI", "s"),
    ],
)
def test_no_link_can_be_put_on_the_way_to_an_input(user_box, flags, rule, folder):
    box = user_box
    box.write("p.cordon", BASE)
    box.sh("mkdir s")
    line = f"cd {box.work} && touch -d 2020-01-01 s && rmdir s && ln -s {box.out} s"
    assert "<builtin>" in box.run(line, rule, flags=flags, cwd=box.work / folder).stderr
    assert not (box.work / "s").is_symlink()
    box.sh(f"mkdir s && {line}")


def test_no_library_can_be_planted_for_cordon_itself(user_box):
    env = {"LD_LIBRARY_PATH": f"{user_box.work}/lib:"}
    user_box.ok("mkdir lib && touch lib/libmine.so", env=env)
    for name in ("lib/libm.so.6", "libc.so.6"):
        assert (
            user_box.run(f"touch {name}", env=env).returncode == 1
            and not (user_box.work / name).exists()
        )


def test_a_new_repository_cannot_hide_the_enclosing_one(user_box):
    user_box.write("web/policy.cordon", BASE)
    user_box.refuses("git init -q .", cwd=user_box.work / "web")


@pytest.mark.parametrize(
    "folder, setup, refused",
    [
        (".", "", "cat secret"),
        ("conf", "ln -s ../real conf/key", "cat real"),
        ("conf", "git config include.path ../conf/git", "mkdir hooks"),
    ],
)
def test_a_closed_folder_does_not_lose_a_rule(user_box, folder, setup, refused):
    box, options = user_box, {"flags": ["--workspace", user_box.work], "cwd": user_box.out}
    box.write("policy.cordon", BASE + "deny read secret conf/key\n")
    box.write("conf/git", "[core]\nhooksPath = hooks\n")
    box.sh(f"touch secret real; {setup}")
    line = f"chmod 755 {box.work}/{folder} && cd {box.work} && {refused}".replace("/. ", " ")
    assert box.run(line, **options).returncode == 1
    close = f"chmod 0 {box.work / folder}"
    assert "must be able to look into" in box.run(close, **options).stderr
    assert (box.work / folder).stat().st_mode & 0o500 == 0o500
    box.sh(close, cwd=box.out)
    result = box.run(line, **options)
    assert result.returncode == 125 and "chmod u+x" in result.stderr
    box.sh(line, cwd=box.out)


def test_a_spoilt_git_directory_keeps_its_guards(user_box):
    box, linked = user_box, user_box.home / "linked"
    box.sh("git config core.hooksPath hooks && git worktree add -q ../linked")
    box.ok(f"mv {box.work}/.git/HEAD {box.work}/.git/H", cwd=linked)
    for line in ["mkdir hooks", f"echo >> {box.work}/.git/config"]:
        box.refuses(line, f"allow write {box.work}", cwd=linked)


@pytest.mark.skipif(not is_real_root(), reason="it takes a second user")
def test_a_stranger_cannot_stop_runs_by_taking_the_temporary_folder(user_box):
    usual = Path(f"/tmp/cordon-{USER_ID}")
    shutil.rmtree(usual, ignore_errors=True)
    usual.mkdir(0o777)
    os.chown(usual, USER_ID + 1, USER_ID + 1)
    session = {"flags": ["--session", "s"]}
    try:
        user_box.ok("echo kept > $TMPDIR/file", **session)
        assert user_box.ok("cat $TMPDIR/file", **session) == "kept\n"
        assert not list(usual.iterdir())
        for name in (f"{usual}-1/planted", f"{usual}-2"):
            assert "<builtin>" in user_box.run(f"mkdir {name}", "allow write /tmp").stderr
            assert not Path(name).exists()
            user_box.sh(f"mkdir {name}")
    finally:
        for ending in ("", "-1", "-2"):
            shutil.rmtree(f"{usual}{ending}", ignore_errors=True)
