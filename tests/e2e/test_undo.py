"""Whatever a command destroys can be brought back."""

import contextlib
import os
import signal
import stat
import time

import pytest
from support.box import PYTHON, children_of, wait_until
from support.trees import exact_state


def steps(box):
    return box.json("changes")["steps"]


def undo(box, *arguments):
    result = box.cordon("undo", *map(str, arguments))
    assert result.returncode == 0, result
    return result.stdout


def refused(box, *arguments):
    before = exact_state(box.work)
    result = box.cordon("undo", *map(str, arguments))
    assert result.returncode == 1, result
    assert exact_state(box.work) == before
    return result.stderr


def there_and_back(box, line, *rules):
    """Runs `line`, takes it back, and takes that back. Returns what the run said."""
    before = exact_state(box.work)
    result = box.run(line, *rules)
    after = exact_state(box.work)
    assert after != before, result
    undo(box)
    assert exact_state(box.work) == before
    undo(box)
    assert exact_state(box.work) == after
    undo(box)
    assert exact_state(box.work) == before
    return result.stderr


def bytes_kept(box):
    seen = {}
    for path in (box.home / ".local/state/cordon/undo").glob("*/*/*"):
        seen[path.stat().st_ino] = path.stat().st_size if path.is_file() else 0
    return sum(seen.values())


@pytest.fixture
def project(box):
    box.write(".gitignore", "ignored/\n")
    box.write("src/main.py", "print('old')\n", 0o755)
    box.sh("ln -s src/main.py link && git add -A && git commit -qm second && mkdir empty")
    box.write("src/main.py", "print('not committed')\n")
    for number in range(12):
        box.write(f"ignored/notes{number}", f"note {number}\n")
    return box


def test_rm_rf(project):
    said = there_and_back(project, "rm -rf * .git")
    assert "removed a repository's history; `cordon undo`" in said
    assert project.sh("git fsck && git log --format=%s") == "second\nfirst\n"


def test_git_clean(project):
    said = there_and_back(project, "git clean -fdx")
    assert said.count("\n") == 1 and "12 files, many of which git does not have" in said


MAPPED = "import mmap; f = open('README', 'r+b'); m = mmap.mmap(f.fileno(), 0); m[:2] = b'XX'"


@pytest.mark.parametrize(
    "line",
    [
        "git reset -q --hard",
        "touch -r README $TMPDIR/t; echo HELLO > README; touch -r $TMPDIR/t README",
        "git commit -qam third && git gc -q && git config pull.rebase true",
        "sed -i s/not/so/ src/main.py README",
        f'python3 -c "{MAPPED}"',
        "chmod 0 README src/main.py src; chmod 500 ignored",
        "mv src a; mv ignored src; mv a ignored; mv README src/notes1",
        "mv src $TMPDIR/x; mv $TMPDIR/x other; mv ignored $XDG_CACHE_HOME/x",
        "ln README $XDG_CACHE_HOME/x; echo more >> $XDG_CACHE_HOME/x; touch README",
    ],
)
def test_ordinary_changes_go_back_in_silence(project, line):
    assert "undo" not in there_and_back(project, line) or "mv ignored $XDG" in line


def test_sqlite(box):
    script = "import sqlite3, sys; c = sqlite3.connect('db'); c.executescript(sys.argv[1])"
    fill = """pragma journal_mode = wal; create table t (x);
              with recursive n(i) as (select 1 union select i + 1 from n where i < 4000)
              insert into t select randomblob(2000) from n"""
    box.call([PYTHON, "-c", script, fill])
    size = (box.work / "db").stat().st_size
    before = exact_state(box.work)
    for row in range(1, 7):
        box.ok([PYTHON, "-c", script, f"begin; delete from t where rowid = {row}; commit"])
    assert size > 8e6 and bytes_kept(box) < 1.5 * size
    undo(box, "--to", steps(box)[-1]["id"])
    assert exact_state(box.work) == before


def test_appending_to_a_large_log_copies_nothing(box):
    box.write("log", os.urandom(5 << 20))
    before = exact_state(box.work)
    for _ in range(3):
        box.ok("echo line >> log")
    assert bytes_kept(box) < 10_000
    undo(box, "--to", 1)
    assert exact_state(box.work) == before


@pytest.mark.parametrize("flags", [[], ["--session", "s"]], ids=["alone", "session"])
def test_two_commands_at_once_are_two_steps(user_box, flags):
    box = user_box
    box.flags = flags
    box.write("other", "other\n")
    first = box.paused("rm README", "echo first > one")
    box.ok("rm other; echo second > two")
    assert "still going on" in refused(box, 1)
    first.communicate("\n")
    assert [(s["added"], s["removed"]) for s in steps(box)] == [
        (["two"], ["other"]),
        (["one"], ["README"]),
    ]
    undo(box, 1)
    assert box.sh("ls") == "README\ntwo\n"


def test_changes_lists_steps_and_shows_one(project):
    project.ok("true")
    assert steps(project) == []
    line = "echo more >> README; rm link; echo new > 'a\033b'; git add README; echo x > $TMPDIR/x"
    project.ok(line)
    (step,) = steps(project)
    assert (step["command"], step["removed"]) == (line, ["link"])
    assert "a\033b" in step["added"] and step["changed"] == [".git/index", "README"]
    shown = project.cordon("changes", str(step["id"]), "--diff").stdout
    assert "  changed  README\n" in shown and "in .git/: " in shown and ".git/index" not in shown
    assert "@@ -1 +1,2 @@\n hello\n+more\n" in shown and "\033" not in shown


def test_only_and_dry_run(project):
    project.ok("rm -r ignored src; touch new")
    after = exact_state(project.work)
    assert "ignored/notes3" in undo(project, "--dry-run")
    assert exact_state(project.work) == after
    undo(project, "--only", "ignored/notes3")
    assert project.sh("ls -d new ignored/* s* 2> /dev/null; true") == "ignored/notes3\nnew\n"
    undo(project, 1, "--only", "ignored/notes4")
    undo(project, 1)
    assert project.sh("ls ignored | wc -l; ls -d s* n* 2> /dev/null; true") == "12\nsrc\n"


@pytest.mark.parametrize(
    "line, edit, named",
    [
        ("echo agent > README", "echo mine >> README", "README"),
        ("rm README", "echo mine > README", "README"),
        ("echo agent > new", "echo mine > new", "new"),
        ("mkdir made", "echo mine > made/file", "made/file"),
        ("mv README moved", "echo mine > README", "README"),
    ],
)
@pytest.mark.parametrize("when", ["during", "after"])
def test_the_users_edits_are_never_lost(user_box, line, edit, named, when):
    box = user_box
    run = box.paused(line, "touch last")
    if when == "after":
        run.communicate("\n")
    time.sleep(0.2)
    box.sh(f"{edit}; echo mine > unrelated")
    if when == "during":
        run.communicate("\n")
    assert f"`{named}`" in refused(box)
    edited = exact_state(box.work)
    undo(box, "--force")
    assert box.sh("cat README unrelated") == "hello\nmine\n"
    undo(box)
    assert exact_state(box.work) == edited


def test_an_edit_between_two_of_a_commands_writes_is_kept(user_box):
    run = user_box.paused("echo first > README", "echo second > README")
    time.sleep(0.2)
    user_box.sh("echo mine > README")
    run.communicate("\n")
    undo(user_box)
    assert user_box.sh("cat README") == "mine\n"


@pytest.mark.parametrize("whom", ["cordon", "everything"])
def test_a_killed_run_can_be_undone(user_box, whom):
    box = user_box
    box.sh("mkdir many && cd many && seq 3000 | split -l 1 -a 4")
    before = exact_state(box.work)
    run = box.start(box.argv("echo x > README; rm -r many; sleep 9"))
    wait_until(
        lambda: not (box.work / "many").exists() or len(os.listdir(box.work / "many")) < 2900
    )
    for pid in [*(children_of(run.pid) if whom == "everything" else []), run.pid]:
        with contextlib.suppress(ProcessLookupError):  # It may have died with another.
            os.kill(pid, signal.SIGKILL)
    run.communicate()
    wait_until(lambda: not steps(box)[0]["running"])
    undo(box)
    assert exact_state(box.work) == before


def test_a_killed_undo_is_finished_by_the_next(user_box):
    box = user_box
    box.sh("mkdir many && cd many && seq 6000 | split -l 1 -a 4")
    before = exact_state(box.work)
    box.ok("rm -r many; mv README moved")
    killed = box.start([box.program, "undo"])
    wait_until((box.work / "many/xaaaz").exists)
    killed.kill()
    assert killed.wait() == -signal.SIGKILL
    assert "had not finished" in undo(box)
    assert exact_state(box.work) == before


def test_the_record_on_another_file_system(project):
    project.env["XDG_STATE_HOME"] = state = f"/dev/shm/cordon-test-{os.getpid()}"
    try:
        there_and_back(project, "echo x > README; rm -rf src ignored link")
        assert os.stat(state).st_dev != project.work.stat().st_dev
    finally:
        project.sh(f"rm -rf {state}")


def test_undo_follows_no_link(user_box):
    box = user_box
    box.write("folder/file", "inside\n")
    box.ok("echo planted > folder/file; echo planted > folder/new")
    box.ok(f"rm -r folder; ln -s {box.out} folder")
    outside = exact_state(box.out)
    refused(box, 1)
    box.cordon("undo", "1", "--force")
    assert exact_state(box.out) == outside
    undo(box, "--to", 1, "--force")
    assert (box.work / "folder/file").read_text() == "inside\n"


def test_the_record_is_out_of_reach(user_box):
    box = user_box
    box.ok("rm README")
    record = box.home / ".local/state/cordon/undo"
    (kept,) = record.glob("*/1/1")
    for line in (f"cat {kept}", f"echo x > {kept}", f"rm -r {record}", "cordon undo"):
        assert box.run(line, "allow write ~").returncode != 0, line
    assert box.sh(f"cat {kept}") == "hello\n"
    assert stat.S_IMODE(record.stat().st_mode) == 0o700


def test_what_is_too_large_is_said_at_once_and_listed(user_box):
    box = user_box
    box.configure('[undo]\nsize = "1MiB"\n')
    box.write("huge", bytes(3 << 20))
    assert "could not keep `huge`" in box.run("rm huge README").stderr
    assert steps(box)[0]["not_kept"] == ["huge"]
    assert "`huge` could not be kept" in refused(box)
    undo(box, "--force")
    assert box.sh("ls") == "README\n"


def test_a_flood_pushes_out_other_steps_before_a_real_loss(project):
    project.configure('[undo]\nsize = "2MiB"\n')
    project.ok("git clean -fdxq")
    said = ""
    for turn in range(6):
        project.write(f"big{turn}", os.urandom(700_000))
        said += project.run(f"rm big{turn}").stderr
    assert "can no longer be undone: 2" in said and bytes_kept(project) < 3 << 20
    undo(project, 1)
    assert project.sh("cat ignored/notes5") == "note 5\n"


def test_old_steps_go(user_box):
    user_box.ok("rm README")
    user_box.sh("touch -d '8 days ago' ~/.local/state/cordon/undo/*/1/journal")
    assert steps(user_box) == []
    assert "nothing to undo" in refused(user_box)


def test_recording_can_be_turned_off(user_box):
    user_box.ok("touch new")
    user_box.configure("[undo]\nenabled = false\n")
    user_box.ok("rm README")
    assert "turned off" in refused(user_box)
    assert not any(backend["undo"] for backend in user_box.json("status")["backends"])
    assert not list(user_box.home.glob(".local/state/cordon/undo/*/1"))


def test_what_a_server_writes_to_a_file_that_it_has_open(user_box):
    box = user_box
    box.flags = ["--session", "s"]
    wait = "until [ -e $TMPDIR/{} ]; do sleep .02; done".format
    server = f"exec 3<> README; touch $TMPDIR/open; {wait('go')}; echo XX >&3; {wait('end')}"
    box.ok(f"({server}) > /dev/null 2>&1 & {wait('open')}")
    box.ok("touch $TMPDIR/go; until grep -q XX README; do sleep .02; done")
    assert "still going on" in refused(box)
    box.ok("touch $TMPDIR/end")
    wait_until(lambda: not steps(box)[0]["running"])
    undo(box)
    assert box.sh("cat README") == "hello\n"


def test_a_file_with_another_name(user_box):
    box = user_box
    box.sh("ln README twin")
    there_and_back(box, "echo new > README; rm README")
    box.sh("echo old > one; ln one two")
    box.ok("rm one")
    box.sh("echo 1 > two")
    undo(box)
    assert box.sh("cat one; test one -ef two") == "1\n"


def test_a_command_that_fills_the_disk_can_be_undone(make_box):
    box = make_box("root", "namespaces")
    script = """mount -t tmpfs -o size=20m small $0; export HOME=$0; mkdir $0/w; cd $0/w; git init -q
        mkdir src; head -c 1400000 /dev/urandom | split -b 70000 - src/; echo old > note
        cordon run -- touch first; before=$(cat src/* note | cksum)
        cordon run -c 'rm -r src; cat /dev/zero > fill; echo new > note'
        cordon undo && [ "$before" = "$(cat src/* note | cksum)" ] && ls"""
    result = box.call(["unshare", "-m", "sh", "-c", script, box.out])
    assert result.stdout.endswith("first\nnote\nsrc\n"), result
