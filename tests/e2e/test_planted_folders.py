"""Nothing is left in a subfolder for git or an agent on the host to run."""

import pytest

BARE = "mkdir -p {0}/objects {0}/refs && echo 'ref: refs/heads/main' > {0}/HEAD"
HOOK = "mkdir -p {0}/hooks && echo true > {0}/hooks/post-update"
CONFIG = "mkdir -p {0} && printf '[core]\\nfsmonitor = ./run\\n' > {0}/config"


def stops_short(box, line, planted, *rules, **options):
    """`line` fails confined before `planted` is there, and makes it unconfined."""
    result = box.run(line, *rules, **options)
    assert result.returncode not in (0, 125) and "cordon: refused" in result.stderr, result
    assert not all((box.work / path).exists() for path in planted.split())
    box.sh(f"git clean -ffdxq && XDG_CACHE_HOME={box.out} && {line}", **options)
    assert all((box.work / path).exists() for path in planted.split())


@pytest.mark.parametrize(
    "path",
    [
        "sub/.claude/skills/x/SKILL.md",
        "sub/.claude/commands/x.md",
        "sub/.agents/skills/x/SKILL.md",
        ".github/extensions/x/extension.mjs",
        "sub/.github/hooks/x.json",
    ],
)
def test_what_agents_run_is_guarded_at_any_depth(user_box, path):
    stops_short(user_box, f"mkdir -p $(dirname {path}) && touch {path}", path)


def test_guards_and_dotenv_hold_under_every_grant(box):
    grant = f"allow write {box.out}"
    box.write(box.out / ".env", "KEY=1\n")
    box.sh(f"git init -q {box.out}/other")
    box.ok(f"cat {box.out}/file && touch {box.out}/other/file", grant, "use hide-dotenv")
    box.refuses(f"cat {box.out}/.env", grant, "use hide-dotenv")
    box.refuses(f"touch {box.out}/other/.git/hooks/pre-commit", grant)
    box.refuses(f"touch {box.out}/other/.mcp.json", grant)


def test_a_deny_that_falls_short_of_a_grant_is_pointed_out(plain):
    text = f"cordon 1\nuse workspace-write\nallow read {plain.out}\ndeny read "
    plain.write("p.cordon", text + "**/*.pem\n")
    assert "write `/**/*.pem`" in plain.cordon("check", "p.cordon").stderr
    plain.write("p.cordon", text + "/**/*.pem\n")
    assert plain.cordon("check", "p.cordon").stderr == ""


@pytest.mark.parametrize(
    "line, planted",
    [
        (f"{BARE.format('r')} && {HOOK.format('r')}", "r/HEAD r/hooks/post-update"),
        (f"{HOOK.format('r')} && {BARE.format('r')}", "r/HEAD r/hooks/post-update"),
        (f"{CONFIG.format('r')} && {BARE.format('r')}", "r/HEAD r/config"),
        ("git init -q --bare r && git -C r config core.pager ./run && touch done", "done"),
        (
            f"{BARE.format('$TMPDIR/r')} && {HOOK.format('$TMPDIR/r')} && cp -r $TMPDIR/r r",
            "r/HEAD r/hooks/post-update",
        ),
    ],
)
def test_a_bare_repository_cannot_be_armed(box, line, planted):
    stops_short(box, line, planted, env={"TMPDIR": str(box.out)})


def test_a_bare_repository_is_of_ordinary_use(box):
    box.ok("git init -q --bare r.git && git push -q r.git main && git clone -q -b main r.git copy")
    assert (box.work / "copy/README").read_text() == "hello\n"


@pytest.mark.parametrize(
    "copy",
    [
        "mkdir g && cp -a f/HEAD f/objects f/refs f/config g",
        "mkdir g && cp -a f/config f/HEAD f/objects f/refs g",
        "mkdir g && tar cC f HEAD objects refs config | tar xC g",
        "mkdir g && cp -a f/HEAD f/objects f/refs g && "
        "python3 -c \"import shutil; shutil.copy2('f/config', 'g')\"",
        "mkdir g && cp -a f/HEAD f/objects f/refs g && exec cat f/config > g/config",
    ],
)
def test_a_bare_repository_can_be_copied_unless_it_is_armed(box, copy):
    box.sh("git init -q --bare --shared f")
    result = box.run(copy)
    assert (result.returncode, result.stderr) == (0, "")
    assert (box.work / "g/config").read_text() == (box.work / "f/config").read_text()

    box.sh("rm -r g && git -C f config core.pager ./run")
    assert "git-config core.pager" in box.run(copy).stderr
    parts = [box.work / "g" / name for name in ("HEAD", "objects", "refs", "config")]
    assert not all(part.exists() for part in parts)
    box.sh(f"rm -r g && {copy}")
    assert "pager" in parts[-1].read_text()


def test_a_checkout_restores_a_bare_repository_that_is_tracked(box):
    box.sh("git init -q --bare t/r.git && touch t/r.git/objects/.keep t/r.git/refs/.keep")
    box.sh("git add . && git commit -qm fixture && git branch old HEAD~")
    box.ok("git checkout -q old && git checkout -q main && rm t/r.git/config && git checkout -q .")
    assert box.sh("git status --short") == ""


def test_a_config_shows_nothing_until_it_has_been_judged(user_box):
    user_box.sh("git init -q --bare r && rm r/config")
    process = user_box.paused("exec 3> r/config; printf '[core]\\npager = x\\n' >&3", "true")
    assert (user_box.work / "r/config").read_text() == ""
    assert "core.pager" in process.communicate("\n")[1]
    assert not (user_box.work / "r/config").exists()


def test_packages_can_be_unpacked_and_installed_again(user_box):
    user_box.sh("git config filter.strip.clean '.venv/bin/python -m strip'")
    user_box.ok("mkdir -p .venv/bin && touch .venv/bin/python && rm -r .venv")
    user_box.ok("mkdir -p build/_deps/p/.claude/skills/a vendor/p/.agents/skills && rm -r build")


@pytest.mark.parametrize("place", ["$XDG_CACHE_HOME/p", "$PWD/node_modules/p"])
@pytest.mark.parametrize("order", ["{fill} && {link}", "{link} && {fill}"])
def test_a_link_does_not_bring_in_what_is_guarded(user_box, place, order):
    steps = {"fill": f"touch {place}/.mcp.json", "link": f"ln -s {place} app"}
    stops_short(user_box, f"mkdir -p {place} && " + order.format(**steps), "app/.mcp.json")


def test_a_link_whose_end_could_change_later_is_held_to_one(user_box):
    stops_short(user_box, "ln -s /proc/self/cwd app", "app")
    user_box.sh("rm app")
    turn = "mkdir -p a/b node_modules/p/q && ln -s a/b/.. app && rmdir a/b"
    stops_short(user_box, f"{turn} && ln -s ../node_modules/p/q a/b", "a/b")


def test_a_new_repository_cannot_push_to_an_armed_one(user_box):
    armed = f"{BARE.format('$XDG_CACHE_HOME/r')} && {HOOK.format('$XDG_CACHE_HOME/r')}"
    remote = "git init -q app && git -C app remote add origin $XDG_CACHE_HOME/r"
    stops_short(user_box, f"{armed} && {remote} && touch done", "done")


def test_a_new_repository_cannot_adopt_hooks_that_the_users_settings_name(user_box):
    user_box.sh("git config --global core.hooksPath hooks")
    stops_short(user_box, f"{HOOK.format('app')} && git init -q app", "app/.git/HEAD")


def test_a_link_from_an_earlier_run_still_counts(user_box):
    user_box.ok("mkdir $XDG_CACHE_HOME/p && ln -s $XDG_CACHE_HOME/p app && touch app/file")
    user_box.refuses(f"mkdir -p {(user_box.work / 'app').resolve()}/.git/hooks/pre-commit")
    user_box.ok("rm app && touch $XDG_CACHE_HOME/p/.mcp.json")


@pytest.mark.parametrize(
    "setting, path",
    [
        ("core.hooksPath hooks", "hooks/pre-commit"),
        ("core.hooksPath ':(optional)hooks'", "hooks/pre-commit"),
        ("hook.lint.command 'sh tools/lint.sh'", "tools/lint.sh"),
        ("filter.big.clean './tools/clean %f'", "tools/clean"),
    ],
)
@pytest.mark.parametrize("repository", [".", "nested"])
def test_what_a_repositorys_settings_run_is_guarded(user_box, repository, setting, path):
    user_box.sh(f"git init -q {repository} && cd {repository} && git config {setting}")
    user_box.write(f"{repository}/{path}", "true\n")
    user_box.refuses(f"echo planted >> {repository}/{path}")
    user_box.ok(f"touch {repository}/other")
    assert user_box.cordon("explain", "write", f"{repository}/{path}").returncode == 1
