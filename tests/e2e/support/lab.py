"""Private mount and network namespaces for the tests, and a second network that holds the servers.

Nothing in either network can reach anything else.
"""

import contextlib
import ctypes
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

USER_ID = 61234
OWN_ADDRESS = "203.0.113.1"
SERVER = "203.0.113.2"
OTHER_SERVER = "203.0.113.3"
SERVER_V6 = "2001:db8::2"
PRIVATE_SERVER = "10.203.0.2"
RESOLVER = "203.0.113.53"

CLONE_NEWNS = 0x20000
CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), "the tests need root, or `unshare -r`")


def shell(line):
    subprocess.run(line, shell=True, check=True)


def is_real_root():
    return Path("/proc/self/uid_map").read_text().split()[2] != "1"


class Lab:
    def __init__(self):
        check(libc.unshare(CLONE_NEWNS | CLONE_NEWNET))
        self.servers_network = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        check(libc.unshare(CLONE_NEWNET))
        self.own_network = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        # Outside /tmp, which a sandbox replaces with its own.
        self.root = Path(
            tempfile.mkdtemp(prefix="cordon-", dir=os.environ.get("CORDON_GUEST", "/var/tmp"))
        )
        self.root.chmod(0o755)
        # The servers inherit this, and one test makes 2,000 connections.
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        self.join_networks()
        self.cover_etc()
        # Folders there are named by user ids, and in a user namespace those are not really ours.
        if not is_real_root() and not Path(__file__).is_relative_to("/tmp"):
            shell("mount -t tmpfs none /tmp")

    def join_networks(self):
        peer = f"/proc/{os.getpid()}/fd/{self.servers_network}"
        shell(f"ip link set lo up && ip link add near type veth peer name far netns {peer}")
        shell(f"ip addr add {OWN_ADDRESS}/24 dev near && ip addr add 10.203.0.1/24 dev near")
        shell("ip addr add 2001:db8::1/64 dev near nodad && ip link set near up")
        with self.among_servers():
            for address in (SERVER, OTHER_SERVER, PRIVATE_SERVER, RESOLVER):
                shell(f"ip addr add {address}/24 dev far")
            shell(f"ip addr add {SERVER_V6}/64 dev far nodad")
            shell("ip link set lo up && ip link set far up")

    def cover_etc(self):
        layers = self.root / "etc"
        layers.mkdir()
        shell(f"mount --make-rprivate / && mount -t tmpfs -o mode=755 none {layers}")
        shell(f"mkdir -p {layers}/work {layers}/upper/ssh/ssh_config.d")
        accounts = Path("/etc/passwd").read_text()
        for name, text in {
            "passwd": f"{accounts}tester:x:{USER_ID}:{USER_ID}::{self.root}/account:/bin/sh\n",
            "hosts": f"127.0.0.1 localhost\n::1 localhost\n{SERVER} listed.test\n",
            "resolv.conf": f"nameserver {RESOLVER}\noptions timeout:1 attempts:1\n",
            "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
            "ssh/ssh_config.d/lab.conf": "ServerAliveInterval 100\n",
        }.items():
            (layers / "upper" / name).write_text(text)
        options = f"lowerdir=/etc,upperdir={layers}/upper,workdir={layers}/work"
        shell(f"mount -t overlay -o {options} none /etc")
        shell("[ ! -d /etc/cordon ] || mount -t tmpfs -o mode=755 none /etc/cordon")

    @contextlib.contextmanager
    def among_servers(self):
        """Sockets and processes made in this block live in the servers' network."""
        check(libc.setns(self.servers_network, CLONE_NEWNET))
        try:
            yield
        finally:
            check(libc.setns(self.own_network, CLONE_NEWNET))

    def close(self):
        shell(f"umount -l /etc {self.root}/etc")
        shutil.rmtree(self.root, ignore_errors=True)


def install(lab, build):
    """Installs Cordon, moves the installation, and returns its prefix."""
    if "CORDON_PREFIX" in os.environ:
        return shutil.copytree(os.environ["CORDON_PREFIX"], lab.root / "moved", symlinks=True)
    staging = lab.root / "staging"
    subprocess.run(
        ["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", staging],
        check=True,
    )
    return next(staging.glob("**/bin/cordon")).parents[1].rename(lab.root / "moved")
