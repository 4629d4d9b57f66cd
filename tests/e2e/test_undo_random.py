"""Random commands over random trees, and then back. CORDON_UNDO_SEEDS=FIRST:END tries others."""

import os
import random

import pytest
from support.trees import exact_state

SEEDS = range(*map(int, os.environ.get("CORDON_UNDO_SEEDS", "0:4").split(":")))
EXCHANGE = "import ctypes, sys; ctypes.CDLL(None).renameat2(-100, *map(str.encode, sys.argv[1:2]), -100, sys.argv[2].encode(), 2)"
CHANGES = [
    "echo {n} > {a}",
    "echo {n} >> {a}",
    "head -c {n}000 /dev/urandom > {a}",
    "head -c 1100000 /dev/urandom >> {a}",
    "echo {n} | dd of={a} bs=1 seek={n} conv=notrunc",
    "truncate -s {n} {a}",
    "sed -i s/1/{n}/ {a}",
    "mkdir -p {a}",
    "mkdir -p {a} && echo {n} > {a}/a",
    "rm -f {a}",
    "rm -rf {a}",
    "mv -T {a} {b}",
    "mv -T {a} {b}",
    "cp -aT {a} {b}",
    "ln -LT {a} {b}",
    "ln -sfT {n} {a}",
    "chmod {mode} {a}",
    "touch -h -d @{n} {a}",
    "python3 -SIc '" + EXCHANGE + "' {a} {b}",
]


def random_line(chance, length):
    def path():
        return "/".join(chance.choices("abc", k=chance.choice([1, 2, 2, 3])))

    def change():
        mode = chance.choice(["700", "755", "555", "644", "400", "0"])
        return chance.choice(CHANGES).format(a=path(), b=path(), n=chance.randrange(99), mode=mode)

    return "; ".join(change() for _ in range(length)) + "; true"


@pytest.mark.parametrize("seed", SEEDS)
def test_undo_to_the_first_step_and_then_the_undo(box, seed):
    chance = random.Random(seed)
    box.flags = ["--session", "s"] if seed % 2 else []
    box.sh("mkdir -p a/a a/b b/c; " + random_line(chance, 40))
    states = [exact_state(box.work)]
    for turn in range(5):
        box.ok(f"echo > step{turn}; " + random_line(chance, chance.choice([2, 10, 30])))
        states.append(exact_state(box.work))
    ids = [step["id"] for step in reversed(box.json("changes")["steps"])]
    assert len(ids) == 5
    for arguments, wanted in [
        (["--to", ids[0]], 0),
        ([], 5),
        ([ids[4]], 4),
        ([ids[3]], 3),
        (["--to", ids[1]], 1),
    ]:
        result = box.cordon("undo", *map(str, arguments))
        reasons = [line for line in result.stderr.splitlines() if line.startswith("  `")]
        if reasons and all("is in a closed folder" in line for line in reasons):
            result = box.cordon("undo", "--force", *map(str, arguments))
        assert result.returncode == 0, (arguments, result.stderr)
        assert exact_state(box.work) == states[wanted], arguments
