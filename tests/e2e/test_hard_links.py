"""A change to a hard-linked file reaches only the names that the command may write."""

import pytest
from support.box import PYTHON, snapshot

CHANGES = [
    "echo more >> f",
    "echo new > f",
    "truncate -s 2 f",
    "chmod 600 f",
    "touch -d 2001-01-01 f",
    "ln f g && echo more >> g",
    "mv f g && echo more >> g",
    "ln -s f g && echo more >> g",
    "exec 3< f && echo more >> /proc/self/fd/3",
    f"{PYTHON} -c \"import os; os.fchmod(os.open('f', os.O_RDONLY), 0o600)\"",
    f"{PYTHON} -c \"import mmap; f = open('f', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 0\"",
]


def state(file):
    status = file.stat()
    return file.read_bytes(), status.st_mode, status.st_mtime < 1e9


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_succeeds_and_stays_in_the_workspace(box, change):
    stored, twin = (box.write(box.out / name, "stored\n", 0o755) for name in ("f", "twin"))
    before = state(stored)
    box.sh(f"mkdir a b && ln {stored} a/f && ln {twin} b/f")
    box.ok(f"cd a && {change}")
    box.sh(f"cd b && {change}")
    name = "g" if " g" in change else "f"
    assert state(stored) == before
    assert state(box.work / "a" / name) == state(box.work / "b" / name) == state(twin) != before
    assert snapshot(box.work / "a").keys() == snapshot(box.work / "b").keys()


def test_names_that_may_all_be_written_stay_joined(box):
    box.sh("mkdir sub && echo a > old && ln old sub/old")
    box.ok("echo b >> old && echo a > new && ln new sub/new && echo b >> new")
    assert [(box.work / "sub" / name).read_text() for name in ("old", "new")] == ["a\nb\n"] * 2


def test_a_guarded_file_is_not_changed_through_its_other_name(box):
    hook = box.write(".git/hooks/pre-commit", "true\n")
    box.sh(f"ln {hook} script")
    box.ok("echo planted >> script")
    assert (hook.read_text(), (box.work / "script").read_text()) == ("true\n", "true\nplanted\n")


def test_a_copy_does_not_make_a_read_only_file_writable(user_box):
    stored = user_box.write(user_box.out / "f", "stored\n", 0o444)
    user_box.sh(f"ln {stored} f")
    assert user_box.run("echo more >> f").returncode == 2
    assert (user_box.work / "f").samefile(stored) and stored.read_text() == "stored\n"


def test_a_local_clone_cannot_spoil_its_origin(user_box):
    box, clone = user_box, user_box.home / "clone"
    box.sh(f"git clone -q . {clone}")
    spoil = "for f in .git/objects/??/*; do chmod u+w $f && echo spoilt > $f || exit; done"
    box.ok(spoil, cwd=clone)
    box.sh("git fsck --full")
    box.sh(f"rm -rf {clone} && git clone -q . {clone} && cd {clone} && {spoil}")
    assert box.call(["git", "fsck", "--full"]).returncode != 0
