"""Commands with the same `--session` share one live sandbox."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import peers
from support.box import PYTHON, children_of, processes_with, wait_until

QUIET = "> /dev/null 2>&1 &"


def listed(box):
    sessions = box.json("session", "list")["sessions"]
    return [entry for entry in sessions if entry["workspace"] == str(box.work)]


def server_of(box):
    (server,) = processes_with(f"{box.program}\0session\0--serve")
    return server


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ")[-1][0] != "Z"
    except OSError:
        return False


def start_sleeper(box, *rules, **options):
    """Returns its id on the host."""
    before = set(processes_with("sleep\0" + "7717"))
    box.ok(f"sleep 7717 {QUIET} echo $! > $TMPDIR/pid", *rules, **options)
    wait_until(lambda: set(processes_with("sleep\0" + "7717")) - before)
    return (set(processes_with("sleep\0" + "7717")) - before).pop()


def see_and_kill(box, name, port):
    pid = box.ok(f"lsof -t -i :{port} -s TCP:LISTEN").split()[0]
    assert name in box.ok(f"ps -o args= -p {pid}")
    box.ok(f"kill {pid}; while kill -0 {pid} 2> /dev/null; do sleep .02; done")
    assert box.run(f"nc -z localhost {port}").returncode == 1


def test_what_one_command_starts_is_there_for_the_next(box):
    box.flags = ["--session", "s"]
    box.ok(f"echo kept > $TMPDIR/note; python3 -m http.server 8125 {QUIET}")
    box.ok("until nc -z localhost 8125; do sleep .02; done")
    line = "cat $TMPDIR/note; curl -s localhost:8125/README"
    assert box.ok(line) == "kept\nhello\n"
    assert [p["command"] for p in listed(box)[0]["processes"]] == ["python3 -m http.server 8125"]
    box.flags = ["--session", "other"]
    assert box.run(line).stdout == ""
    box.flags = ["--session", "s"]
    see_and_kill(box, "http.server", 8125)


def test_postgres(session):
    if session.backend == "landlock":
        pytest.skip("PostgreSQL needs System V memory, which landlock closes")
    programs = session.sh("ls -d /usr/lib/postgresql/*/bin | tail -n 1").strip()
    session.ok(f"{programs}/initdb -N -A trust -U tester data")
    session.write("data/postgresql.auto.conf", "fsync = off\n")
    start = f'{programs}/pg_ctl -D data -l log -o "-p 5434 -k $TMPDIR" start'
    session.ok(start)
    for host in ("localhost", "$TMPDIR"):
        assert session.ok(f"psql -h {host} -p 5434 postgres -Atc 'select 6 * 7'") == "42\n"
    session.ok(f"{programs}/pg_ctl -D data stop")
    session.ok(start)
    see_and_kill(session, "postgres", 5434)


def test_redis(session):
    session.ok("redis-server --port 6390 --daemonize yes --unixsocket $TMPDIR/redis --save ''")
    session.ok("until redis-cli -p 6390 set answer 42; do sleep .02; done")
    assert session.ok("redis-cli -s $TMPDIR/redis get answer") == "42\n"
    see_and_kill(session, "redis-server", 6390)


def test_tmux(session):
    session.ok("tmux -S $TMPDIR/tmux new -d sh")
    session.ok("tmux -S $TMPDIR/tmux send-keys 'echo typed$((1+1))' Enter")
    wait_until(lambda: "typed2" in session.ok("tmux -S $TMPDIR/tmux capture-pane -p"))
    pid = session.ok("tmux -S $TMPDIR/tmux display -p '#{pid}'").strip()
    assert "tmux" in session.ok(f"ps -o args= -p {pid} && kill {pid}")
    wait_until(lambda: not listed(session)[0]["processes"])


def test_vite_sees_an_edit(session):
    tools = f"allow read {peers.TOOLS.parent}"
    session.write("main.js", "console.log('first')")
    session.ok(f"{peers.TOOLS}/.bin/vite --port 5180 > log 2>&1 &", tools)
    fetch = "curl -s localhost:5180/main.js"
    wait_until(lambda: "first" in session.run(fetch, tools).stdout, 30)
    session.ok("sleep 0.3; sed -i s/first/second/ main.js", tools)
    wait_until(lambda: "second" in session.ok(fetch, tools))
    session.sh("sleep 0.3")  # Vite's watcher drops a change that comes just after another.
    session.write("main.js", "console.log('from the host')")
    wait_until(lambda: "from the host" in session.ok(fetch, tools))
    session.flags += ["--rule", tools]
    see_and_kill(session, "vite", 5180)


def test_each_command_has_its_own_state(session):
    start_sleeper(session)
    session.write("sub/here", "")
    line = "ls; umask; ulimit -n; nice; echo $TERM; grep -E 'SigIgn|SigBlk' /proc/self/status; cat; ls /proc/self/fd"
    before = "cd sub; umask 027; ulimit -Sn 99; trap '' USR1; TERM=own exec nice -n 3 \"$@\""
    printed = [
        session.call(["sh", "-c", before, "-", *argv], input="typed\n").stdout
        for argv in (["sh", "-c", line], session.argv(line))
    ]
    assert printed[0] == printed[1] and "0027\n99\n3\nown\n" in printed[1]
    assert session.run("exit 42").returncode == 42
    assert session.run("kill -USR2 $$").returncode == -signal.SIGUSR2
    assert session.run(["missing"]).returncode == 127
    session.call(
        ["sh", "-c", f'"$@" > {session.out}/log', "-", *session.argv("echo a > /dev/stdout")]
    )
    assert (session.out / "log").read_text() == "a\n"


def test_each_command_has_its_own_refusals(session, serve):
    server = serve()
    first = session.paused("touch ~/first", "true")
    for _ in range(2):
        line = f"touch ~/second; nc no.test {server.port}; git config core.pager evil"
        said = session.run(line, flags=["--report", session.out / "report"]).stderr
        assert "write ~/second" in said and "connect no.test" in said and "first" not in said
        lines = (session.out / "report").read_text().splitlines()
        assert {json.loads(line)["action"] for line in lines} >= {"write", "connect", "git-config"}
    said = first.communicate("\n")[1]
    assert "write ~/first" in said and "second" not in said


def test_signals_reach_only_their_own_command(session):
    sleeper = start_sleeper(session)
    process = session.paused("trap 'exit 7' TERM", "true")
    process.terminate()
    assert process.wait(5) == 7
    process = session.paused("sleep 7718 &", "true")
    process.kill()
    wait_until(lambda: not processes_with("sleep\0" + "7718"))
    assert is_alive(sleeper)


def test_a_time_limit_holds_for_what_is_left_running(session):
    assert session.run("sleep 99", "limit time 300ms").returncode == 124
    sleeper = start_sleeper(session, "limit time 500ms")
    wait_until(lambda: not is_alive(sleeper))


def test_a_command_gains_nothing_from_an_earlier_rule(session, serve):
    server = serve()
    plain_sleeper = start_sleeper(session)
    for rule, line in {
        f"allow write {session.out}": f"touch {session.out}/made",
        f"allow read {session.out}": f"cat {session.out}/file",
        f"allow connect ok.test:{server.port}": f"nc ok.test {server.port} < /dev/null",
    }.items():
        session.ok(f"{line} && tmux -S $TMPDIR/tmux new -d sh", rule)
        session.sh(f"rm -f {session.out}/made")
        result = session.run(f"tmux -S $TMPDIR/tmux run '{line}'")
        assert result.returncode == 1 and "no server running" in result.stderr, result
        assert "cordon: ended " in result.stderr and "tmux" in result.stderr
        session.refuses(line)
        session.sh(f"rm -f {session.out}/made")
    assert is_alive(plain_sleeper)


def test_a_wider_command_can_use_what_runs_already(session):
    wider = f"allow write {session.out}"
    session.ok(
        "redis-server --port 6391 --daemonize yes --unixsocket $TMPDIR/r --pidfile $TMPDIR/pid --save ''"
    )
    session.ok("until redis-cli -p 6391 set answer 42; do sleep .02; done")
    line = f"redis-cli -p 6391 get answer; redis-cli -s $TMPDIR/r get answer; touch {session.out}/x"
    assert session.ok(line, wider) == "42\n42\n"
    assert "redis-server" in session.ok(
        "ps -o args= -p $(cat $TMPDIR/pid) && kill $(cat $TMPDIR/pid)", wider
    )
    wait_until(lambda: not listed(session)[0]["processes"])


def test_what_runs_already_cannot_use_a_wider_command(session):
    spy = "until [ -s pid ]; do sleep .02; done; p=$(cat pid); kill $p; cat /proc/$p/environ /proc/$p/root$0/file; touch tried"
    session.ok(f"sh -c '{spy}' {session.out} > seen 2> /dev/null &")
    line = "echo $$ > pid; until [ -e tried ]; do sleep .02; done; cat /proc/$$/root$0/file"
    assert session.ok(["sh", "-c", line, session.out], f"allow read {session.out}") == "outside\n"
    assert (session.work / "seen").read_text() == ""


def test_a_narrowed_policy_holds_for_the_next_command(session):
    sleeper = start_sleeper(session)
    running = session.paused("true", "touch README")
    session.write("policy.cordon", "cordon 1\nuse workspace-write\ndeny write README\n")
    result = session.refuses("echo more >> README")
    assert "sleep 7717" in result.stderr and "`write ./README`" in result.stderr
    assert not is_alive(sleeper)
    assert "the command was ended: a later command" in running.communicate()[1]
    assert running.returncode == 137
    session.write("policy.cordon", "cordon 1\nuse workspace-write\nallow write ~\n")
    assert "more than you have trusted" in session.does_not_start()


def test_ordinary_work_ends_nothing(session):
    session.sh("rm -rf .git")
    session.flags += ["--workspace", session.work]
    sleeper = start_sleeper(session)
    session.sh("git init -q && git add -A && git commit -qm first")
    for line in ["mkdir -p a/b tools", "git init -q a/inner", "git config user.name Other"]:
        assert "ended" not in session.run(line).stderr
        assert session.run("true", cwd=session.work / "a/b").stderr == ""
    session.sh("git config core.hooksPath tools/hooks; git worktree add -q a/tree")
    session.refuses("mkdir -p tools/hooks && touch tools/hooks/pre-commit")
    session.sh(
        "git config --global user.name Changed; mkdir -p ~/.local/bin; echo new > ~/.local/bin/tool"
    )
    assert session.ok("git config --global user.name; cat ~/.local/bin/tool") == "Changed\nnew\n"
    assert is_alive(sleeper)


@pytest.mark.parametrize("flags", [[], ["--session", "s"]], ids=["alone", "session"])
def test_an_allowed_host_reaches_a_running_command(user_box, serve, flags):
    server = serve()
    line = f"nc ok.test {server.port} < /dev/null"
    after = f"{line}; echo again; read _; {line}; nc no.test {server.port}"
    user_box.flags = flags
    process = user_box.paused(line, after)
    user_box.write(
        "policy.cordon", f"cordon 1\nuse workspace-write\nallow connect *:{server.port}\n"
    )
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "again\n" and server.connections == 0
    user_box.sh(f"rm policy.cordon; cordon allow connect ok.test:{server.port}")
    assert process.communicate("\n")[0] == "hello\n" and server.connections == 1


def test_a_secret_works_for_what_is_left_running(session, recorder, certificates):
    token = "dummy-token-0123456789abcdefghij"
    session.env.update(API_TOKEN=token, SSL_CERT_FILE=str(certificates / "ca.pem"))
    rules = ("secret API_TOKEN for api.test", "allow connect api.test:*")
    call = f'curl -sf -H "Authorization: Bearer $API_TOKEN" https://api.test:{recorder.port}/'
    session.ok(f"(until [ -e go ]; do sleep .02; done; {call}; touch done) {QUIET}", *rules)
    assert token not in session.ok(f"{call}; env; touch go", *rules)
    wait_until((session.work / "done").exists)
    assert [request[2] for request in recorder.requests] == [f"Bearer {token}"] * 2


def test_a_published_port_outlasts_its_command(session):
    session.ok(f"python3 -m http.server 8126 {QUIET}", "allow listen 8126")
    wait_until(lambda: session.call(["curl", "-s", "localhost:8126/README"]).stdout == "hello\n")
    session.ok("true")
    assert session.call(["nc", "-z", "localhost", "8126"]).returncode == 1


def test_a_confined_command_cannot_use_the_control_channel(session):
    sleeper = start_sleeper(session)
    (control,) = Path("/tmp").glob("cordon-*/session-*/control")
    assert control.parent.stat().st_mode & 0o077 == 0
    code = f"""import socket
channel = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); channel.connect("{control}")
try: channel.send(b"\\2"); print(len(channel.recv(99)))
except OSError: print(0)"""
    session.flags = []
    assert session.python(code, f"allow socket {control}") == "0\n"
    assert session.run("cordon session end --all", "use danger-full-access").returncode == 2
    assert is_alive(sleeper)


def test_ending_a_session_leaves_nothing(session):
    sleeper = start_sleeper(session)
    running = session.paused("true", "true")
    everything = [server_of(session), *children_of(server_of(session))]
    assert "sleep 7717" in session.cordon("session", "list").stdout
    assert session.cordon("session", "end", "other").returncode == 1
    assert session.cordon("session", "end", "s").returncode == 0
    assert sleeper in everything and not any(map(is_alive, everything))
    assert "the session was ended" in running.communicate()[1]
    assert not listed(session) and session.run("cat $TMPDIR/pid").returncode == 1


def test_an_idle_session_ends(session):
    session.configure('[session]\nidle = "1s"\n')
    sleeper = start_sleeper(session)
    session.ok("sleep 1.5; kill -0 $(cat $TMPDIR/pid)")
    server = server_of(session)
    wait_until(lambda: not is_alive(sleeper) and not is_alive(server))
    session.ok("cat $TMPDIR/pid")
    session.configure('[session]\nidle = "soon"\n')
    assert "`idle` is not a length of time" in session.does_not_start()


def test_a_session_ends_with_its_agent(plain):
    event = {"session_id": "s", "cwd": str(plain.work), "tool_name": "Bash"}
    event["tool_input"] = {"command": f"sleep 7719 {QUIET}"}
    code = f"""import json, subprocess
answer = subprocess.run("cordon hook claude; true", shell=True, input={json.dumps(event)!r}, text=True, stdout=-1)
subprocess.run(json.loads(answer.stdout)["hookSpecificOutput"]["updatedInput"]["command"], shell=True)
print(flush=True); input()"""
    agent = plain.start([PYTHON, "-c", code])
    agent.stdout.readline()
    wait_until(lambda: processes_with("sleep\0" + "7719"))
    agent.kill()
    wait_until(lambda: not processes_with("sleep\0" + "7719") and not listed(plain))


def test_many_first_commands_share_one_sandbox(session):
    line = f"sleep 7720 {QUIET} echo >> $TMPDIR/count"
    processes = [session.start(session.argv(line)) for _ in range(64)]
    assert {(*process.communicate(), process.returncode) for process in processes} == {("", "", 0)}
    assert session.ok("wc -l < $TMPDIR/count") == "64\n"
    assert len(listed(session)[0]["processes"]) == 64


def test_a_workspace_that_was_made_anew_is_the_one_that_is_used(session):
    start_sleeper(session)
    session.flags += ["--workspace", session.work]
    session.sh("rm -rf work", cwd=session.home)
    assert "is not a folder" in session.run("true", cwd=session.home).stderr
    session.write("README", "anew\n")
    assert session.ok("cat README; touch made") == "anew\n" and (session.work / "made").exists()


@pytest.mark.parametrize("file", ["bin/cordon", "lib/cordon/cordon-warden"])
def test_an_upgrade_starts_the_session_anew(session, file):
    prefix = shutil.copytree(session.prefix, session.root / "prefix", symlinks=True)
    session.program = str(prefix / "bin/cordon")
    sleeper = start_sleeper(session)
    Path(shutil.copy(prefix / file, prefix / "new")).replace(prefix / file)
    result = session.run("cat $TMPDIR/pid")
    assert result.returncode == 0 and "upgraded" in result.stderr and not is_alive(sleeper)
    assert session.run("true").stderr == ""


def test_killing_any_of_its_processes_leaves_nothing(session):
    wider = f"allow write {session.out}"
    for victim in range(99):
        start_sleeper(session)
        running = session.paused("true", "true", wider)
        everything = [server_of(session), *children_of(server_of(session))]
        if victim == len(everything):
            break
        os.kill(everything[victim], signal.SIGKILL)
        running.communicate("\n", 10)
        result = session.run("touch ~/unconfined")
        assert result.returncode in (1, 125) and not (session.home / "unconfined").exists()
        session.ok("true")
        session.sh("cordon session end s")
        wait_until(lambda: not any(map(is_alive, everything)))
    assert victim > 8


def test_a_kill_at_any_stage_of_the_first_command_leaves_nothing(session):
    marker = f"{session.program}\0session"
    for delay in range(0, 40, 2):
        client = session.start(session.argv("sleep 7721"))
        subprocess.run(["sleep", f"{delay / 1000}"])
        for pid in [client.pid] if delay % 4 else processes_with(marker):
            subprocess.run(["kill", "-9", str(pid)], stderr=subprocess.DEVNULL)
        result = session.run("exit 3")
        assert result.returncode == 3, (delay, result.stderr)
        client.kill()
        session.sh("cordon session end s")
    wait_until(lambda: not processes_with("sleep\0" + "7721") and not processes_with(marker))
    wait_until(lambda: not processes_with(f"{session.prefix}/lib/cordon/cordon-warden"))


def test_a_command_cannot_stall_the_session(session):
    session.run("kill -STOP $PPID; exit 3", timeout=10)
    session.ok("true", timeout=10)
    session.run("kill -9 $PPID", timeout=10)
    session.ok("true", timeout=10)


@pytest.mark.unsanitized
def test_ten_thousand_commands_leave_it_flat(plain):
    plain.flags = ["--session", "s"]

    def use_after(count):
        line = f'seq {count} | xargs -P 2 -I % "$@" 2> /dev/null; true'
        plain.call(
            ["sh", "-c", line, "-", *plain.argv("echo % >> count; true > ~/refused%")], timeout=600
        )
        wait_until(lambda: len(children_of(server_of(plain))) <= 4)
        everything = [server_of(plain), *children_of(server_of(plain))]
        statuses = [Path(f"/proc/{pid}/status").read_text() for pid in everything]
        kilobytes = sum(int(status.split("RssAnon:")[1].split()[0]) for status in statuses)
        return kilobytes, sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in everything)

    memory, descriptors = use_after(1000)
    later_memory, later_descriptors = use_after(9000)
    assert len((plain.work / "count").read_text().split()) == 10_000
    assert later_memory < memory + 2000 and later_descriptors < descriptors + 40


def test_a_policy_from_a_pipe_is_read(session):
    line = '"${@:1:2}" --policy <(printf "cordon 1\\nuse read-only\\n") "${@:3}"'
    result = session.call(["bash", "-c", line, "-", *session.argv("cat README; touch new")])
    assert result.stdout == "hello\n" and "refused write ./new" in result.stderr


def test_sandboxes_that_have_emptied_do_not_pile_up(user_box):
    user_box.flags = ["--session", "s"]
    restart = f"kill $(cat $TMPDIR/pid) 2> /dev/null; sleep 77 {QUIET} echo $! > $TMPDIR/pid"
    for turn in range(20):
        user_box.sh(f"git config --global user.name name{turn}")
        assert user_box.ok(f"{restart}; git config user.name") == f"name{turn}\n"
    assert len(listed(user_box)[0]["processes"]) == 1
