"""A git command that needs a guarded file completes, or fails with everything as it was."""

import os
import random

import pytest
from support.box import snapshot

GUARDED = [
    ".vscode/settings.json",
    ".vscode/tasks.json",
    ".husky/pre-commit",
    ".envrc",
    "app/.mcp.json",
]
PLAIN = ["a", "app/b", "app/deep/c", "z/d", ".editorconfig"]
BRANCHES = ["one", "two", "three"]
DATES = {f"GIT_{who}_DATE": "2020-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}
STATE = (
    "git ls-files -s; git for-each-ref; git rev-parse HEAD --symbolic-full-name HEAD; git stash list;"
    " ls .git | grep -v -e logs -e ORIG_HEAD -e COMMIT_EDITMSG"
)
COMMANDS = [
    "git switch -q {branch}",
    "git checkout -qf {branch}",
    "git checkout -qB fresh {branch}",
    "git checkout {branch} -- .",
    "git restore --source {branch} --staged --worktree .",
    "git merge -q --no-edit {branch}",
    "git merge -q --no-edit -X theirs {branch}",
    "git pull -q --no-rebase --no-edit . {branch}",
    "git pull -q --rebase --autostash . {branch}",
    "git rebase -q -X theirs --autostash {branch}",
    "git rebase -q --apply {branch}",
    "git cherry-pick -X theirs {branch}~2..{branch}",
    "git revert --no-edit HEAD",
    "git reset -q --hard {branch}",
    "git reset -q --hard",
    "git stash -q",
    "git stash -qu",
    "git clean -fdq",
    "git rm -rqf .",
    "git mv app moved",
    "git diff HEAD {branch} | git apply",
    "git format-patch -1 --stdout {branch} | git am -q",
    "git sparse-checkout set z",
]


def state_of(box, folder):
    files = {name: held for name, held in snapshot(folder).items() if name.split("/")[0] != ".git"}
    return files, box.sh(STATE, cwd=folder)


def edits(chance, count):
    """A shell line that writes, removes or changes the kind of some files."""
    lines = []
    for _ in range(count):
        name = chance.choice(GUARDED if chance.random() < 0.3 else PLAIN)
        write = f"mkdir -p $(dirname {name}) && rm -f {name} && "
        size = chance.choice([1, 2, 30000])
        lines.append(
            chance.choice(
                [f"{write}seq {size} > {name}"] * 4
                + [f"rm -f {name}", f"{write}seq 1 > {name} && chmod +x {name}"]
                + [f"{write}ln -s README {name}"] * (name in PLAIN)
            )
        )
    return " && ".join(lines) or ":"


@pytest.mark.parametrize("seed", range(int(os.environ.get("CORDON_GIT_SEEDS", 3))))
def test_no_command_leaves_a_state_between_before_and_after(user_box, seed):
    box, chance = user_box, random.Random(f"{seed}{user_box.backend}")
    box.env.update(DATES)

    def commit(count):
        return f"{edits(chance, count)} && git add -A && git commit -q --allow-empty -m c"

    box.sh(commit(10))
    for branch in BRANCHES:
        box.sh(f"git checkout -qb {branch} main && {commit(2)} && {commit(2)}")
    box.sh(f"git checkout -q main && {commit(1)}")
    endings = set()
    for command in COMMANDS:
        line = command.format(branch=chance.choice(BRANCHES))
        inside, outside = box.home / "inside", box.home / "outside"
        box.sh(f"rm -rf {inside} {outside} && cp -a . {inside}")
        box.sh(f"{edits(chance, chance.choice([0, 0, 2]))} && cp -a . {outside}", cwd=inside)
        # A copy's files all look changed to git, until something has looked at them.
        if chance.random() < 0.7:
            box.sh(f"git -C {inside} status; git -C {outside} status")
        before = state_of(box, inside)
        expected = box.call(["sh", "-c", line], cwd=outside)
        result = box.run(line, cwd=inside)
        was_refused = "cordon:" in result.stderr
        endings.add(was_refused)
        if was_refused:
            assert result.returncode not in (0, 125) and "as they were" in result.stderr, result
            assert state_of(box, inside) == before, result
        else:
            assert result.returncode == expected.returncode, (result, expected)
            assert state_of(box, inside) == state_of(box, outside), result
    assert endings == {True, False}


@pytest.fixture
def forked(box):
    """The branch `other` differs in two guarded files and in plain ones on either side of them."""
    box.write(".vscode/settings.json", "{}")
    box.sh("git add -A && git commit -qm settings && git checkout -qb other")
    for name in [".a", ".vscode/settings.json", ".husky/pre-commit", "z"]:
        box.write(name, "theirs")
    box.sh("git add -A && git commit -qm theirs && git checkout -q main")
    return box


def test_the_fix_that_is_named_lets_the_switch_pass(forked):
    result = forked.run("git switch -q other")
    assert result.returncode != 0 and forked.sh("git status -sb") == "## main\n"
    forked.ok("git switch -q other", *forked.fixes(result))
    assert forked.sh("git status -sb") == "## other\n"


@pytest.mark.parametrize("flags", [[], ["--session", "s"]])
def test_the_rest_of_the_line_finds_all_as_it_was_and_keeps_its_own_work(forked, flags):
    line = "echo mine >> README; git switch -q other; git commit -qam next; git show --name-only --format="
    assert forked.ok(line, flags=flags) == "README\n"
    assert forked.sh("git status -sb; cat README") == "## main\nhello\nmine\n"
    assert forked.cordon("undo", "--force").returncode == 0
    assert forked.sh("git status -sb; cat README") == "## main\nhello\n"


def test_it_holds_with_undo_turned_off(forked):
    forked.configure("[undo]\nenabled = false\n")
    assert forked.run("git merge -q other").returncode != 0
    assert forked.sh("git status -sb; git log -1 --format=%s") == "## main\nsettings\n"


def test_a_workspace_that_is_part_of_the_work_tree(forked):
    forked.write("sub/file", "")
    forked.sh("git checkout -qb plain && echo more >> README && git add -A && git commit -qm more")
    result = forked.run("git switch -q main", flags=["--workspace", "sub"], cwd=forked.work)
    assert result.returncode != 0 and forked.sh("git status -sb") == "## plain\n", result


def test_a_clone_that_would_bring_settings_leaves_nothing(forked):
    forked.write(".mcp.json", "{}")
    forked.sh("git add -A && git commit -qm servers")
    result = forked.run("git clone -q . copy")
    assert result.returncode != 0 and not (forked.work / "copy").exists()
    forked.ok("git clone -q . copy", *forked.fixes(result))


def test_a_program_named_git_gets_nothing_guarded_put_back(user_box):
    """It removes a hook from a plain folder, which then becomes a repository."""
    user_box.sh("cp /usr/bin/python3 git")
    user_box.write("sub/hooks/post-update", "#!/bin/sh\n", 0o755)
    script = """
import os
os.remove("sub/hooks/post-update")
os.system("git init -q --bare sub; true")
open(".envrc", "w")
"""
    result = user_box.run(["./git", "-c", script])
    assert "not all that it had changed could be put back" in result.stderr
    assert (user_box.work / "sub/HEAD").exists()
    assert not (user_box.work / "sub/hooks/post-update").exists()


def test_a_folder_that_was_moved_comes_back_with_the_repository_in_it(user_box):
    user_box.write("data/file", "")
    user_box.write(".envrc", "")
    user_box.sh("git add -A && git commit -qm more && git clone -q . data/lib && mkdir to")
    assert "as they were" in user_box.refuses("git mv data .envrc to").stderr


def test_an_edit_that_was_made_meanwhile_is_kept(user_box):
    box = user_box
    box.sh("git checkout -qb other && echo theirs > README && git commit -qam first")
    box.sh("touch .envrc && git add -A && git commit -qm second && git checkout -q main")
    box.write(".git/hooks/post-commit", "#!/bin/sh\necho edit >> README\n", 0o755)
    assert "not all" in box.run("git cherry-pick main..other").stderr
    assert (
        box.sh("git log --format=%s; git status -s; cat README")
        == "first\n M README\ntheirs\nedit\n"
    )


def test_a_git_that_has_changed_nothing_fails_in_its_own_words(user_box):
    result = user_box.refuses("git diff --output=.envrc")
    assert result.returncode == 128 and "Permission denied" in result.stderr
