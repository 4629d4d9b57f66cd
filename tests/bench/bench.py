"""Starts Cordon and its peers alike, and times them."""

import contextlib
import itertools
import json
import os
import shlex
import statistics
import subprocess
from pathlib import Path

from support import peers, servers
from support.box import Box, children_of
from support.lab import install

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CORDON_BUILD", SOURCE / "build"))
BACKENDS = ["namespaces", "bubblewrap", "landlock"]
HOST = "listed.test"


class Bench:
    def __init__(self, lab):
        self.lab = lab
        (lab.root / "box").mkdir()
        self.box = Box(lab.root / "box", install(lab, BUILD), "user")
        self.files = 0
        self.figures = {}

    def show(self, title, rows, unit):
        self.figures[title] = {"unit": unit, "rows": rows}
        print(f"\n{title}")
        for name, value in rows.items():
            print(f"  {name:<48}{value:>10.2f} {unit}", flush=True)

    @contextlib.contextmanager
    def tmpfs(self, name):
        folder = self.box.work / name
        self.box.sh(f"mkdir -p {name}")
        subprocess.run(f"mount -t tmpfs -o nr_inodes=0,mode=777 none {folder}".split(), check=True)
        yield
        subprocess.run(["umount", folder], check=True)

    def file(self, text):
        self.files += 1
        return self.box.write(self.box.out / f"settings{self.files}", text)

    # Each of these returns the words that go before a command.

    def cordon(self, backend, *rules):
        policy = (
            ["--policy", self.file("cordon 1\nuse workspace-write\n" + "\n".join(rules))]
            if rules
            else []
        )
        return [self.box.program, "run", "--backend", backend, *policy, "--"]

    def codex(self, profile=""):
        home = self.file("").with_suffix(".codex")
        self.box.write(
            home / "config.toml",
            f'[features]\nnetwork_proxy = true\n[permissions.p]\nextends = ":workspace"\n{profile}',
        )
        program = peers.codex()
        return [
            "env",
            f"CODEX_HOME={home}",
            program,
            "sandbox",
            "-P",
            "p" if profile else ":workspace",
            "--",
        ]

    def srt(self, hidden=(), network=None, **more):
        settings = {
            "network": {"allowedDomains": [HOST], "deniedDomains": [], **(network or {})},
            "filesystem": {"denyRead": list(hidden), "allowWrite": ["."], "denyWrite": []},
            **more,
        }
        return [peers.SRT, "-s", self.file(json.dumps(settings)), "--"]

    def mxc_true(self):
        settings = {
            "version": "1.0.0",
            "containment": "bubblewrap",
            "filesystem": {"readwritePaths": [str(self.box.work)]},
            "process": {"commandLine": "/bin/true", "cwd": str(self.box.work)},
        }
        return [peers.mxc(), self.file(json.dumps(settings))]

    def milliseconds(self, commands, runs, rounds=5, prepare=(), warm=1):
        """The median for each command. They take turns, so that drift falls on all alike."""
        times = {name: [] for name in commands}
        report = self.box.out / "times.json"
        for turn in range(rounds):
            lines = [shlex.join(map(str, argv)) for argv in commands.values()]
            result = self.box.call(
                [
                    "hyperfine",
                    "-N",
                    "-w",
                    warm if turn == 0 or runs > 1 else 0,
                    "-r",
                    runs,
                    *prepare,
                    "--export-json",
                    report,
                    *lines,
                ],
                timeout=900,
            )
            assert result.returncode == 0, result
            for name, measured in zip(commands, json.loads(report.read_text())["results"]):
                times[name] += measured["times"]
        return {name: statistics.median(values) * 1000 for name, values in times.items()}

    def output(self, wrapper, line):
        """What `line` prints, and the peak size in MB of the wrapper's largest process."""
        process = self.box.start([*wrapper, "sh", "-c", f"{line}; echo END; read _"])
        lines = list(itertools.takewhile("END\n".__ne__, process.stdout))
        statuses = []
        for pid in [process.pid, *children_of(process.pid)]:
            with contextlib.suppress(OSError):  # A helper for one connection may just have ended.
                statuses.append(Path(f"/proc/{pid}/status").read_text())
        process.communicate("\n")
        return (
            lines,
            max(
                int(status.split("VmHWM:")[1].split()[0])
                for status in statuses
                if "VmHWM" in status
            )
            / 1024,
        )

    def web(self):
        self.files += 1
        folder = self.lab.root / f"web{self.files}"
        folder.mkdir()
        servers.make_certificates(folder)
        (folder / "www").mkdir()
        (folder / "www/small").write_text("x")
        with open(folder / "www/large", "wb") as file:
            file.truncate(1 << 30)
        self.box.env["SSL_CERT_FILE"] = self.box.env["NODE_EXTRA_CA_CERTS"] = str(folder / "ca.pem")
        return servers.nginx(self.lab, folder, folder)

    def transfers(self, wrappers, options, rounds=5):
        """Runs curl, checks every status, and returns the median seconds for a transfer."""
        seconds, sizes = {name: [] for name in wrappers}, {}
        for _ in range(rounds):
            for name, wrapper in wrappers.items():
                lines, size = self.output(
                    wrapper,
                    f"curl -sS -o /dev/null -w '%{{http_code}} %{{time_total}}\\n' {options}",
                )
                assert lines and all(line.startswith("200 ") for line in lines), (name, lines[:3])
                seconds[name].append(statistics.mean(float(line.split()[1]) for line in lines))
                sizes[name] = max(size, sizes.get(name, 0))
        return {name: statistics.median(values) for name, values in seconds.items()}, sizes
