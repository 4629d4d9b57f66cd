"""One user's scratch world: a home folder, a git workspace in it, and a folder outside all grants."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

from .lab import USER_ID, is_real_root

PYTHON = "/usr/bin/python3"


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def processes_with(marker):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
        except OSError:
            pass
    return found


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    direct = [int(child) for path in lists for child in path.read_text().split()]
    return direct + [further for child in direct for further in children_of(child)]


def snapshot(folder):
    """Every name beneath `folder`, with its mode and content."""

    def state(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.read_bytes() if path.is_file() else None

    return {str(path.relative_to(folder)): state(path) for path in folder.rglob("*")}


class Box:
    def __init__(self, root, prefix, user, backend=None):
        self.root, self.prefix, self.user, self.backend = root, prefix, user, backend
        self.home, self.out = root / "home", root / "out"
        self.work = self.home / "work"
        self.program = str(prefix / "bin/cordon")
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{prefix}/bin:/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
        }
        self.started = []
        self.flags = []  # For every `cordon run`.
        self.write(self.home / ".gitconfig", "[user]\nname=T\nemail=t@example.test\n")
        self.write(self.out / "file", "outside\n")
        self.write(self.work / "README", "hello\n")
        self.own(root)
        self.sh("git init -q -b main && git add -A && git commit -qm first")

    def own(self, path):
        if self.user == "user" and is_real_root():
            os.lchown(path, USER_ID, USER_ID)

    def write(self, path, text, mode=None):
        path = self.work / path
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir()
                self.own(folder)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        self.own(path)
        if mode:
            path.chmod(mode)
        return path

    def make_wheel(self):
        """Leaves dep-1-py3-none-any.whl, an empty package, in the workspace."""
        self.write("dep-1.dist-info/METADATA", "Name: dep\nVersion: 1\n")
        self.write("dep-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        self.write("dep-1.dist-info/RECORD", "")
        self.sh("python3 -m zipfile -c dep-1-py3-none-any.whl dep-1.dist-info")

    def configure(self, text):
        self.write(self.home / ".config/cordon/config.toml", text)

    def cap_landlock(self, abi):
        self.configure(f"[backends.{self.backend}]\nlandlock-abi = {abi}\n")

    def as_user(self):
        if self.user == "root":
            return []
        if is_real_root():
            return ["setpriv", f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups"]
        return ["unshare", f"--map-user={USER_ID}", f"--map-group={USER_ID}"]

    def start(self, argv, cwd=None, env=None, **options):
        variables = {k: v for k, v in {**self.env, **(env or {})}.items() if v is not None}
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        options = {**pipes, "text": True, "start_new_session": True, **options}
        argv = self.as_user() + [a if isinstance(a, bytes) else str(a) for a in argv]
        process = subprocess.Popen(argv, cwd=cwd or self.work, env=variables, **options)
        self.started.append(process)
        return process

    def call(self, argv, input=None, timeout=120, **options):
        process = self.start(argv, **options)
        out, err = process.communicate(input, timeout)
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def sh(self, line, **options):
        """Runs unconfined, and must succeed."""
        result = self.call(["sh", "-c", line], **options)
        assert result.returncode == 0, result
        return result.stdout

    def cordon(self, *arguments, **options):
        return self.call([self.program, *arguments], **options)

    def json(self, *arguments, **options):
        result = self.cordon(arguments[0], "--json", *arguments[1:], **options)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def argv(self, command, *rules, flags=()):
        """`command` is a shell line, or a list of arguments."""
        argv = [self.program, "run", *self.flags, *flags]
        argv += ["--backend", self.backend] if self.backend else []
        argv += [word for rule in rules for word in ("--rule", rule)]
        return argv + (["-c", command] if isinstance(command, str) else ["--", *command])

    def run(self, command, *rules, flags=(), **options):
        return self.call(self.argv(command, *rules, flags=flags), **options)

    def ok(self, command, *rules, **options):
        result = self.run(command, *rules, **options)
        assert result.returncode == 0, result
        return result.stdout

    def quietly(self, command, *rules, **options):
        """Must succeed, with no word from Cordon."""
        result = self.run(command, *rules, **options)
        assert result.returncode == 0 and "cordon:" not in result.stderr, result
        return result.stdout

    @staticmethod
    def fixes(result):
        """The statements that Cordon has advised."""
        return re.findall(r"(?m)^  fix: ((?:allow|use) .*)", result.stderr)

    def python(self, code, *rules, **options):
        return self.ok([PYTHON, "-c", code], *rules, **options)

    def alike(self, command, *rules, wrapper=()):
        """Runs `command` unconfined and confined, each time in an empty folder. Returns what both printed."""
        plain = ["sh", "-c", command] if isinstance(command, str) else command
        printed = []
        for argv in (plain, [*wrapper, *self.argv(command, *rules)]):
            self.sh("mkdir trial")
            result = self.call(argv, cwd=self.work / "trial")
            assert result.returncode == 0, result
            printed.append(result.stdout)
            self.sh("chmod -R u+rwx trial && rm -r trial")
        assert printed[1] == printed[0]
        return printed[0]

    def python_alike(self, code, *rules, **options):
        return self.alike([PYTHON, "-c", code], *rules, **options)

    def paused(self, before, after, *rules, **options):
        """Runs `before`, and returns a process that runs `after` once it is sent a line."""
        line = f"{before}\necho ready; read _\n{after}"
        process = self.start(self.argv(line, *rules), **options)
        assert process.stdout.readline() == "ready\n", process.communicate()
        return process

    def refuses(self, line, *rules, flags=(), **options):
        """`line` fails confined and changes nothing, and then works unconfined."""
        folders = (self.work, self.out, self.home / ".ssh", self.home / ".config")
        before = [snapshot(folder) for folder in folders], set(self.home.iterdir())
        result = self.run(line, *rules, flags=flags, **options)
        assert result.returncode not in (0, 125), result
        own = {self.home / ".cache", self.home / ".local"}
        assert [snapshot(folder) for folder in folders] == before[0], result
        assert set(self.home.iterdir()) | own == before[1] | own
        self.sh(line, **options)
        return result

    def does_not_start(self, *rules, **options):
        result = self.run("touch ran", *rules, **options)
        assert result.returncode == 125, result
        assert not (self.work / "ran").exists()
        return result.stderr

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
        if list(Path("/tmp").glob("cordon-*/session-*/control")):
            self.cordon("session", "end", "--all", cwd="/")
