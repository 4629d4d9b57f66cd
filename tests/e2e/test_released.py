"""What a release built or stored still works. Nothing under tests/released is ever changed."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.box import Box

RELEASED = Path(__file__).resolve().parents[1] / "released"
pytestmark = pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda p: p.name)


def test_a_plugin_built_from_the_released_header_runs(plain, release):
    folder = plain.write(plain.out / "old.toml", 'abi = 1\nlibrary = "old.so"\n').parent
    compiler = ["cc", "-shared", "-fPIC", "-std=c11", f"-I{release}"]
    subprocess.run([*compiler, release / "unconfined.c", "-o", folder / "old.so"], check=True)
    source = (folder / "old.so").read_bytes()
    assert b"cordon.traits" not in source
    plain.backend = "old"
    plain.configure(f'plugin-folders = ["{folder}"]\n[backends.old]\nsilent-about = "listen"\n')
    result = plain.run("echo $GREETING; exit 3", "set GREETING hello")
    assert (result.returncode, result.stdout) == (3, "hello\n"), result
    assert "allow listen 3000" in plain.does_not_start("allow listen 3000")


@pytest.fixture
def old_user(lab, prefix, release):
    """A user's files as the release left them. A trust record holds paths, so they go in /mnt."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", "/mnt"], check=True)
    box, stored = Box(Path("/mnt"), prefix, "user"), release / "stored"
    places = {
        "config.toml": "../.config/cordon/config.toml",
        "user.cordon": "../.config/cordon/policy.cordon",
        "project.cordon": "policy.cordon",
        "team.cordon": "team.cordon",
        "audit.jsonl": "../.local/state/cordon/audit.jsonl",
    }
    for record in (stored / "trust").iterdir():
        places[f"trust/{record.name}"] = f"../.local/state/cordon/trust/{record.name}"
    for name, place in places.items():
        box.write(os.path.normpath(box.work / place), (stored / name).read_bytes())
    box.sh("mkdir /mnt/sets && ln -s /mnt/sets ~/data")
    box.env["APP_TOKEN"] = "a-value-for-the-token"
    yield box
    box.close()
    subprocess.run(["umount", "-l", "/mnt"], check=True)


def test_policies_and_settings_keep_their_meaning(old_user):
    old_user.sh("cordon check")  # The policy's `expect` lines held in the release.
    assert old_user.ok("echo $MODE $MINE", env={"MINE": "mine"}) == "test mine\n"
    log = (old_user.home / ".local/state/cordon/audit.jsonl").read_text().splitlines()
    assert json.loads(log[-2])["backend"] == "bubblewrap"


def test_a_trust_record_covers_what_it_did_and_no_more(old_user):
    box, text = old_user, (old_user.work / "policy.cordon").read_text()
    box.ok("true")
    # With other text, the record's own is bound and compared.
    box.write("policy.cordon", text + "# A comment.\n")
    box.ok("true")
    box.write("policy.cordon", text + "allow connect more.test\n")
    assert "connect more.test" in box.does_not_start()
    box.write("policy.cordon", text)
    box.sh("ln -sfn /mnt/out ~/data")
    assert "read /mnt/out" in box.does_not_start()
    box.sh("ln -sfn /mnt/sets ~/data && cordon run -- true && cordon trust --revoke")
    box.does_not_start()


def test_an_audit_log_is_read_whole_and_added_to(old_user, release):
    shown = (release / "stored/audit.txt").read_text()
    assert old_user.sh("cordon log") == shown
    old_user.ok("true")
    now = old_user.sh("cordon log")
    assert now.startswith(shown) and now.count("\n") == shown.count("\n") + 2
