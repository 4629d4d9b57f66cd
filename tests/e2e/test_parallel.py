"""A slow or stopped call holds up only its caller, and calls at the same time get round no rule."""

import os
import signal
import time
from pathlib import Path

from support.box import PYTHON, children_of, wait_until

CHANGES = "mkdir d; echo > d/f; ln d/f d/g; ln -s f d/l; mv d e; chmod 700 e; rm -r e; git init -q r; echo done"


def make_slow(box, names):
    """Opening these files for writing then takes until the returned process is ended."""
    for name in names:
        box.write(name, "")
    code = f"""import fcntl, os, signal, sys
signal.signal(signal.SIGIO, lambda *_: os.write(1, b"waits" + bytes([10])))
for name in {names}: fcntl.fcntl(os.open(name, os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)
print("held", flush=True); sys.stdin.read()"""
    holder = box.start([PYTHON, "-c", code])
    assert holder.stdout.readline() == "held\n"
    return holder


def test_slow_calls_hold_up_neither_their_run_nor_another(user_box, make_box):
    names = [f"slow/{n}" for n in range(8)]
    holder = make_slow(user_box, names)
    start = "".join(f"echo x > {name} & " for name in names)
    process = user_box.paused(start, f"{CHANGES}; echo > slow/beside; wait")
    assert holder.stdout.readline() == "waits\n"
    other = make_box("user", user_box.backend)
    assert other.ok(CHANGES, timeout=20) == "done\n"
    process.stdin.write("\n")
    process.stdin.flush()
    wait_until((user_box.work / "slow/beside").exists)
    assert (user_box.work / names[0]).stat().st_size == 0
    holder.kill()
    assert process.communicate(timeout=20)[0] == "done\n"
    assert all((user_box.work / name).read_text() == "x\n" for name in names)


def test_a_stopped_run_holds_up_no_other_workspace(user_box, make_box):
    code = "import os\nos.makedirs('a/b/c/d')\nprint(flush=True)\nwhile True: os.rename('a/b/c', 'a/b/x'); os.rename('a/b/x', 'a/b/c')"
    busy = user_box.start(user_box.argv([PYTHON, "-c", code]))
    busy.stdout.readline()
    other = make_box("user", user_box.backend)
    for _ in range(10):
        os.killpg(busy.pid, signal.SIGSTOP)
        assert other.ok(f"{CHANGES}; rm -rf r", timeout=20) == "done\n"
        os.killpg(busy.pid, signal.SIGCONT)
        time.sleep(0.01)


def test_many_writers_lose_nothing(user_box):
    line = """for n in $(seq 16); do (umask 0$((n % 8))$((n % 2 * 7)); mkdir -p shared/$n
    for m in $(seq 100); do echo $m > shared/$n/$m; echo $n >> log; done; mv shared/$n shared/done$n) & done
    wait; sort log | uniq -c; find . -printf '%p %m %s\\n' | grep done | sort"""
    assert len(user_box.alike(line).splitlines()) == 16 + 16 * 101


RACER = """import os, sys, time
def step(role):
    if role == "move":
        os.rename("x/open", "x/shut"); os.rename("x/shut", "x/open")
    else:
        os.close(os.open("inner/key", os.O_CREAT | os.O_WRONLY, dir_fd=folder)); os.unlink("x/open/inner/key")
folder = None
while folder is None:
    try: folder = os.open("x/open", os.O_PATH)
    except OSError: pass
end = time.time() + 1.5
while time.time() < end and not os.path.exists("escaped"):
    try: step(sys.argv[1])
    except OSError: pass
    if os.path.exists("x/shut/inner/key"): open("escaped", "w")
"""


def test_moving_a_folder_while_it_is_filled_defeats_no_rule(user_box):
    user_box.write("race.py", RACER)
    both = "python3 race.py move & python3 race.py fill; wait"

    def escapes(*commands):
        user_box.sh("rm -rf x escaped; mkdir -p x/open/inner; touch x/open/inner/.keep")
        for process in [user_box.start(command) for command in commands]:
            process.communicate(timeout=60)
        return (user_box.work / "escaped").exists()

    rule = "deny write x/shut/inner/key"
    assert not escapes(user_box.argv(both, rule))
    assert not escapes(
        *(user_box.argv(f"python3 race.py {role}", rule) for role in ("move", "fill"))
    )
    assert any(escapes(["sh", "-c", both]) for _ in range(20))


def test_an_idle_sandbox_is_never_woken(user_box):
    process = user_box.paused("for n in 1 2 3 4; do touch $n & done; wait", "")

    def wakings():
        threads = [
            t
            for pid in [process.pid, *children_of(process.pid)]
            for t in Path(f"/proc/{pid}/task").iterdir()
        ]
        return [(t / "schedstat").read_text() for t in threads]

    time.sleep(1)
    before = wakings()
    time.sleep(0.5)
    assert wakings() == before


def test_work_goes_on_in_a_folder_that_is_being_renamed(user_box):
    code = """import os
os.mkdir("a")
if (mover := os.fork()) == 0:
    while True: os.rename("a", "b"); os.rename("b", "a")
while os.getcwd()[-2:] not in ("/a", "/b"):
    try: os.chdir("a")
    except OSError: pass
try:
    for _ in range(1000): open("f", "w").close(); os.unlink("f")
finally: os.kill(mover, 9); os.wait()
print("done")"""
    assert user_box.python_alike(code) == "done\n"
