"""A call that the policy allows has the result that it has unconfined."""

import pytest
from support import containers

TRY = """import errno, fcntl, os, resource, signal, socket, subprocess, sys, time
def show(act):
    try: act(); print("ok", flush=True)
    except OSError as error: print(errno.errorcode[error.errno], flush=True)
"""
WITH_AND_WITHOUT_READS = pytest.mark.parametrize("rule", ["allow env CI", "use hide-dotenv"])


def test_a_file_can_be_copied_to_a_pipe_with_its_mode(box):
    assert box.alike("echo text > f; cp -p f /dev/stdout | cat") == "text\n"


@WITH_AND_WITHOUT_READS
@pytest.mark.parametrize(
    "lock",
    [
        "fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)",
        "fcntl.fcntl(fd, fcntl.F_OFD_SETLK, b'\\1' + bytes(31))",
    ],
)
def test_a_lock_ends_when_its_file_is_closed(user_box, rule, lock):
    code = f"""def lock(fd): {lock}
other = os.open("f", os.O_CREAT | os.O_RDWR)
for _ in range(2000):
    fd = os.open("f", os.O_RDWR); lock(fd); os.close(fd)
    fd = os.dup(other); lock(fd); os.close(fd); os.close(other); other = os.open("f", os.O_RDWR)
print("done")"""
    line = [
        "sh",
        "-c",
        'mkdir a b; (cd a; exec "$@") & cd b; "$@" && wait $!',
        "sh",
        "python3",
        "-c",
        TRY + code,
    ]
    assert user_box.alike(line, rule) == "done\ndone\n"


def test_a_server_that_was_killed_while_it_waited_leaves_its_port(box):
    code = """port = socket.create_server(("127.0.0.1", 0)).getsockname()[1]
for _ in range(10):
    server = socket.create_server(("127.0.0.1", port))
    if (pid := os.fork()) == 0: server.accept(); os._exit(0)
    server.close(); time.sleep(0.03); os.kill(pid, 9); os.wait()
    show(lambda: socket.create_connection(("127.0.0.1", port)))"""
    assert box.python_alike(TRY + code) == "ECONNREFUSED\n" * 10


@WITH_AND_WITHOUT_READS
@pytest.mark.parametrize("victim", ["echo lost > fifo", "read _ < fifo"])
def test_a_process_that_was_killed_at_a_fifo_takes_no_message(user_box, rule, victim):
    line = f"""mkfifo fifo; for n in 1 2 3 4 5; do
    {victim} & sleep 0.03; kill -9 $!; wait
    (sleep 0.01; echo $n > fifo) & read got < fifo; echo $got; wait; done"""
    assert user_box.alike(line, rule).split() == list("12345")


def test_a_removed_folder_is_not_taken_for_its_sibling(box):
    code = """os.mkdir("a"); os.mkdir("a (deleted)"); top = os.getcwd(); os.chdir("a"); os.rmdir("../a")
show(lambda: open("x", "w")); show(lambda: os.mkdir("y")); show(lambda: open("../z", "w"))
os.chdir(top + "/a (deleted)"); show(lambda: open("w", "w")); print(os.listdir(), sorted(os.listdir("..")))"""
    assert box.python_alike(TRY + code).split()[:4] == ["ENOENT", "ENOENT", "ok", "ok"]


@WITH_AND_WITHOUT_READS
def test_a_folder_beneath_a_closed_one_can_be_worked_in(user_box, rule):
    line = """mkdir -p a/b; cd a/b; chmod 0 ..; echo 1 > f; mkdir d; ln -s d l; echo 2 > l/../l/g; mv f d/f
    chmod 600 d/f; cat d/*; rm d/f; ls -R; touch ../x 2> /dev/null || echo closed"""
    assert user_box.alike(line, rule).split()[:2] == ["1", "2"]


@pytest.mark.parametrize("repository", ["a/r.git", "a"])
def test_closing_a_folder_hides_no_repository(user_box, repository):
    user_box.sh(f"git init -q --bare {repository}")
    hook = user_box.work / repository / "hooks/update"
    line = f"top=$PWD; cd {repository}/hooks; chmod 0 $top/a; sleep 1.1; echo > update; chmod 755 $top/a"
    user_box.ok(line)
    assert not hook.exists()
    user_box.sh(line)
    assert hook.exists()


def test_a_path_may_be_as_long_as_the_kernel_allows(user_box):
    code = """path = "/".join(["d" * 200] * 20); os.makedirs(path)
for name in ("f" * 75, "f" * 76):
    show(lambda: open(f"{path}/{name}", "w")); show(lambda: os.chmod(f"{path}/{name}", 0o600))
    show(lambda: os.unlink(f"{path}/{name}")); show(lambda: os.mkdir(f"{path}/{name}"))"""
    assert user_box.python_alike(TRY + code).split() == ["ok"] * 4 + ["ENAMETOOLONG"] * 4


def test_truncate_keeps_to_the_limit_on_size(box):
    code = """open("f", "w").write("x" * 2000); resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
signal.signal(signal.SIGXFSZ, lambda *_: print("signal"))
for size in (3000, 1500, 1600, 10, 1000): show(lambda: os.truncate("f", size))"""
    assert box.python_alike(TRY + code).split() == "signal EFBIG ok signal EFBIG ok ok".split()


def test_a_connection_waits_until_there_is_room_for_it(box):
    code = """server = socket.create_server(("127.0.0.1", 0)); client = socket.create_connection(server.getsockname())
client.send(b"kept"); spare = os.dup(0); resource.setrlimit(resource.RLIMIT_NOFILE, (spare + 1, 99))
show(server.accept); os.close(spare); print(server.accept()[0].recv(9))"""
    assert box.python_alike(TRY + code) == "EMFILE\nb'kept'\n"


def test_a_container_that_hides_other_processes_memory_is_no_obstacle(user_box):
    calls = ["process_vm_readv", "process_vm_writev", "pidfd_getfd", "ptrace"]
    container = [containers.wrapper(user_box, map(containers.refusing, calls))]
    code = """os.mkdir("d"); open("d/f", "w"); show(lambda: os.mkdir("x" * 5000)); print(os.listdir("d"))
server = socket.create_server(("127.0.0.1", 0)); client = socket.create_connection(server.getsockname())
print(server.accept()[1] == client.getsockname())"""
    assert user_box.python_alike(TRY + code, wrapper=container) == "ENAMETOOLONG\n['f']\nTrue\n"
    user_box.call([*container, *user_box.argv(f"touch {user_box.out}/x")])
    assert not (user_box.out / "x").exists()


def test_other_ids_are_forbidden_as_they_are_outside(user_box):
    code = """open("f", "w"); show(lambda: os.chown("f", 1, -1)); show(lambda: os.setuid(1))
show(lambda: os.setregid(-1, 1)); show(lambda: os.setresuid(-1, os.getuid(), -1)); show(lambda: os.tcsetpgrp(99, 0))"""
    assert user_box.python(TRY + code).split() == "EPERM EPERM EPERM ok EBADF".split()
    assert "another user" in user_box.run("chown 1 f").stderr
    assert user_box.run("chown 1 f 2> /dev/null; true").stderr == ""
