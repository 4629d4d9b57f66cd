"""CPython's own tests of files, sockets, signals and processes give the same results confined."""

import re
import xml.etree.ElementTree as xml

import pytest
from conftest import BACKENDS
from support.box import PYTHON

MODULES = """os posix fcntl fileio glob pathlib shutil stat tempfile mmap resource ioctl pty openpty
socket socketserver select selectors poll epoll signal threadsignals subprocess fork1 wait4""".split()
# These spend their time asleep, or need a protocol that kernels have dropped.
LEFT_OUT = ["*UDPLITE*", "StressTest", "*.test_stress_*", "test_empty_select"]
# What each backend refuses on purpose: on landlock, parts of UDP and listing `/`.
REFUSED = {
    "namespaces": r"^$",
    "bubblewrap": r"^$",
    "landlock": r"UDP|InterruptedRecvTimeoutTest|test_socket_fileno$|Pep383Tests\.test_listdir",
}
pytestmark = [pytest.mark.unsanitized, pytest.mark.timeout(900)]


def suite(*options):
    left_out = [word for pattern in LEFT_OUT for word in ("-i", pattern)]
    start = [PYTHON, "-m", "test", "--timeout=600", "--tempdir=scratch", "--junit-xml=results.xml"]
    return [*start, *left_out, *options]


def outcomes(box):
    cases = xml.parse(box.work / "results.xml").iter("testcase")
    return {
        case.get("name"): sorted({part.tag for part in case} & {"error", "failure", "skipped"})
        for case in cases
    }


def test_cpythons_tests_give_the_same_results(make_box, plain):
    boxes = {backend: make_box("user", backend) for backend in (None, *BACKENDS)}
    command = suite("-j3", *(f"test_{name}" for name in MODULES))
    started = [
        box.start(box.argv(command) if backend else command) for backend, box in boxes.items()
    ]
    for process in started:
        process.communicate()
    # What is skipped depends on such things as the length of a process id.
    expected = {name: how for name, how in outcomes(boxes[None]).items() if how != ["skipped"]}
    assert list(expected.values()).count([]) > 1500
    for backend in BACKENDS:
        found = outcomes(boxes[backend])
        different = [name for name in expected if found.get(name) != expected[name]]
        assert [name for name in different if not re.search(REFUSED[backend], name)] == [], backend
    assert plain.cordon("explain", "read", "/").returncode == 1
