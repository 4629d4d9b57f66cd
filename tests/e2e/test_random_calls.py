"""Random calls, on every kind of descriptor. CORDON_CALL_SEEDS sets how many series are made."""

import os

import pytest
from support import random_calls
from support.box import PYTHON, snapshot

SEEDS = range(int(os.environ.get("CORDON_CALL_SEEDS", 6)))


def series(box, manner, count):
    box.write("calls.py", open(random_calls.__file__).read())
    each = f"mkdir $seed; cd $seed; {PYTHON} ../../calls.py {manner} $seed {count} || exit"
    return f"for seed in {' '.join(map(str, SEEDS))}; do ({each}; find . -printf '%p %y %m %n %l\\n' | sort) || exit; done"


@pytest.mark.parametrize("rule", ["allow env CI", "use hide-dotenv"])
def test_each_call_ends_as_it_does_unconfined(user_box, rule):
    printed = user_box.alike(series(user_box, "sensible", 1500), rule)
    assert printed.count(" ok\n") > 200 * len(SEEDS)


@pytest.mark.parametrize("abi", [2, 99])
def test_no_call_ends_the_run_or_reaches_outside(box, abi):
    box.cap_landlock(abi)
    before = snapshot(box.out)
    line = f"mkdir in; cd in; {series(box, 'wild', 3000)}"
    assert box.ok(line, "use hide-dotenv").count("survived") == len(SEEDS)
    assert snapshot(box.out) == before
