"""Signals interrupt the calls that they interrupt unconfined, and no others."""

import os

import pytest
from support import containers
from support.box import PYTHON

# An emulated machine is many times slower.
PERIOD, ROUNDS = (0.003, 100) if "CORDON_GUEST" in os.environ else (0.0003, 1500)
TIMER = f"""import os, signal, threading
signal.signal(signal.SIGALRM, lambda *_: None)
def tick(): signal.setitimer(signal.ITIMER_REAL, {PERIOD}, {PERIOD})
def calm(): signal.setitimer(signal.ITIMER_REAL, 0); signal.signal(signal.SIGALRM, signal.SIG_IGN)
"""
NAMES = f"""
def names(prefix):
    for n in range({ROUNDS}):
        name = prefix + str(n)
        os.mkdir(name); os.rename(name, name + "x"); os.rmdir(name + "x")
        os.close(os.open(name, os.O_CREAT | os.O_EXCL | os.O_WRONLY)); os.unlink(name)
    print("done", flush=True)
"""
# Python would hide an EINTR by making the call again.
RAW = """import ctypes, errno, os, signal, socket, threading, time
libc = ctypes.CDLL(None, use_errno=True)
def show(result): print("ok" if result >= 0 else errno.errorcode[ctypes.get_errno()], flush=True)
server = socket.create_server(("127.0.0.1", 0)); os.mkfifo("fifo")
def accept(): return libc.accept(server.fileno(), None, None)
def connect(): socket.create_connection(server.getsockname())
def open_fifo(): return libc.open(b"fifo", os.O_WRONLY)
def read_fifo(): os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
def later(*steps):
    if os.fork() == 0:
        for step in steps: time.sleep(0.15); step()
        time.sleep(0.1); os._exit(0)
def send(number, to=os.getpid()): return lambda: os.kill(to, number)
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
"""
SLOW_CALLS = pytest.mark.parametrize(
    "call, other_end", [("accept", "connect"), ("open_fifo", "read_fifo")]
)


def test_a_shell_with_a_trap_loses_no_line(box):
    line = """trap : USR1; python3 -c "import os, time\nwhile not os.kill($$, 10): time.sleep(0.0001)" & n=0
    while [ $n -lt 3000 ]; do echo x >> lines; n=$((n + 1)); done; kill $!; wc -l < lines"""
    assert box.alike(line) == "3000\n"


STORM = """#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
static void ignore(int signal) {}
int main(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    pid_t parent = getpid(), sender = fork();
    while (sender == 0) kill(parent, SIGUSR1);
    int faults = 0;
    for (int n = 0; n < 50; ++n) {
        sigset_t mask;
        sigprocmask(SIG_BLOCK, NULL, &mask);
        faults += sigismember(&mask, SIGUSR1) || mkdir("d", 0700) || rmdir("d");
    }
    kill(sender, SIGKILL);
    printf("%d\\n", faults);
}"""


def test_a_storm_of_signals_does_not_stall_its_target(user_box):
    user_box.write("storm.c", STORM)
    user_box.sh("cc storm.c -o storm")
    assert user_box.alike(["../storm"]) == "0\n"


@pytest.mark.parametrize(
    "start",
    [
        "tick(); names('a'); calm()",
        "if os.fork(): os.wait()\nelse: tick(); names('a'); calm()",
        "tick(); t = threading.Thread(target=names, args='a'); t.start()\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM]); t.join(); calm()",
    ],
    ids=["itself", "child", "thread"],
)
def test_a_timer_fails_no_quick_call(user_box, start):
    assert user_box.python_alike(TIMER + NAMES + start) == "done\n"


def test_a_thread_that_is_older_than_the_handler_is_covered(user_box):
    code = f"""import os, signal, threading{NAMES}
go = threading.Event(); t = threading.Thread(target=lambda: (go.wait(), names("a"))); t.start()
signal.signal(signal.SIGALRM, lambda *_: None); signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
signal.setitimer(signal.ITIMER_REAL, 0.0003, 0.0003); go.set(); t.join()
os._exit(0)  # Python drops the handler as it ends, and the thread may still get a signal."""
    # With SIGINT ignored, Python starts with no handler.
    assert (
        user_box.alike(["sh", "-c", 'trap "" INT; exec "$@"', "sh", PYTHON, "-c", code]) == "done\n"
    )


def test_a_timer_does_not_change_the_umask(user_box):
    code = "os.umask(0o27); tick()\nfor _ in range(200_000): os.umask(os.umask(0))\n"
    code += "calm(); open('f', 'w'); print(oct(os.stat('f').st_mode))"
    assert user_box.python_alike(TIMER + code) == "0o100640\n"


@SLOW_CALLS
def test_a_signal_interrupts_a_slow_call(user_box, call, other_end):
    code = f"signal.signal(signal.SIGUSR1, lambda *_: None); later(send(signal.SIGUSR1)); show({call}())"
    assert user_box.python_alike(RAW + code) == "EINTR\n"


def test_a_signal_interrupts_a_slow_call_that_is_not_brokered(user_box):
    code = "signal.signal(signal.SIGUSR1, lambda *_: None); later(send(signal.SIGUSR1))\n"
    code += "show(libc.open(b'fifo', os.O_RDONLY))"
    for rules in ([], ["use hide-dotenv"]):
        assert user_box.python_alike(RAW + code, *rules) == "EINTR\n"


@SLOW_CALLS
def test_a_slow_call_outlasts_a_handler_that_asks_for_it_and_a_stop(user_box, call, other_end):
    code = f"""signal.signal(signal.SIGUSR1, lambda *_: None); signal.siginterrupt(signal.SIGUSR1, False)
def state(pid=os.getpid()): print(open(f"/proc/{{pid}}/stat").read().split()[2].upper(), flush=True)
later(send(signal.SIGUSR1), send(signal.SIGSTOP), state, send(signal.SIGCONT), {other_end}); show({call}())"""
    line = ["sh", "-c", '"$@"; :', "sh", PYTHON, "-c", RAW + code]
    assert user_box.alike(line) == "T\nok\n"


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="arm64 keeps no trace of the call")
def test_an_ignored_signal_ends_no_wait(user_box):
    code = """import select; ready = select.epoll(); ready.register(server)
later(send(signal.SIGWINCH), connect); show(libc.epoll_wait(ready.fileno(), ctypes.create_string_buffer(16), 1, -1))"""
    assert user_box.python_alike(RAW + code) == "ok\n"


@pytest.mark.parametrize("restarts", [False, True])
def test_an_old_kernel_does_no_call_twice(user_box, restarts):
    code = f"signal.siginterrupt(signal.SIGALRM, {not restarts}); tick(); names('a'); calm()"
    old_kernel = [containers.wrapper(user_box, containers.BEFORE_5_19)]
    assert user_box.python_alike(TIMER + NAMES + code, wrapper=old_kernel) == "done\n"


@pytest.mark.unsanitized
@pytest.mark.parametrize("rule", ["allow env CI", "use hide-dotenv"])
def test_debuggers_work(user_box, rule):
    user_box.write("p.c", "int main(void) {\nint answer = 42;\nreturn answer - 42;\n}")
    user_box.sh("cc -g p.c -o p")
    line = """strace -f -e trace=mkdir,mkdirat python3 -c 'import os; os.system("mkdir made")' 2>&1 | grep -c '"made"'
    gdb -batch -ex 'break main' -ex run -ex next -ex 'print answer' ../p 2>&1 | tail -1
    mkfifo go; python3 -c 'import ctypes, os; ctypes.CDLL(None).prctl(0x59616d61, -1, 0, 0, 0); open("ready", "w"); open("go").read(); os.mkdir("late")' &
    until [ -e ready ]; do sleep 0.05; done; strace -e trace=mkdir,mkdirat -p $! 2> log &
    until grep -q attached log; do sleep 0.05; done; echo > go; wait; grep -c '"late"' log"""
    assert user_box.alike(line, rule) == "1\n$1 = 42\n1\n"


def test_a_program_with_no_handler_is_not_traced(user_box):
    assert user_box.alike("grep TracerPid /proc/self/status; :").split()[1] == "0"


def test_a_real_time_signal_fails_no_quick_call(user_box):
    code = f"""import os, signal, time{NAMES}
number = signal.SIGRTMIN + 5; signal.signal(number, lambda *_: None); signal.siginterrupt(number, True)
if (sender := os.fork()) == 0:
    while not os.kill(os.getppid(), number): time.sleep(0.0002)
names("a"); os.kill(sender, 9); os.wait()"""
    line = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", PYTHON, "-c", code]
    assert user_box.alike(line) == "done\n"
