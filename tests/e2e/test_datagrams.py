"""Unix datagram sockets, where Landlock judges their destinations and where the broker has to."""

import socket

import pytest
from support.box import PYTHON

START = """import array, ctypes, errno, os, socket, threading
def new(): return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
def show(act):
    try: act(); print("ok")
    except OSError as error: print(errno.errorcode[error.errno])
"""


@pytest.fixture(params=[2, 6, 99])
def capped(user_box, request):
    user_box.cap_landlock(request.param)
    return user_box


def test_a_client_and_a_server_talk(capped):
    code = """server = new(); server.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1); server.bind("server")
client = new(); client.bind("client"); client.connect("server"); client.send(b"one")
print(server.recvfrom(9), server.getsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED), server.get_inheritable())
print(server.getsockopt(socket.SOL_SOCKET, socket.SO_TYPE), server.getsockname())
server.connect("client"); server.send(b"two"); print(client.recvfrom(9))
show(lambda: new().connect("absent")); show(lambda: new().send(b"x"))"""
    assert "(b'one', 'client') 1 False" in capped.python_alike(START + code)


@pytest.mark.parametrize("abi", [2, 6, 99])
def test_a_message_can_name_its_destination_and_carry_a_file(user_box, abi):
    user_box.cap_landlock(abi)
    code = """server = new(); server.bind("server"); new().sendto(b"one", "server"); print(server.recv(9))
def files(fd): return [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [fd]))]
r, w = os.pipe(); os.write(w, b"piped"); new().sendmsg([b"t", b"wo"], files(r), 0, "server")
text, (fd,), *_ = socket.recv_fds(server, 9, 1); print(text, os.read(fd, 9))
for number in range(20, 60): show(lambda: new().sendmsg([b"x"], files(number), 0, "server"))
a, b = socket.socketpair(); big = bytes(3_000_000)
threading.Thread(target=lambda: print(len(b.makefile("rb").read()))).start()
sent = a.sendmsg([big]); a.close()"""
    printed = user_box.python_alike(START + code).splitlines()
    assert printed == ["b'one'", "b'two' b'piped'", *["EBADF"] * 40, "3000000"]


def test_no_datagram_reaches_a_socket_of_the_hosts(capped):
    host = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    host.bind(str(capped.work / "host"))
    capped.own(capped.work / "host")
    host.setblocking(False)
    code = """real = new(); real.bind(f"own{os.getpid()}"); stream, _ = socket.socketpair(); stream.setblocking(False)
def quietly(act):
    try: act()
    except OSError: pass
for sender in (new(), real, socket.socketpair(type=socket.SOCK_DGRAM)[0]):
    for flags in (socket.MSG_DONTWAIT, socket.MSG_DONTWAIT | 0x400):
        quietly(lambda: sender.sendto(b"x", flags, "host")); quietly(lambda: sender.sendmsg([b"x"], [], flags, "host"))
swapped = socket.socket(fileno=os.dup(stream.fileno()))
def swap():
    while True: os.dup2(real.fileno(), swapped.fileno()); os.dup2(stream.fileno(), swapped.fileno())
threading.Thread(target=swap, daemon=True).start()
for _ in range(2000): quietly(lambda: swapped.sendmsg([b"x"], [], socket.MSG_DONTWAIT, "host"))"""
    capped.python(START + code)
    with pytest.raises(BlockingIOError):
        host.recv(1)
    assert capped.call([PYTHON, "-c", START + code]).returncode == 0 and host.recv(1) == b"x"


def test_a_first_message_waits_for_room_and_a_signal_does_not_stop_it(capped):
    code = """import signal, time
signal.signal(signal.SIGALRM, lambda *_: None); signal.siginterrupt(signal.SIGALRM, False)
a, b = socket.socketpair(); a.sendmsg([b"x"]); signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
server = new(); server.bind("server"); signal.setitimer(signal.ITIMER_REAL, 0)
try:
    while True: new().sendto(b"x", socket.MSG_DONTWAIT, "server")
except BlockingIOError: pass
threading.Timer(0.2, server.recv, [1]).start(); show(lambda: new().sendto(b"x", "server"))"""
    assert capped.python_alike(START + code) == "ok\n"
