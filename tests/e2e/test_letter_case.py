"""Rules hold in a folder that takes two spellings for one name."""

import subprocess

import pytest
from support.lab import is_real_root

pytestmark = pytest.mark.skipif(not is_real_root(), reason="only root can mount a disk")


@pytest.fixture
def blind_box(box):
    """Its workspace tells case apart, but for `sub`, which is an NTFS disk that does not."""
    image, folder = box.root / "disk", box.work / "sub"
    folder.mkdir()
    with image.open("wb") as file:
        file.truncate(8 << 20)
    subprocess.run(["/usr/sbin/mkntfs", "-QFq", image], check=True, capture_output=True)
    owner = box.work.stat().st_uid
    options = f"ignore_case,allow_other,uid={owner},gid={owner},umask=022"
    subprocess.run(["lowntfs-3g", "-o", options, image, folder], check=True)
    yield box
    subprocess.run(["umount", "-l", folder], check=True)


def test_another_spelling_does_not_get_round_a_rule(blind_box):
    box, rule = blind_box, "deny read sub/secrets sub/caf\u00e9"
    box.sh("cd sub && git init -q && mkdir secrets && echo key | tee secrets/k caf\u00e9")
    for line in [
        "cat sub/SECRETS/k",
        "cat sub/CAF\u00c9",
        "mv sub/Secrets sub/open && mv sub/open sub/secrets",
        "touch sub/.GIT/HOOKS/pre-commit",
        "printf '[core]\\npager = x\\n' >> sub/.Git/CONFIG",
        "touch sub/.MCP.json",
    ]:
        box.refuses(line, rule)
    assert box.cordon("explain", "--rule", rule, "read", "sub/SECRETS/k").returncode == 1


def test_names_that_differ_are_still_told_apart(blind_box):
    blind_box.write("secrets", "key")
    line = "echo a > SECRETS && echo b > sub/Other && cat SECRETS sub/OTHER"
    assert blind_box.ok(line, "deny read secrets") == "a\nb\n"
