"""Real tools give the same result under the default policy as unconfined, and Cordon says nothing."""

import shutil

import pytest
from support import jobs, peers
from support.tools import heavy


@pytest.mark.parametrize("name", [*jobs.LIGHT, *(pytest.param(n, marks=heavy) for n in jobs.HEAVY)])
def test_it_ends_as_it_does_unconfined(workshop, name):
    if name == "uv" and not peers.UV.exists():
        pytest.skip("uv is not installed")
    box, (line, files) = workshop, {**jobs.LIGHT, **jobs.HEAVY}[name]
    for path, text in files.items():
        box.write(path, text)
    box.sh("cp -a . ../pristine")
    expected = box.sh(line)
    assert expected
    for box.backend in ["namespaces", "landlock"]:
        shutil.rmtree(box.work)
        box.sh("cp -a pristine work", cwd=box.home)
        if box.backend == "landlock" and name in jobs.NEED_TMP:
            assert "insists on /tmp" in box.run(line).stderr
        else:
            assert box.quietly(line) == expected, box.backend
