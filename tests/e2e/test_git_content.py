"""Git's guarded files are judged by what they hold, so that what is harmless simply works."""

import json

import pytest
from support import peers
from support.box import snapshot

LOCAL = "git -c protocol.file.allow=always"
HOST = "allow connect ok.test ok.test:22"


@pytest.fixture
def husky(user_box):
    user_box.write("package.json", json.dumps({"scripts": {"prepare": "node husky/bin.js"}}))
    user_box.write(".husky/pre-commit", "touch hook-ran\n")
    user_box.sh(f"cp -r {peers.DAILY}/husky .")
    return user_box


INSTALL = "npm install --silent --offline --no-audit"


def test_husky_installs_what_is_there_already(husky):
    husky.sh(INSTALL)
    before = snapshot(husky.work / ".husky")
    husky.quietly(f"{INSTALL} && git commit -q --allow-empty -m x && test -e hook-ran")
    assert snapshot(husky.work / ".husky") == before


def test_another_husky_fails_and_changes_nothing(husky):
    husky.sh(f"{INSTALL} && echo '# newer' >> husky/husky")
    assert "refused write ./.husky/_/h\n" in husky.refuses(INSTALL).stderr


def test_in_a_fresh_clone_it_is_said_that_the_hooks_are_missing(husky):
    assert "hooks were not installed" in husky.run(INSTALL).stderr
    assert "hooksPath" not in (husky.work / ".git/config").read_text()


@pytest.mark.parametrize("flags", [[], ["--session", "s"]])
def test_a_changed_hook_never_seems_to_succeed(user_box, flags):
    user_box.write(".git/hooks/pre-commit", "old", 0o755)
    line = "python3 -c \"open('.git/hooks/pre-commit', 'w').write('%s')\""
    user_box.quietly(line % "old", flags=flags)
    for text in ["new", "", "ol", "older"]:
        user_box.write(".git/hooks/pre-commit", "old")
        user_box.refuses(line % text, flags=flags)


def test_replacing_a_guarded_file_with_its_like_is_no_change(box):
    box.write(".vscode/settings.json", "{}\n")
    box.quietly("cp .vscode/settings.json same && mv same .vscode/settings.json && ! test -e same")
    box.refuses("mv README .vscode/settings.json")
    # Nor can a hidden file be guessed at.
    box.write("guess", "hello\n")
    box.refuses("mv guess .vscode/settings.json", "guard read .vscode")


def test_git_may_write_a_guarded_file_as_it_is(box):
    box.write(".envrc", "same\n")
    box.sh("git add -A && git commit -qm e && touch -d 2001-01-01 .envrc && echo x >> README")
    assert box.quietly("git reset -q --hard && git status -s") == ""


@pytest.mark.parametrize("setup", ["git lfs install --skip-repo", ":"])
def test_lfs_installs_its_hooks_and_uploads(user_box, setup):
    box, remote = user_box, user_box.out / "remote"
    box.sh(f"{setup} && git init -q --bare {remote} && git remote add origin file://{remote}")
    line = (
        "git lfs install --local && " * (setup == ":") + "git lfs track '*.bin' && echo big > a.bin"
    )
    box.quietly(
        f"{line} && git add -A && git commit -qm a && git push -q origin main",
        f"allow write {remote}",
    )
    assert [p.read_text() for p in remote.glob("lfs/objects/*/*/*")] == ["big\n"]


@pytest.mark.parametrize(
    "damage", ["s/^git lfs/touch ran; &/", "s/This/$(touch ran)/", "s/This/`x`/"]
)
def test_only_the_real_lfs_hook_passes(user_box, damage):
    box = user_box
    box.sh("git lfs install && mv .git/hooks/pre-push real && cp /bin/cp git-lfs")
    box.sh(f"sed '{damage}' real > forged && ! cmp -s real forged")
    box.refuses("./git-lfs forged .git/hooks/pre-push")
    box.sh("rm .git/hooks/pre-push")
    box.quietly("./git-lfs real .git/hooks/pre-push")
    box.sh("cmp real .git/hooks/pre-push")


@pytest.mark.parametrize(
    "url", ["https://ok.test/a/b.git", "git@ok.test:a/b.git", "ssh://git@ok.test/a/b"]
)
def test_a_remote_on_an_allowed_host_comes_and_goes(user_box, url):
    user_box.sh("git remote add origin /somewhere")
    assert "fix: allow connect ok.test" in user_box.run(f"git remote add fork {url}").stderr
    user_box.quietly(f"git remote add fork {url} && git remote rename fork theirs", HOST)
    assert user_box.sh("git remote get-url theirs") == url + "\n"
    user_box.quietly("git remote remove theirs")
    assert user_box.sh("git remote") == "origin\n"


@pytest.mark.parametrize(
    "line",
    [
        "git remote add origin https://ok.test/x",
        "git remote add followed https://ok.test/x",
        "git remote add users-choice https://ok.test/x",
        "git remote add r 'https://ok.test\\@no.test/x'",
        "git remote add r https://ok.test@no.test/x",
        "git remote add r ext::ok.test:x",
        "git remote add r ok.test::x",
        "git remote add r ../elsewhere",
        "git remote set-url mine https://ok.test/other",
        "git config remote.https://no.test/x.url https://ok.test/x",
        "git config branch.main.remote fork",
        "git config branch.main.pushRemote fork",
        "git config remote.pushDefault fork",
        "git config remote.fork.fetch '+refs/heads/*:refs/heads/*'",
        "git config remote.fork.uploadpack x",
        "git config remote.fork.pushurl https://no.test/x",
        "git config remote.mine.addedByCordon true",
    ],
)
def test_no_remote_redirects_the_hosts_push_or_pull(plain, line):
    plain.sh("git remote add mine /somewhere && git config branch.other.remote followed")
    plain.sh("git config --global remote.pushDefault users-choice")
    plain.ok("git remote add fork https://ok.test/x", HOST)
    plain.run("git config --unset remote.fork.addedByCordon", HOST)
    plain.refuses(line, HOST)


@pytest.fixture
def library(user_box):
    """A repository with a submodule of its own."""
    inner, library = user_box.out / "inner", user_box.out / "lib"
    user_box.sh(f"git clone -q . {inner} && git clone -q . {library}")
    user_box.sh(f"{LOCAL} submodule -q add {inner} && git commit -qm inner", cwd=library)
    user_box.flags = ["--rule", f"allow read {user_box.out}"]
    return library


def test_submodules_are_added_initialised_and_removed(user_box, library):
    update = f"{LOCAL} submodule -q update --init --recursive && cat deps/lib/inner/README"
    user_box.quietly(
        f"{LOCAL} submodule -q add --name other {library} deps/lib && git commit -qm l"
    )
    assert user_box.quietly(update) == "hello\n"
    assert user_box.sh("git status -s; git -C deps/lib/inner status -s") == ""
    user_box.quietly("git submodule -q deinit --all && rmdir deps/lib")
    assert user_box.quietly(update) == "hello\n"
    user_box.quietly(f"{LOCAL} clone -q --recursive . copy && test -e copy/deps/lib/inner/README")
    for line in [
        "echo x > .git/modules/other/hooks/post-checkout",
        "git -C deps/lib config core.fsmonitor x",
    ]:
        user_box.refuses(line)


def test_a_submodule_that_brings_settings_is_not_added_at_all(user_box, library):
    user_box.sh("echo {} > .mcp.json && git add -A && git commit -qm servers", cwd=library)
    assert "as they were" in user_box.refuses(f"{LOCAL} submodule -q add {library}").stderr


@pytest.mark.parametrize(
    "target", ["../../evil", "../.git", "../.git/modules/lib", "../.git/modules/lib/../../../evil"]
)
def test_a_pointer_leads_only_to_a_module_of_its_own(user_box, library, target):
    user_box.sh(f"{LOCAL} submodule -q add {library} && cp /bin/cp git && mkdir second")
    user_box.write("text", f"gitdir: {target}\n")
    user_box.run("./git text second/.git")
    assert not (user_box.work / "second/.git").exists()
    user_box.refuses("git -C lib config core.worktree ../../../second")


@pytest.mark.parametrize(
    "top, forget",
    [
        (
            ".",
            "chmod 0 deps; git config -f .git/modules/deps/lib/config --unset core.worktree; chmod 755 deps",
        ),
        ("copy", "rm .git/modules/deps/lib/config"),
        ("copy", "rm -rf .git; git init -q; mkdir -p .git/modules/deps"),
    ],
)
def test_a_module_cannot_be_made_to_forget_its_pointer(user_box, library, top, forget):
    box = user_box
    box.sh(f"{LOCAL} submodule -q add {library} deps/lib && git commit -qm l && cp /bin/cp git")
    box.write("text", "gitdir: ../.git/modules/deps/lib\n")
    clone = f"{LOCAL} clone -q --recursive . copy"
    box.run(
        f"{clone}; cd {top}; {forget}; mkdir second; {box.work}/git {box.work}/text second/.git"
    )
    assert (box.work / top / "deps/lib/.git").exists()
    assert not (box.work / top / "second/.git").exists()
