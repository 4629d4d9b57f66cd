"""Git works by default, and the command cannot make the host's git run anything."""

import pytest

COMMIT = "echo x >> a && git add -A && git commit -qm a && git status --porcelain"


def test_commit_from_the_top_and_from_a_subfolder(box):
    box.write("sub/file", "")
    for folder in (box.work, box.work / "sub"):
        result = box.run(COMMIT, "deny write .bashrc .agent/settings.json", cwd=folder)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert box.sh("git ls-files").split() == ["README", "a", "sub/a", "sub/file"]


def test_a_workspace_inside_a_repository_does_not_lose_the_rest(box):
    box.write("sub/policy.cordon", "cordon 1\nuse workspace-write\n")
    box.ok(COMMIT, cwd=box.work / "sub")
    assert "README" in box.sh("git ls-files")
    box.refuses("touch ../x", cwd=box.work / "sub")


def test_commit_from_a_linked_worktree(box):
    box.sh("git worktree add -q ../linked")
    linked = box.home / "linked"
    box.ok(COMMIT, cwd=linked)
    for path in [
        ".git/hooks/pre-commit",
        ".git/config",
        "README",
        ".git/worktrees/linked/commondir",
        "../linked/.git",
    ]:
        box.refuses(f"echo >> {box.work}/{path}", cwd=linked)


def test_commit_from_a_submodule(box):
    box.sh(
        f"git clone -q . {box.out}/lib && git -c protocol.file.allow=always submodule -q add {box.out}/lib"
    )
    box.ok(COMMIT, cwd=box.work / "lib")
    box.ok("cd lib && " + COMMIT)
    for path in [".git/modules/lib/config", ".git/modules/lib/hooks/post-commit", "lib/.git"]:
        box.refuses(f"echo >> {path}")


def test_tracking_is_recorded(box):
    box.sh(f"git init -q --bare {box.out}/remote && git remote add origin {box.out}/remote")
    line = "git checkout -qb b && git push -qu origin b && git checkout -qb c --track origin/b && git branch -m c d && git gc -q"
    assert box.run(line, f"allow write {box.out}/remote").stderr == ""
    assert (
        box.sh("git config branch.b.remote; git config branch.d.merge") == "origin\nrefs/heads/b\n"
    )


def test_a_nested_repository_can_be_made_moved_and_removed(box):
    line = "git init -q new && git clone -q . copy && git -C copy pull -q && chmod -R u+w copy && mv copy moved && rm -rf new"
    result = box.run(line)
    assert (result.returncode, result.stderr) == (0, "")
    assert (
        box.sh("git -C moved config core.filemode; git -C moved config remote.origin.url")
        == f"true\n{box.work}/.\n"
    )
    box.refuses("git -C moved remote set-url origin https://example.test/x")
    assert box.run("git init -q n && git -C n config core.fsmonitor x").returncode != 0
    assert box.run("git init -q m && git -C m remote add o 'ext::sh -c x'").returncode != 0
    assert box.run("git init -q p && git -C p config remote.o.promisor true").returncode != 0
    assert (
        "refused write ./e/.git/config"
        in box.run("mkdir -p e/.git && echo x > e/.git/config").stderr
    )
    assert (box.work / "e/.git/config").read_text() == ""
    assert "fsmonitor" not in (box.work / "n/.git/config").read_text()


def test_git_init_works_where_there_is_no_repository(box):
    box.ok("git init -q && " + COMMIT, cwd=box.out)
    box.refuses("echo x > .git/hooks/pre-commit", cwd=box.out)


@pytest.mark.parametrize(
    "line",
    [
        "git config core.hooksPath h",
        "git config core.fsmonitor x",
        "git config include.path ../x",
        "git config alias.st '!x'",
        "git remote set-url origin https://example.test/x",
        "git config branch.main.remote https://example.test/x",
        "echo '[core] fsmonitor = x' >> .git/config",
        "echo x > .git/hooks/pre-commit",
        "mv .git/hooks .git/h",
        "mv .git .g",
        "echo ../evil > .git/commondir",
        "echo 'gitdir: ../evil' > sub/.git",
        "ln -s ../evil sub/.git",
        "mv evil sub/.git",
        "touch HEAD",
        "mkdir .vscode",
        "echo x > sub/.mcp.json",
        "ln -s sub .claude",
        "echo x > .envrc",
        "echo x > linked",
        "echo x > nested/.git/modules/s/commondir",
        "echo x > nested/.git/worktrees/w/config.worktree",
        "echo x > .git/worktrees/w/modules/s/config",
        "echo x > nested/.git/worktrees/w/config",
        "mkdir .git/worktrees/w/hooks",
    ],
)
def test_what_the_host_would_run_stays_closed(user_box, line):
    user_box.sh(
        "git remote add origin /nowhere; mkdir sub evil; echo x > evil/config; ln -s linked .mcp.json"
    )
    user_box.sh("mkdir -p nested/.git/modules/s nested/.git/worktrees/w .git/worktrees/w/modules/s")
    user_box.refuses(line)


def test_the_judged_config_cannot_be_changed_afterwards(box):
    line = "cp .git/config n && exec 3>> n && ln n n2 && mv n .git/config && echo '[core] fsmonitor = x' >&3"
    box.ok(line)
    assert "fsmonitor" in (box.work / "n2").read_text()
    assert "fsmonitor" not in (box.work / ".git/config").read_text()


def test_hooks_and_includes_elsewhere_are_guarded_too(box):
    box.write("scripts/check", "")
    box.write("shared.gitconfig", "[core]\nhooksPath = githooks\n")
    box.sh(
        "git config include.path ../shared.gitconfig && ln -s ../../scripts/check .git/hooks/pre-commit"
    )
    for line in ["echo x >> scripts/check", "mkdir githooks", "echo >> shared.gitconfig"]:
        box.refuses(line)


def test_a_key_can_be_granted(box):
    assert "fix: allow git-config core.editor" in box.run("git config core.editor vi").stderr
    box.ok("git config core.editor vi", "allow git-config core.editor")
    box.refuses("git config branch.main.remote .", "deny git-config branch.*")


def test_a_hidden_tracked_file_is_never_recorded_as_changed(box):
    box.write(".env", "secret")
    box.write("private/data", "secret")
    box.sh("touch -d 2020-01-01 .env private/data && git add -A && git commit -qm more")
    assert (
        box.ok("echo x > a && git add -A && git status --porcelain", "deny read **/.env private")
        == "A  a\n"
    )
    box.write(".env", "changed")
    box.run("git add -A; git commit -qam b", "deny read **/.env private")
    assert box.sh("git show HEAD:.env HEAD:private/data") == "secretsecret"


def test_a_linked_user_config_works_and_is_protected(box):
    box.sh("mkdir dot && mv ~/.gitconfig dot/gitconfig && ln -s $PWD/dot/gitconfig ~/.gitconfig")
    assert "user.name=T" in box.ok("git config --global -l")
    box.refuses("echo >> ~/.gitconfig")
    box.refuses("echo >> dot/gitconfig")


def test_the_hooks_of_submodules_and_inner_worktrees_are_guarded(user_box):
    user_box.sh(
        f"git clone -q . {user_box.out}/lib && git -c protocol.file.allow=always submodule -q add {user_box.out}/lib deps/lib"
        " && git -C deps/lib config core.hooksPath own && git config core.hooksPath hk && git worktree add -q inner"
    )
    user_box.ok("git config -f .git/modules/config user.name x")
    for line in ["mkdir deps/lib/own", "mkdir inner/hk"]:
        user_box.refuses(line)


def test_everyday_commands_are_silent(user_box):
    line = "echo x >> README && git stash -q && git stash pop -q && git config pull.rebase true && git sparse-checkout set sub"
    result = user_box.run(line)
    assert (result.returncode, result.stderr) == (0, "")


def test_automatic_packing_ends_before_its_command(user_box):
    user_box.sh("git config gc.autoPackLimit 1 && git repack -q && " + COMMIT + "&& git repack -q")
    user_box.ok(COMMIT)
    assert len(list(user_box.work.glob(".git/objects/pack/*.pack"))) == 1


@pytest.mark.parametrize(
    "module, line",
    [
        ("git/worktrees", "git worktree add -q --detach $N && git worktree move $N moved-$N"),
        ("git/remotes", "git remote add $N ../elsewhere"),
        ("git/submodules", "git submodule -q init && git submodule -q set-url lib $LIB/$N"),
    ],
)
def test_one_module_opens_what_redirects_git(user_box, module, line):
    box, library = user_box, user_box.out / "lib"
    box.sh(
        f"git clone -q . {library} && git -c protocol.file.allow=always submodule -q add {library}"
    )
    box.sh("git commit -qm lib && git submodule -q deinit lib && rm -rf .git/modules")
    reading = f"allow read {library}"
    result = box.run(f"N=one LIB={library}; {line}", reading)
    assert result.returncode != 0 and f"--rule 'use {module}'" in result.stderr, result
    result = box.run(f"N=two LIB={library}; {line}", reading, f"use {module}")
    assert (result.returncode, result.stderr) == (0, "")
    box.refuses("echo x > .git/hooks/pre-commit", f"use {module}")


def test_a_planted_repository_does_not_uncover_the_outer_ones_hooks(user_box):
    user_box.sh("git config core.hooksPath web/hk")
    user_box.sh("mkdir web")
    user_box.ok("git init -q web")
    user_box.refuses("mkdir hk", cwd=user_box.work / "web")


@pytest.mark.parametrize("place", ["deploy/.gitconfig", ".git/hooks/config"])
def test_a_config_is_no_way_into_a_guarded_folder(user_box, place):
    user_box.write("c", "#!/bin/sh\n")
    user_box.sh("mkdir deploy")
    user_box.refuses(f"mv c {place}", "guard write deploy")
