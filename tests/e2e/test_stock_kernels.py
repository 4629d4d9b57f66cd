"""The kernels that people have. Each runs the tests that support/guest.py lists."""

import os
import platform
from pathlib import Path

import pytest
from conftest import SOURCE
from support import guest

KERNELS = Path(os.environ.get("CORDON_PEERS", "/nonexistent")) / "kernels"
SERIES = [series for series in ("6.1", "6.12") if (KERNELS / series).exists()]
pytestmark = [pytest.mark.unsanitized, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def guests(lab, prefix):
    """They run side by side."""
    job = guest.job_for(SOURCE, prefix)
    started = {
        s: guest.start(lab.root / f"guest{s}", KERNELS / s, job, platform.machine()) for s in SERIES
    }
    yield started
    for process in started.values():
        process.kill()
        process.wait()


@pytest.mark.parametrize("series", SERIES)
def test_the_tests_pass_on_debians_kernel(lab, guests, series):
    guests[series].wait()
    console = (lab.root / f"guest{series}/console").read_text(errors="replace")
    print(console)
    assert f"{series}." in console and guest.PASSED in console and "skipped" not in console
