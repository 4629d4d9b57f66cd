"""On landlock, what a namespace would keep apart works inside and reaches nothing of the host's."""

import socket

import pytest
from support.box import PYTHON
from support.lab import OWN_ADDRESS, SERVER


@pytest.fixture(params=["user", "root"])
def bare(request, make_box):
    return make_box(request.param, "landlock")


def listener(address):
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind((address, 0))
    server.setblocking(False)
    return server


SEND = """
import contextlib, os, socket, struct, sys
to = sys.argv[1], int(sys.argv[2])
through_network = [(socket.IPPROTO_IP, 8, struct.pack("i4s4s", socket.if_nametoindex("near"), bytes(4), bytes(4)))]
for is_bound in False, True:
    for send in [
        lambda s: s.sendto(b"x", to),
        lambda s: s.sendmsg([b"x"], through_network, 0, to),
        lambda s: (s.connect(to), os.write(s.fileno(), b"x")),
    ]:
        sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        if is_bound:
            sender.bind(("", 0))
        with contextlib.suppress(OSError):
            send(sender)
"""


@pytest.mark.parametrize("address", ["127.0.0.1", OWN_ADDRESS, SERVER])
def test_no_datagram_leaves(bare, lab, address):
    if address == SERVER:
        with lab.among_servers():
            server = listener(address)
    else:
        server = listener(address)
    with server:
        argv = [PYTHON, "-c", SEND, *server.getsockname()]
        bare.ok(argv)
        with pytest.raises(BlockingIOError):
            server.recv(9)
        bare.call(argv)
        assert server.recv(9) == b"x"


def test_no_datagram_of_the_hosts_comes_in(bare):
    code = """
import socket
server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind(("", 0))
print(server.getsockname()[1], flush=True)
input()
server.sendto(b"own", ("127.0.0.1", server.getsockname()[1]))
print(server.recv(9).decode())
"""
    for argv, first in [(bare.argv([PYTHON, "-c", code]), "own"), ([PYTHON, "-c", code], "hosts")]:
        server = bare.start(argv)
        with listener("127.0.0.1") as client:
            client.sendto(b"hosts", ("127.0.0.1", int(server.stdout.readline())))
        assert server.communicate("\n")[0] == first + "\n"


@pytest.mark.parametrize("make, kind", [("-M 99", "m"), ("-S 1", "s"), ("-Q", "q")])
def test_the_hosts_system_v_objects_are_out_of_reach(bare, make, kind):
    number = bare.sh(f"ipcmk {make}").split()[-1]
    bare.refuses(f"ipcrm -{kind} {number}")
    left = bare.ok(f"ipcmk {make}").split()[-1]
    assert bare.call(["ipcrm", f"-{kind}", left]).returncode != 0


def test_a_folder_above_shows_only_the_way_down(bare):
    bare.write(bare.home / "private-plans", "")
    assert bare.quietly("ls -A ..; ls -A ../..") == "work\nhome\n"
    bare.refuses("mkdir -p ../made/deeper")
    bare.refuses("ls .. | grep private", "allow read /usr")
