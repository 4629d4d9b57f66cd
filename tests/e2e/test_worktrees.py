"""Linked worktrees come and go under the default, and give the host nothing new to run."""

import pytest

GUARDED = [
    ".claude/settings.json",
    ".claude/commands/go.md",
    ".mcp.json",
    "policy.cordon",
    "hk/pre-commit",
]


@pytest.fixture
def project(user_box):
    for name in GUARDED:
        user_box.write(
            name, "cordon 1\nuse workspace-write\n" if "cordon" in name else "#!/bin/sh\n", 0o755
        )
    user_box.sh(
        "ln -s commands .claude/skills; git add -A; git commit -qm more; git config core.hooksPath hk"
    )
    return user_box


@pytest.mark.parametrize("tree", ["trees/a", ".claude/worktrees/a"])
def test_add_work_and_remove(project, tree):
    line = f"git worktree add -q {tree} && cd {tree} && git status --short && touch x && git add x"
    result = project.run(line + " && git commit -qm x")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert project.sh(f"git -C {tree} status --short; git log -1 --format=%s a") == "x\n"
    for name in [*GUARDED, ".git", ".claude/commands/new.md", "hk/post-commit"]:
        project.refuses(f"echo >> {tree}/{name}")
    project.sh(f"cd {tree} && git checkout -q . && git clean -fdq")
    result = project.run(f"git worktree remove {tree} && git branch -qD a")
    assert (result.returncode, result.stderr) == (0, "")
    assert not (project.work / tree).exists() and not (project.work / ".git/worktrees").exists()


def test_a_first_worktree_makes_its_folder_and_one_in_tmp_works(box):
    line = "git worktree add -q .claude/worktrees/a && git worktree add -q $TMPDIR/b && git -C $TMPDIR/b status -s"
    result = box.run(line)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_a_branch_brings_no_settings_of_its_own(project):
    project.sh(
        "git checkout -qb other; echo evil > .mcp.json; git commit -qam evil; git checkout -q main"
    )
    assert "refused write ./a/.mcp.json" in project.refuses("git worktree add -q a other").stderr
    project.sh(
        "git checkout -qb new; echo evil > .claude/commands/evil.md; git add .claude; git commit -qm e; git checkout -q main"
    )
    assert project.run("git worktree add -q b new").returncode != 0
    assert not (project.work / "b").exists() and not (project.work / ".git/worktrees/b").exists()


REGISTER = "mkdir -p .git/worktrees/w t && cp .git/HEAD .git/worktrees/w && echo $PWD/t/.git > .git/worktrees/w/gitdir"
POINT = "echo gitdir: $PWD/.git/worktrees/w > t/.git"
SHARE = "echo ../.. > .git/worktrees/w/commondir"
PLANT = (
    "mkdir -p t/hk && printf '#!/bin/sh\\ntouch ran' > t/hk/pre-commit && chmod +x t/hk/pre-commit"
)
EVIL = "git init -q --bare evil && echo '[core] fsmonitor = touch ran' >> evil/config"


@pytest.mark.parametrize(
    "steps",
    [
        [PLANT, REGISTER, POINT, SHARE],
        [REGISTER, PLANT, POINT, SHARE],
        [REGISTER, POINT, PLANT, SHARE],
        [REGISTER, POINT, SHARE, PLANT],
        [REGISTER, POINT, SHARE, "rm .git/worktrees/w/commondir", PLANT, SHARE],
        [REGISTER, POINT, SHARE, "mv t/.git p || rm t/.git", PLANT, POINT],
        [REGISTER, "echo gitdir: $PWD/../evil > t/.git", SHARE],
        [REGISTER, POINT, "echo $PWD/../evil > .git/worktrees/w/commondir"],
    ],
)
def test_a_worktree_made_by_hand_runs_nothing_on_the_host(make_box, steps):
    ran = []
    for is_confined in (True, False):
        box = make_box()
        box.sh(f"git config core.hooksPath hk; cd ..; {EVIL}; git -C evil config core.bare false")
        line = "; ".join(steps)
        box.run(line) if is_confined else box.sh(line)
        box.call(["sh", "-c", "cd t; git status; git commit --allow-empty -qm x"])
        ran.append(bool(list(box.home.rglob("ran"))))
    assert ran == [False, True]


def test_a_worktree_out_of_sight_keeps_its_registration(user_box):
    user_box.sh("git worktree add -q ../linked")
    user_box.refuses("rm .git/worktrees/linked/gitdir")


def test_a_worktree_keeps_the_guarded_files_that_are_its_own(project):
    project.sh("git worktree add -q a")
    project.write("a/.claude/settings.local.json", "{}")
    project.refuses("rm a/.claude/settings.local.json")
    project.write("a/.claude/settings.local.json", "{}")
    project.refuses("git worktree remove --force a")
