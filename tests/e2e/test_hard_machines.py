"""Machines that lack something: Cordon works anyway, or `status` and `run` say why not."""

import json

import pytest
from support import containers
from support.box import PYTHON


def causes(box, wrapper):
    """What `status` and then `run` say is wrong. The command must not start."""
    status = json.loads(box.call([*wrapper, box.program, "status", "--json"]).stdout)
    (backend,) = [entry for entry in status["backends"] if entry["name"] == box.backend]
    run = box.call([*wrapper, *box.argv("touch ran")])
    assert run.returncode == 125 and not (box.work / "ran").exists(), run
    assert status["chosen"] != box.backend
    return json.dumps(backend), run.stderr


def test_another_broker_is_named(user_box):
    wrapper = [containers.wrapper(user_box, containers.ANOTHER_BROKER)]
    for text in causes(user_box, wrapper):
        assert "already brokers" in text and "start Cordon outside" in text


def test_a_command_that_the_broker_cannot_read_does_not_start(user_box):
    # Reads of any size but the empty one, with which the warden asks whether the call exists.
    rule = containers.refusing("process_vm_readv", argument=2, flag=1)
    for text in causes(user_box, [containers.wrapper(user_box, [rule])]):
        assert "cannot look into the command" in text and "process_vm_readv" in text


def test_a_disk_that_landlock_cannot_grant_is_named(user_box):
    # On such a disk a rule is taken, and has no effect.
    rule = containers.refusing("landlock_add_rule", "0")
    for text in causes(user_box, [containers.wrapper(user_box, [rule])]):
        assert "Landlock cannot grant" in text and "Docker volume" in text


def test_servers_are_told_apart_without_tcp_diag(user_box, serve):
    granted, other = serve(local=True), serve(local=True)
    code = f"""import socket
for host, family in (("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6)):
    own = socket.create_server((host, 0), family=family)
    socket.create_connection(own.getsockname()[:2]).send(b"own"); print(own.accept()[0].recv(9))
print(socket.create_connection(("127.0.0.1", {granted.port})).recv(9))
print(socket.socket().connect_ex(("127.0.0.1", {other.port})) != 0)"""
    command = user_box.argv([PYTHON, "-c", code], f"allow connect localhost:{granted.port}")
    result = user_box.call([containers.wrapper(user_box, containers.NO_TCP_DIAG), *command])
    assert result.stdout.split() == ["b'own'", "b'own'", "b'hello\\n'", "True"], result
    assert other.connections == 0


@pytest.mark.parametrize("action", ["read", "write"])
def test_thousands_of_folders_can_be_granted(user_box, action):
    many = user_box.out / "many"
    user_box.sh(f"mkdir {many}; cd {many}; seq 3001 | xargs mkdir; echo 7 > 7/f; echo no > 3001/f")
    grants = "".join(f"allow {action} {many}/{n}\n" for n in range(1, 3001))
    user_box.write("p.cordon", "cordon 1\nuse workspace-write\n" + grants)
    flags = ["--policy", "p.cordon"]
    assert user_box.ok(f"cat {many}/7/f", flags=flags) == "7\n"
    assert (user_box.run(f"touch {many}/8/f", flags=flags).returncode == 0) == (action == "write")
    for line in (f"cat {many}/3001/f", f"ls {many}", f"touch {many}/3001/g", f"mkdir {many}/new"):
        user_box.refuses(line, flags=flags)


@pytest.mark.unsanitized
def test_a_lack_of_memory_is_named(plain):
    plain.write("p.cordon", "cordon 1\n" + "".join(f"deny write a{n}/b\n" for n in range(100_000)))
    result = plain.call(
        ["prlimit", "--as=150000000", *plain.argv("touch ran", flags=["--policy", "p.cordon"])]
    )
    assert result.returncode == 125 and "out of memory" in result.stderr, result
