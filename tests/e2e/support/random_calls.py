"""Makes seeded random system calls in the current folder, and prints how each one ends.

Usage: random_calls.py sensible|wild SEED COUNT. Wild calls also get bad pointers and numbers.
"""

import ctypes
import errno
import os
import random
import signal
import socket
import struct
import sys

libc = ctypes.CDLL(None, use_errno=True)
number_of = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name

# The kinds of their arguments are the keys of `makers`.
FILE_CALLS = """open path open mode, openat folder path open mode, mkdir path mode,
mkdirat folder path mode, mknodat folder path node device, symlinkat text folder path,
link path path, linkat base path base path link, unlink path, rmdir path,
unlinkat folder path unlink, rename path path, renameat2 base path base path rename,
truncate path size, chmod path mode, fchmod file mode, fchmodat folder path mode,
chown path id id, lchown path id id, fchown file id id, fchownat folder path id id at,
utimensat folder path times at, utimensat file zero times zero, utimes path zero,
setxattr path attribute path one zero, lsetxattr path attribute path one zero,
fsetxattr file attribute path one zero, removexattr path attribute, fremovexattr file attribute,
flock file lock"""
OTHER_CALLS = """socket family type zero, socketpair family type zero room, bind file address length,
connect file address length, listen file one, accept4 file room length zero,
sendto file path one hurry address length, sendmsg file room hurry, sendmmsg file room one hurry,
fcntl file command room, ioctl file terminal room, rt_sigaction signal room zero eight,
setpriority zero id zero, setresuid id id id, execveat folder path zero zero at"""


def descriptors_of_every_kind():
    for name in ("file", "removed"):
        open(name, "w").close()
    os.mkdir("gone")
    os.mkfifo("fifo")
    os.symlink("file", "link")
    held = [
        os.open("file", os.O_RDWR),
        os.open("file", os.O_RDONLY),
        os.open("file", os.O_PATH),
        os.open("link", os.O_PATH | os.O_NOFOLLOW),
        os.open("removed", os.O_RDWR),
        os.open("gone", os.O_RDONLY),
        os.open(".", os.O_RDONLY),
        os.open("fifo", os.O_RDWR),
        os.memfd_create("memory"),
        os.eventfd(0),
        os.pidfd_open(os.getpid()),
        libc.epoll_create1(0),
        *os.pipe(),
        *(end.detach() for end in socket.socketpair()),
        socket.socket().detach(),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).detach(),
    ]
    for fd in held[7:]:
        os.set_blocking(fd, False)
    os.unlink("removed")
    os.rmdir("gone")
    return held


def makers(rng, held, is_wild):
    def some(*flags):
        return sum(flag for flag in flags if rng.random() < 0.25)

    def path():
        if is_wild and rng.random() < 0.1:
            return rng.choice(["", "x" * 256, f"/proc/self/fd/{rng.choice(held)}"]).encode()
        names = rng.choices(
            ["a", "b", "c", "file", "link", ".", "a/.."],
            [4, 4, 4, 1, 1, 1, 1],
            k=rng.choice([1, 1, 2]),
        )
        return ("/".join(names) + rng.choice([""] * 9 + ["/"])).encode()

    def address():
        local = struct.pack("H", socket.AF_INET) + b"\0\0\x7f\0\0\1"
        return rng.choice([struct.pack("H", socket.AF_UNIX) + path(), local]).ljust(300, b"\0")

    def one_of(*values, wild=()):
        return lambda: rng.choice([*values, *wild] if is_wild else values)

    def open_flags():
        flags = (
            rng.choice([0, 1, 2])
            | os.O_NONBLOCK
            | some(os.O_EXCL, os.O_TRUNC, os.O_NOFOLLOW, os.O_APPEND)
        )
        kinds = [0, os.O_CREAT, os.O_CREAT, os.O_DIRECTORY, os.O_TMPFILE * (flags & 3 > 0)]
        return flags | rng.choice(kinds) | (rng.choice(kinds) if is_wild else 0)

    return {
        "path": path,
        # A link's text that turns back with `..` keeps later links out of its way.
        "text": path if is_wild else one_of(b"a", b"b/c", b"file", b"c/"),
        "base": one_of(-100, held[6], wild=held),
        "folder": lambda: rng.choice(
            [-100] * 9 + [rng.choice(held if is_wild else held[:5] + held[6:]), 999]
        ),
        "file": one_of(*held, -1, 999),
        "open": open_flags,
        "mode": one_of(0o700, 0o755, 0o777, 0o4755),
        "node": one_of(0o600, 0o10600, 0o140600, 0o20600, 0o60600, wild=[0o40700]),
        "device": one_of(0x103),
        "link": lambda: some(0x400),
        "unlink": one_of(0, 0x200, wild=[1]),
        "rename": one_of(0, 0, 0, 1, 2, wild=[3]),
        "at": lambda: some(0x100, 0x1000),
        "size": one_of(0, 5, wild=[-1]),
        "id": one_of(-1, -1, os.getuid(), wild=[1]),
        "times": one_of(0, struct.pack("4q", 1, 0, 2, 0), wild=[struct.pack("4q", 1, -5, 2, 0)]),
        "attribute": one_of(b"user.a", b"user.b", b"trusted.a", wild=[b""]),
        "lock": one_of(5, 6, 8),
        "family": one_of(socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, 99),
        "type": one_of(*(kind | socket.SOCK_NONBLOCK for kind in (1, 2, 3, 5))),
        "address": address,
        "length": one_of(0, 2, 16, 110, 129),
        "room": lambda: ctypes.create_string_buffer(rng.choice([bytes(256), rng.randbytes(256)])),
        "hurry": one_of(socket.MSG_DONTWAIT),
        "command": one_of(8, 37),
        "terminal": one_of(0x5410),
        "signal": one_of(0, signal.SIGKILL, signal.SIGPWR, 99),
        "zero": one_of(0),
        "one": one_of(1),
        "eight": one_of(8),
    }


def main(manner, seed, count):
    rng, is_wild = random.Random(int(seed)), manner == "wild"
    os.closerange(3, 999)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    make = makers(rng, descriptors_of_every_kind(), is_wild)
    listed = FILE_CALLS + ("," + OTHER_CALLS if is_wild else "")
    calls = [call.split() for call in listed.split(",") if number_of(call.split()[0].encode()) >= 0]
    for _ in range(int(count)):
        name, *kinds = rng.choice(calls)
        arguments = [make[kind]() for kind in kinds]
        # The rest could make the call wait for ever, or aim it at a stream or another process.
        spoilable = [
            n
            for n, kind in enumerate(kinds)
            if kind not in ("open", "hurry", "lock", "command", "terminal", "signal", "type")
            and name != "setpriority"
        ]
        if is_wild and spoilable and rng.random() < 0.4:
            arguments[rng.choice(spoilable)] = rng.choice(
                [-1, 4095, 1 << 31, (1 << 62) + 77, -4096]
            )
        words = [ctypes.c_long(a) if isinstance(a, int) else a for a in arguments]
        result = libc.syscall(ctypes.c_long(number_of(name.encode())), *words)
        print(name, arguments, errno.errorcode[ctypes.get_errno()] if result < 0 else "ok")
        if result > 0 and name in ("open", "openat", "socket", "accept4"):
            os.close(result)
    print("survived")


if __name__ == "__main__":
    main(*sys.argv[1:])
