"""`cordon run` inside Cordon: the command is bound by both policies."""

import json
import shlex
import signal

import pytest
from support.box import processes_with, wait_until


def inner(line, *rules, flags=""):
    words = "".join(f" --rule {shlex.quote(rule)}" for rule in rules)
    return f"cordon run {flags}{words} -c {shlex.quote(line)}"


@pytest.fixture(params=[[], ["--session", "outer"]], ids=["alone", "session"])
def outer(request, user_box):
    user_box.flags = request.param
    return user_box


def test_it_has_its_streams_variables_and_status(box):
    line = inner(
        "cat; echo $SHOWN$HIDDEN; touch made $TMPDIR/x; git status -s; exit 42", "allow env SHOWN"
    )
    result = box.run(f"echo typed | SHOWN=a HIDDEN=b {line}")
    assert (result.returncode, result.stdout, result.stderr) == (42, "typed\na\n?? made\n", "")


def test_the_inner_policy_narrows(outer):
    outer.write("private/key", "hidden")
    for line, rule in {
        "echo x >> README": "deny write README",
        "cat private/key": "deny read private",
    }.items():
        result = outer.run(inner(line, rule))
        assert "cordon: refused" in result.stderr and "--rule" in result.stderr
        assert result.stdout == "" and (outer.work / "README").read_text() == "hello\n"
        outer.ok(f"{line}; git checkout -q README")
    line = inner("touch made", flags="--report report") + "; cat report"
    outer.write("policy.cordon", "cordon 1\nuse workspace-write\n")
    outer.write("sub/policy.cordon", "cordon 1\nuse read-only\n")
    assert json.loads(outer.ok(f"cd sub; {line}"))["action"] == "write"


def test_the_inner_policy_cannot_widen(outer, serve):
    server = serve()
    outer.write(outer.home / ".ssh/id", "key")
    wide = ("allow read ~", f"allow connect *:{server.port}")
    for line, rule in {
        f"touch {outer.out}/made": f"allow write {outer.out}",
        f"cat {outer.out}/file": "use danger-full-access",
        "cat ~/.ssh/id": "allow read ~/.ssh/id",
        "touch .git/hooks/pre-commit": "allow write .git/hooks",
        f"nc intranet.ok.test {server.port}": f"allow connect intranet.ok.test:{server.port}",
    }.items():
        result = outer.run(inner(line, rule), *wide)
        # On a busy machine a refusal comes late, and nc takes it for a close.
        assert result.returncode == 1 or "refused connect" in result.stderr, result
        assert result.stdout == "", result
        assert (
            not (outer.out / "made").exists()
            and not (outer.work / ".git/hooks/pre-commit").exists()
        )
        assert server.connections == 0
        outer.sh(f"{line} < /dev/null; rm -f {outer.out}/made .git/hooks/pre-commit")
    assert "cannot ask for a bypass" in outer.run(inner("true", flags="--bypass")).stderr


def test_a_host_needs_both_policies(outer, serve):
    server = serve()
    line, rule = f"nc ok.test {server.port} < /dev/null", f"allow connect ok.test:{server.port}"
    assert outer.run(inner(line), rule).returncode == 1
    assert outer.run(inner(line, rule)).returncode == 1 and server.connections == 0
    assert outer.ok(inner(line, rule), rule) == "hello\n"
    assert outer.ok(inner(inner(line, rule), rule), rule) == "hello\n"
    assert outer.run(inner(inner(line, rule)), rule).returncode == 1 and server.connections == 2


def test_a_secret_needs_both_policies(outer, recorder, certificates):
    token = "dummy-token-0123456789abcdefghij"
    outer.env.update(API_TOKEN=token, SSL_CERT_FILE=str(certificates / "ca.pem"))
    hosts, secret = "allow connect api.test:*", "secret API_TOKEN for api.test"
    call = f'env; curl -sf -H "Authorization: Bearer $API_TOKEN" https://api.test:{recorder.port}/'
    assert token not in outer.ok(inner(call, hosts, secret), hosts, secret)
    assert [request[2] for request in recorder.requests] == [f"Bearer {token}"]
    assert "API_TOKEN" not in outer.ok(inner("env", hosts), hosts, secret)
    stolen = inner("true", f'secret OTHER for api.test from command "touch {outer.out}/ran"')
    assert "outside has no secret `OTHER`" in outer.run(stolen, hosts, secret).stderr
    assert not (outer.out / "ran").exists()


def test_nothing_outlives_its_run_or_the_one_outside(user_box):
    left = "sleep 7730 > /dev/null 2>&1 &"
    process = user_box.paused(inner(left), "true")
    wait_until(lambda: not processes_with("sleep\0" + "7730"))
    keep = inner(f"{left} echo $! > $TMPDIR/pid", flags="--session s")
    process = user_box.paused(
        keep + "; " + inner("kill -0 $(cat $TMPDIR/pid)", flags="--session s") + " || exit", "true"
    )
    assert processes_with("sleep\0" + "7730")
    process.communicate("\n")
    assert not processes_with("sleep\0" + "7730")


def test_a_hook_inside_wraps_a_command(user_box):
    event = {
        "session_id": "s",
        "cwd": str(user_box.work),
        "tool_name": "Bash",
        "tool_input": {"command": "touch made ~/not"},
    }
    pick = (
        'import json; print(json.loads(input())["hookSpecificOutput"]["updatedInput"]["command"])'
    )
    line = f"""sh -c "$(cordon hook claude | python3 -c '{pick}')" """
    result = user_box.run(line, input=json.dumps(event))
    assert "refused write ~/not" in result.stderr and (user_box.work / "made").exists()


def test_what_cannot_be_shared_is_named(user_box):
    assert (
        "exists only in the sandbox outside"
        in user_box.run(f"cd $TMPDIR; {inner('true', flags='--workspace .')}").stderr
    )
    limited = user_box.run(
        inner("touch ran"), "limit processes 500", f"tolerate partial on {user_box.backend}"
    )
    assert "cannot be shared" in limited.stderr and not (user_box.work / "ran").exists()


def test_random_messages_harm_nothing(user_box):
    code = """import array, os, random, socket, struct
random.seed(1)
def text(value): return struct.pack("Q", len(value)) + value
for _ in range(300):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, 0xC04D) as outer:
        outer.send(b"\\3" + struct.pack("Q", 3) + text(b"") + text(b"/"))
        assert outer.recv(999)[0] == 7
        request = os.memfd_create("request")
        os.write(request, bytes(random.choice([0] * 9 + [1, 255]) for _ in range(random.randrange(400))))
        message = b"\\0\\1" + bytes(random.choice([0] * 30 + [1, 255]) for _ in range(random.randrange(500)))
        outer.sendmsg([message], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [request]))])
        while outer.recv(999): pass
        os.close(request)"""
    assert user_box.ok(f"python3 -c {shlex.quote(code)} && {inner('echo served')}") == "served\n"


def test_an_inner_sandbox_ends_before_a_narrower_command_starts(user_box):
    box = user_box
    box.flags = ["--session", "outer"]
    sleeper = inner("sleep 7723 > /dev/null 2>&1 &", flags="--session inner")
    client = box.start(box.argv(f"{sleeper}; touch ready; sleep 60"))
    try:
        wait_until((box.work / "ready").exists)
        wait_until(lambda: processes_with("sleep\0" + "7723"))
        client.send_signal(signal.SIGSTOP)
        box.ok("true", "deny write notes")
        assert not processes_with("sleep\0" + "7723")
    finally:
        client.kill()
        client.wait()
