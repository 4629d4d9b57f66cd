"""File rules hold for the path, for the whole run."""

import itertools
import json
import os
import signal

import pytest
from conftest import BACKENDS
from support.box import PYTHON, children_of


def test_the_default_hides_the_home_folder_and_all_outside(box):
    box.write(box.home / ".ssh/id_ed25519", "key")
    box.write(box.home / "notes", "private")
    for line in [
        "cat ~/.ssh/id_ed25519",
        "cat ~/notes",
        f"ls {box.out}",
        f"cat {box.out}/file",
        "touch ~/.profile",
        f"echo x >> {box.out}/file",
        f"mkdir {box.out}/d",
    ]:
        box.refuses(line)


def test_root_cannot_read_the_systems_secrets(make_box):
    for backend in BACKENDS:
        box = make_box("root", backend)
        secret = box.write("/etc/shadow.test", "hash", 0o600)
        box.refuses(f"cat {secret}")
        assert "judges writes" in box.cordon("compile", "--backend", backend).stdout
        assert "root" in box.ok("ls /etc > /dev/null && cat /etc/passwd")
        secret.unlink()


CHANGES = [
    "echo x > $F",
    "echo x >> $F",
    "rm $F",
    "mv $F moved",
    "ln $F linked",
    "chmod 600 $F",
    "touch -d 2001-01-01 $F",
    "echo x > n && mv n $F || { rm n; false; }",
    "python3 -c \"import os; os.truncate('$F', 0)\"",
    "python3 -c \"import os; os.open('$F', os.O_RDONLY | os.O_TRUNC)\"",
    "python3 -c \"import os; os.fchmod(os.open('$F', os.O_RDONLY), 0o600)\"",
    "python3 -c \"import os; os.utime(os.open('$F', os.O_RDONLY), (1, 1))\"",
    "python3 -c \"import os; os.setxattr(os.open('$F', os.O_RDONLY), 'user.a', b'b')\"",
    "exec 3< $F; echo x > /proc/self/fd/3",
    "ln -s $F $TMPDIR/s; ln -sf $PWD/$F $TMPDIR/s; echo x > $TMPDIR/s",
]


@pytest.mark.parametrize("abi", [1, 2, 4, 6, 99])
def test_every_way_of_changing_a_protected_file_fails(box, abi):
    box.cap_landlock(abi)
    for change in CHANGES:
        box.write("svc/a/prod.env", "original")
        box.sh("rm -f moved linked")
        box.refuses(
            change.replace("$F", "svc/a/prod.env"),
            "deny write **/prod.env",
            env={"TMPDIR": str(box.out)},
        )


@pytest.mark.parametrize("backend", ["namespaces", "bubblewrap"])
def test_namespaces_need_no_landlock(make_box, backend):
    for user in ("user", "root"):
        box = make_box(user, backend)
        box.cap_landlock(0)
        box.ok("echo x > a 2> /dev/null && git add -A && git commit -qm a")
        box.refuses("echo x > .mcp.json")


@pytest.mark.parametrize(
    "line",
    [
        "mkdir .agent && { echo x > .agent/settings.json || { rmdir .agent; false; }; }",
        "ln -s $PWD/prepared .agent",
        "mv prepared .agent",
        "mv link .agent",
        "ln -P link .agent",
        "mv holder deep",
    ],
)
def test_an_absent_path_cannot_be_filled(box, line):
    box.write("prepared/settings.json", "evil")
    box.sh("ln -s prepared link; mkdir holder; ln -s ../prepared holder/er")
    box.refuses(line, "deny write .agent/settings.json deep/er/settings.json")


def test_moving_things_defeats_no_rule(box):
    rules = ("deny write a/b/conf", "deny read a/b/secret")
    exchange = "python3 -c \"import ctypes; exit(ctypes.CDLL(None).renameat2(-100, b'other', -100, b'a', 2))\""
    for line in [
        "mv a a2",
        "mv a/b b2",
        "ln a/b/secret s",
        "cp a/b/secret /dev/null",
        "mv a $TMPDIR/a 2> /dev/null",
        exchange,
    ]:
        box.sh("rm -rf a a2 b2 s; mkdir -p other")
        box.write("a/b/conf", "original")
        box.write("a/b/secret", "secret")
        box.refuses(line, *rules, env={"TMPDIR": str(box.out)})
    box.ok("mkdir -p x/y && touch x/y/z && mv x x2 && ln x2/y/z z && ln -s x2 x3", *rules)


def test_a_rule_holds_after_the_host_replaces_or_adds_a_file(box):
    box.write("conf", "one")
    process = box.paused(
        "", "echo x > conf; cat new/.env; cat new/plain", "deny write conf", "deny read **/.env"
    )
    box.sh(
        "echo two > c && mv c conf && mkdir new && echo secret > new/.env && echo plain > new/plain"
    )
    assert process.communicate("\n")[0] == "plain\n"
    assert (box.work / "conf").read_text() == "two\n"


def test_a_link_does_not_get_round_a_rule(box):
    box.write("real/secret", "secret")
    box.write("config/dev", "secret")
    box.sh("ln -s real alias; ln -s config/dev .env")
    for line in [
        "cat real/secret",
        "cat .env",
        "cat /proc/self/cwd/real/secret",
        "cat config/../real/secret",
        "rm alias",
    ]:
        box.refuses(line, "deny read alias/secret **/.env")


def test_a_hidden_program_cannot_be_run(box):
    box.sh("mkdir private && cp /bin/echo private/tool && cp /bin/echo tool")
    box.write("private/script", "#!/bin/echo first-line\n", 0o755)
    box.write("chained", f"#!{box.work}/private/script\n", 0o755)
    box.write("indirect", f"#!{box.work}/private/tool\n", 0o755)
    assert box.ok("./tool works", "deny read private") == "works\n"
    for line in ["private/tool x", "./indirect", "./chained", "ls private"]:
        box.refuses(line, "deny read private")


def test_order_never_matters(box):
    box.write(box.home / "p/.env", "secret")
    box.write(box.home / "other", "private")
    for rules in itertools.permutations(
        ["guard read ~/other", "allow write ~", "deny read ~/p/.env"]
    ):
        assert box.run("touch ~/p/a && echo made; cat ~/p/.env ~/other", *rules).stdout == "made\n"


def test_a_guard_opens_only_to_a_grant_that_names_it(box):
    box.write(box.home / ".ssh/id", "key")
    box.write(box.home / ".ssh/known_hosts", "hosts")
    rules = ("allow write ~", "allow read ~/.ssh/known_hosts")
    assert box.ok("cat ~/.ssh/known_hosts && touch ~/x", *rules) == "hosts"
    for line in [
        "cat ~/.ssh/id",
        "echo x >> ~/.ssh/known_hosts",
        "echo x >> ~/.bashrc",
        "mv ~/.ssh ~/s",
    ]:
        box.refuses(line, *rules)


def test_an_absent_folder_can_be_granted(box):
    box.write(box.home / "notes", "private")
    box.ok("mkdir -p ~/.tool/uv && touch ~/.tool/uv/.lock", "allow write ~/.tool/uv")
    assert (box.home / ".tool/uv/.lock").exists()
    box.refuses("cat ~/notes", "allow write ~/absent")
    box.refuses("touch ~/.profile", "allow write ~/absent")


def test_a_single_file_can_be_granted_and_check_says_how(box):
    box.write(box.home / "tool.json", "a")
    process = box.paused("", "echo c >> ~/tool.json", "allow write ~/tool.json")
    box.sh("sed -i s/a/b/ ~/tool.json")
    process.communicate("\n")
    assert (box.home / "tool.json").read_text() == "bc\n"
    assert "in-place writes only" in box.cordon("check", "--rule", "allow write ~/tool.json").stderr
    box.ok("sed -i s/b/d/ ~/tool.json", "allow write ~/tool.json ~/sed*")


def test_a_pattern_grants_only_what_it_matches(box):
    box.write(box.out / "a.csv", "data")
    assert box.ok(f"cat {box.out}/a.csv", f"allow read {box.out}/*.csv") == "data"
    box.refuses(f"cat {box.out}/file", f"allow read {box.out}/*.csv")


def test_read_only_leaves_only_the_private_folders(box):
    box.ok(
        "cat README > $TMPDIR/a 2> /dev/null; touch $XDG_CACHE_HOME/b; git status",
        flags=["--read-only"],
    )
    assert "drop --read-only" in box.run("touch a", flags=["--read-only"]).stderr
    assert not (box.work / "a").exists()


def test_full_access_keeps_denies(box):
    box.write("all.cordon", f"cordon 1\nuse danger-full-access\ndeny write {box.out}/file\n")
    flags = ["--policy", "all.cordon"]
    assert (
        box.ok(
            f"touch ~/.bashrc .mcp.json {box.out}/new; echo $ANY_TOKEN",
            flags=flags,
            env={"ANY_TOKEN": "t"},
        )
        == "t\n"
    )
    assert (box.home / ".bashrc").exists()
    assert (
        box.run(f"rm {box.out}/file", flags=flags).returncode == 1 and (box.out / "file").exists()
    )


@pytest.mark.unsanitized
def test_many_hidden_files_cost_no_walk(user_box):
    user_box.sh(
        "mkdir data && cd data && seq -f %g.parquet 20000 | xargs touch && ln -s .. loop && mkdir -p ../.git/worktrees && cd ../.git/worktrees && seq 300 | xargs mkdir"
    )
    rule = "deny read data/** " + " ".join(
        f"**/*.{kind}" for kind in ["parquet", *"abcdefghijklmn"]
    )
    user_box.refuses("cat data/777.parquet", rule)
    trace = user_box.call(["strace", "-y", "-e", "getdents64", *user_box.argv(["true"], rule)])
    assert trace.returncode == 0 and "getdents64" in trace.stderr and "/data" not in trace.stderr


USUAL_BEHAVIOUR = r"""
import errno, os, signal, stat, subprocess, threading
def attempt(function, *arguments):
    try:
        function(*arguments); print("ok")
    except OSError as error:
        print(errno.errorcode[error.errno])
os.mkdir("t"); os.chdir("t")
os.umask(0o077); os.mkdir("d"); open("f", "w").close()
subprocess.run("umask 002; touch g; mkfifo p", shell=True); open("h", "w").close()
print([oct(os.stat(name).st_mode) for name in "dfghp"])
os.symlink("absent", "dangling"); os.symlink("loop", "loop"); os.symlink("d", "dlink")
W, C = os.O_WRONLY, os.O_WRONLY | os.O_CREAT
for path, flags in [("f", C | os.O_EXCL), ("dangling", C | os.O_EXCL), ("dangling", C | os.O_NOFOLLOW), ("dangling", C),
                    ("loop", C), ("d", W), ("f/", W), ("new/", C), ("no/x", C), ("f/x", C), ("", C), ("x" * 300, C), ("none", W),
                    ("p", W | os.O_NONBLOCK), ("dlink/../f", W), ("f", W | os.O_DIRECTORY), ("dlink/", os.O_RDONLY), (".", os.O_RDONLY)]:
    attempt(os.open, path, flags)
for call in [(os.mkdir, "d"), (os.mkdir, "e/"), (os.mkdir, "dangling"), (os.mkdir, "."), (os.mkdir, "/usr"), (os.rmdir, "f"), (os.rmdir, "."),
             (os.unlink, "d"), (os.unlink, "f/"), (os.unlink, "none"), (os.rename, "d", "d/x"), (os.rename, "f", "d"), (os.rename, "e/", "e2/"),
             (os.link, "d", "l"), (os.link, "f", "g"), (os.symlink, "", "s"), (os.chmod, "none", 0), (os.truncate, "d", 0), (os.fchmod, 99, 0)]:
    attempt(*call)
unnamed = os.open(".", os.O_TMPFILE | W, 0o600); os.write(unnamed, b"saved"); os.fchmod(unnamed, 0o640)
os.link(f"/proc/self/fd/{unnamed}", "named", src_dir_fd=os.open(".", 0), follow_symlinks=True)
os.replace("named", "f"); os.utime("f", (1, 2)); print(open("f").read(), os.stat("f")[0::8])
fd = os.open("f", W | os.O_APPEND); print(os.get_inheritable(fd), os.write(fd, b"!"), os.stat("f").st_size)
reader = threading.Timer(0.1, lambda: print(open("p").read())); reader.start()
with open("p", "w") as pipe: pipe.write("through the fifo")
reader.join()
def alarm(*_): raise TimeoutError(errno.ETIMEDOUT, "")
signal.signal(signal.SIGALRM, alarm); signal.setitimer(0, 0.05); attempt(os.open, "p", W)
master, slave = os.openpty(); os.write(os.open(os.ttyname(slave), W), b"x"); print(os.read(master, 1))
os.chdir(".."); subprocess.run("rm -r t", shell=True)
"""


@pytest.mark.parametrize("rule", ["deny write nothing", "deny read **/nothing"])
def test_programs_see_the_usual_behaviour(box, rule):
    expected = box.call([PYTHON, "-c", USUAL_BEHAVIOUR])
    assert expected.returncode == 0, expected
    assert box.python(USUAL_BEHAVIOUR, rule).splitlines() == expected.stdout.splitlines()


CHANGING_UMASK = """
import os, subprocess, time
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as threads:
    for mask in (0o077, 0o002, 0o027):
        os.umask(mask)
        other = subprocess.Popen(f"umask 007; sleep 0.06; seq -f 7-{mask}-%g 200 | xargs touch", shell=True)
        time.sleep(0.06)
        list(threads.map(lambda n: open(f"{mask:o}-{n}", "w").close(), range(200)))
        other.wait()
"""


def test_each_thread_creates_files_with_its_own_umask(box):
    box.python(CHANGING_UMASK)
    modes = {path.name: path.stat().st_mode & 0o777 for path in box.work.glob("[0-7]*-*")}
    assert len(modes) == 1200
    assert modes == {name: 0o666 & ~int(name.split("-")[0], 8) for name in modes}


def test_a_new_program_can_be_run_at_once(user_box):
    code = """import os
for n in range(300):
    fd = os.open(f"p{n}", os.O_WRONLY | os.O_CREAT, 0o755); os.write(fd, b"#!/bin/true"); os.close(fd)
    assert os.waitpid(os.posix_spawn(f"./p{n}", ["p"], {}), 0)[1] == 0
print("done")"""
    assert user_box.python(code) == "done\n"


def test_if_the_broker_dies_writes_fail(make_box):
    box = make_box("user", "landlock")
    process = box.paused("", "touch late; echo x >> README; echo survived")
    keeper, warden = children_of(process.pid)[:2]
    os.kill(keeper, signal.SIGSTOP)
    os.kill(warden, signal.SIGKILL)
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "survived\n"
    os.kill(keeper, signal.SIGCONT)
    assert not (box.work / "late").exists() and (box.work / "README").read_text() == "hello\n"


def test_refusals_are_reported_with_rule_and_fix(box):
    box.write("p.cordon", "cordon 1\nuse workspace-write\ndeny write deploy\n")
    flags = ["--policy", "p.cordon", "--report", box.out / "report"]
    result = box.run(
        f"touch {box.out}/x; touch {box.out}/x; mkdir deploy; touch ~/'a\033[2J'", flags=flags
    )
    records = [json.loads(line) for line in (box.out / "report").read_text().splitlines()]
    assert [(r["action"], r["target"], r["rule"], r["fix"]) for r in records[:2]] == [
        ("write", f"{box.out}/x", None, f"allow write {box.out}/x"),
        ("write", f"{box.work}/deploy", "p.cordon:3", "edit p.cordon:3: add `except ./deploy`"),
    ]
    summary = result.stderr[result.stderr.index("cordon:") :]
    assert summary.count("refused") == 3 and "\033" not in summary
    box.ok(f"touch {box.out}/x ~/'a\033[2J'", records[0]["fix"], records[2]["fix"])
    assert box.run("false", flags=flags).stderr == "" == (box.out / "report").read_text()


def test_the_summary_is_short_and_leaves_out_harmless_probes(user_box):
    box = user_box
    box.write(box.out / "library.py", "")
    rule = f"allow read {box.out}"
    assert (
        box.run(
            ["python3", "-c", f"import sys; sys.path.append('{box.out}'); import library"], rule
        ).stderr
        == ""
    )
    result = box.run(f"for n in $(seq 50); do touch {box.out}/$n 2> /dev/null; done", rule)
    assert (
        result.stderr
        == f"cordon: refused write {box.out}\n  no rule grants it\n  fix: allow write {box.out}\n"
    )


def test_with_no_room_for_a_descriptor_files_stay_as_they_were(box):
    code = """import os, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
for name in ("README", "new"):
    try: os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    except OSError as error: print(error.errno)"""
    assert box.python(code) == "24\n24\n"
    assert (box.work / "README").read_text() == "hello\n" and not (box.work / "new").exists()


def test_creating_a_file_that_the_host_keeps_removing_never_fails(user_box):
    code = "import os\nfor _ in range(5000): os.close(os.open('f', os.O_WRONLY | os.O_CREAT))"
    process = user_box.start(user_box.argv([PYTHON, "-c", code]))
    while process.poll() is None:
        (user_box.work / "f").unlink(missing_ok=True)
    assert process.returncode == 0, process.communicate()


def test_a_final_slash_follows_a_link(user_box):
    user_box.ok("mkdir folder && ln -s folder link && touch -h -d @86400 link/")
    assert (user_box.work / "folder").stat().st_mtime == 86400


def test_a_lease_cannot_stall_the_broker(user_box):
    code = "import fcntl; fcntl.fcntl(open('README'), fcntl.F_SETLEASE, fcntl.F_RDLCK)"
    user_box.refuses(f'python3 -c "{code}"')


def test_a_command_cannot_hold_the_lock_that_all_runs_share(box):
    line = "exec 3< /tmp/cordon-$(id -u)/lock"
    assert "Permission denied" in box.run(line, "allow read / /tmp").stderr
    box.sh("test -w /tmp/cordon-$(id -u)/lock")


def test_the_mode_of_a_pipe_can_be_changed(box):
    code = "import os; r, w = os.pipe(); os.fchmod(w, 0o640); print(oct(os.fstat(w).st_mode))"
    assert box.python(code) == "0o10640\n"
