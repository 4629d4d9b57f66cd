"""Promise 3: the wrapper cannot be felt."""

import os
import signal
import tempfile
import time
from pathlib import Path

import pytest
from conftest import BACKENDS
from support.box import PYTHON, children_of, processes_with, snapshot, wait_until


def test_arguments_keep_their_bytes(box):
    command = [
        "printf",
        "[%s]",
        "a b",
        "",
        "x!y",
        "$HOME",
        "*",
        "it's",
        "a\nb",
        b"\xff",
        "[a,b]",
        "--",
        "-c",
    ]
    assert box.ok(command, text=False) == box.call(command, text=False).stdout


@pytest.mark.parametrize("line, status", [("true", 0), ("exit 42", 42), ("kill -TERM $$", -15)])
def test_exit_status_is_the_commands_and_nothing_is_added(box, line, status):
    result = box.run(line)
    assert (result.returncode, result.stdout, result.stderr) == (status, "", "")


def test_a_program_that_cannot_start_gives_a_shells_status(box):
    assert box.run(["no-such-program"]).returncode == 127
    assert box.run(["./README"]).returncode == 126
    hidden = box.write(box.out / "tool", "#!/bin/sh\n", 0o755)
    assert f"fix: allow read {hidden}" in box.run([hidden]).stderr


def test_streams_pass_through_and_can_be_reopened(box):
    line = box.argv("cat /dev/stdin > /dev/stdout; echo two | tee /dev/stderr > /dev/null")
    box.call(["sh", "-c", f'"$@" < {box.out}/file > {box.out}/one 2> {box.out}/two', "sh", *line])
    assert (box.out / "one").read_text() + (box.out / "two").read_text() == "outside\ntwo\n"


def test_a_stream_given_for_reading_cannot_be_written(box):
    line = box.argv(
        "echo x > /proc/self/fd/0; chmod 600 /proc/self/fd/0; ln -L /proc/self/fd/0 linked"
    )
    before = snapshot(box.out)
    assert box.call(["sh", "-c", f'"$@" < {box.out}/file', "sh", *line]).returncode != 0
    assert snapshot(box.out) == before and not (box.work / "linked").exists()


def test_closing_output_is_seen_at_once(box):
    process = box.start(box.argv("exec >&-; read _"))
    assert process.stdout.read() == "" and process.poll() is None


def test_closed_streams_stay_closed_and_no_other_descriptor_is_inherited(box):
    code = "import os; os.write(2, str([n for n in range(99) if os.path.exists(f'/proc/self/fd/{n}')]).encode())"
    result = box.call(["sh", "-c", '"$@" <&- >&- 7< README', "sh", *box.argv([PYTHON, "-c", code])])
    assert result.stderr == "[2]"


def test_signal_mask_dispositions_umask_and_limits_are_inherited(box):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.umask(0o027)

    # Signals 1 to 28: the C library keeps some higher ones to itself.
    command = [
        "grep",
        "-ohP",
        r"Sig(Blk|Ign):\s\w{9}\K.*|Umask.*|open files.*",
        "/proc/self/status",
        "/proc/self/limits",
    ]
    assert box.ok(command, preexec_fn=prepare) == box.call(command, preexec_fn=prepare).stdout


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGABRT])
def test_a_signal_reaches_the_handler_once(box, send, number):
    code = f"""import os, select, signal
signal.signal({int(number)}, lambda *_: os.write(1, b"caught\\n"))
os.write(1, b"ready\\n")
while not select.select([0], [], [], 0.02)[0]: pass"""
    process = box.start(box.argv([PYTHON, "-c", code]))
    process.stdout.readline()
    send(process.pid, number)
    assert process.stdout.readline() == "caught\n"
    time.sleep(0.05)
    assert process.communicate() == ("", "") and process.returncode == 0


@pytest.mark.parametrize("ending", ["exit", "kill", "kill-group", "kill-warden"])
def test_no_process_or_file_is_left(box, ending):
    marker = f"98765.{os.getpid()}"
    before = snapshot(box.work)
    rule = "deny write .bashrc .agent/settings.json"
    process = box.paused(
        f"(setsid sleep {marker} <&- >&- 2>&- &); echo $TMPDIR > $TMPDIR/x", "", rule
    )
    assert snapshot(box.work) == before
    if ending == "exit":
        process.communicate("\n")
        assert not processes_with(marker)
    elif ending == "kill-warden":
        os.kill(children_of(process.pid)[1], signal.SIGKILL)
        assert "warden was killed" in process.communicate()[1] and process.returncode == 125
    else:
        (os.kill if ending == "kill" else os.killpg)(process.pid, signal.SIGKILL)
    wait_until(lambda: not processes_with(marker))
    assert snapshot(box.work) == before


@pytest.mark.parametrize("tmpdir", [None, "/no/such/place", "home"])
def test_the_temporary_folder_works_and_is_private(box, tmpdir):
    env = {"TMPDIR": str(box.home) if tmpdir == "home" else tmpdir}
    process = box.paused(
        "d=$(mktemp -d) && echo $d > where && zsh -c 'cat <<< hi' > hi", "", env=env
    )
    where = (box.work / "where").read_text().strip()
    assert (box.work / "hi").read_text() == "hi\n"
    assert box.run(f"ls {where}").returncode != 0
    process.communicate("\n")
    assert not os.path.exists(where)


def test_tmp_is_private_or_closed(box):
    name = f"/tmp/private-{os.getpid()}"
    assert (box.run(f"touch {name}").returncode == 0) == (box.backend != "landlock")
    assert not os.path.exists(name)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_home_under_tmp_is_as_closed_as_any(make_box, backend):
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        os.chmod(parent, 0o755)
        box = make_box("user", backend, Path(parent))
        box.ok("echo x > a && git add -A && git commit -qm a")
        assert "refused write ~/.profile" in box.refuses("touch ~/.profile").stderr
        assert f"refused write {box.out}/x" in box.refuses(f"touch {box.out}/x").stderr
        assert box.cordon("explain", "write", box.out / "y").returncode == 1
        assert box.ok(f"cat {box.out}/file", f"allow read {box.out}") == "outside\n"
