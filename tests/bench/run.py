"""Cordon beside its peers, as an unprivileged user, in the tests' private networks.

Usage: run.py [launch] [trees] [gateway] [secrets] [broker] [commands]
"""

import contextlib
import itertools
import json
import os
import shlex
import statistics
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(SOURCE / "tests/e2e"))

from support import peers, servers  # noqa: E402
from support.box import Box, children_of  # noqa: E402
from support.lab import Lab, install  # noqa: E402

BUILD = Path(os.environ.get("CORDON_BUILD", SOURCE / "build"))
BACKENDS = ["bubblewrap", "landlock"]
HOST = "listed.test"
PATTERNS = [
    f"**/*.{kind}"
    for kind in "pem key p12 pfx jks kdbx ovpn asc gpg tfstate crt der p8 ppk env".split()
]


def show(title, rows, unit):
    print(f"\n{title}")
    for name, value in rows.items():
        print(f"  {name:<44}{value:>10.2f} {unit}", flush=True)


class Bench:
    def __init__(self, lab):
        self.lab = lab
        (lab.root / "box").mkdir()
        self.box = Box(lab.root / "box", install(lab, BUILD), "user")
        self.files = 0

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

    def milliseconds(self, commands, runs, rounds=5, prepare=()):
        """The median for each command. They take turns, so that drift falls on all alike."""
        times = {name: [] for name in commands}
        report = self.box.out / "times.json"
        for _ in range(rounds):
            lines = [shlex.join(map(str, argv)) for argv in commands.values()]
            result = self.box.call(
                [
                    "hyperfine",
                    "-N",
                    "-w",
                    "1",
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

    def launch(self):
        bare = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent".split()
        wrappers = {
            "no sandbox": [],
            "bare bwrap": bare,
            **{f"cordon {b}": self.cordon(b) for b in BACKENDS},
            "cordon bubblewrap, with hosts": self.cordon(
                "bubblewrap", "use github", "use registries/npm"
            ),
        }
        commands = {name: [*wrapper, "/bin/true"] for name, wrapper in wrappers.items()}
        show("Launch", self.milliseconds({**commands, "MXC": self.mxc_true()}, 60), "ms")
        show(
            "Launch",
            self.milliseconds(
                {"Codex": [*self.codex(), "/bin/true"], "srt": [*self.srt(), "/bin/true"]}, 3
            ),
            "ms",
        )
        show("Largest process", {b: self.output(self.cordon(b), "true")[1] for b in BACKENDS}, "MB")

        managed = Path("/etc/cordon/managed.cordon")
        managed.parent.mkdir(exist_ok=True)
        managed.write_text(
            "cordon 1\ndeny connect * except github.com *.corp.example\ndeny bypass\n"
        )
        self.box.sh("cordon allow connect github.com")
        show(
            "Launch with a trusted policy and an organisation's",
            self.milliseconds(
                {"cordon bubblewrap": commands["cordon bubblewrap"], "MXC": self.mxc_true()}, 60
            ),
            "ms",
        )
        self.box.sh("rm policy.cordon")
        managed.unlink()

    def trees(self):
        def grow(first, last):
            self.box.sh(
                f"for d in $(seq {first} {last}); do mkdir -p tree/$d/s; (cd tree/$d/s; seq 1000 | xargs touch); done",
                timeout=900,
            )

        self.box.sh("mkdir tree")
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "nr_inodes=0,mode=777", "none", self.box.work / "tree"],
            check=True,
        )
        grow(1, 300)
        denies = "".join(f'"{pattern}" = "deny"\n' for pattern in PATTERNS)
        wrappers = {
            **{f"cordon {b}": self.cordon(b, "deny read " + " ".join(PATTERNS)) for b in BACKENDS},
            "Codex": self.codex(f'[permissions.p.filesystem.":workspace_roots"]\n{denies}'),
            "srt": self.srt(PATTERNS),
        }
        show(
            "Launch with 15 read patterns over 300,000 files",
            self.milliseconds({n: [*w, "/bin/true"] for n, w in wrappers.items()}, 2, 1),
            "ms",
        )
        grow(301, 1000)
        show(
            "Launch over a million files",
            self.milliseconds(
                {f"cordon {b}": [*self.cordon(b), "/bin/true"] for b in BACKENDS}, 60
            ),
            "ms",
        )
        subprocess.run(["umount", self.box.work / "tree"], check=True)

    def web(self):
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

    def gateway(self):
        many = [f"allow connect host{n}.example.com" for n in range(10_000)]
        network = f'[permissions.p.network]\nenabled = true\nallow_local_binding = true\ndomains = {{ "{HOST}" = "allow" }}\n'
        wrappers = {
            "no sandbox": [],
            **{f"cordon {b}": self.cordon(b, f"allow connect {HOST}") for b in BACKENDS},
            "cordon bubblewrap, 10,000 host rules": self.cordon(
                "bubblewrap", f"allow connect {HOST}", *many
            ),
            "Codex": self.codex(network),
            "srt": self.srt(),
        }
        with self.web():
            seconds, sizes = self.transfers(wrappers, f"http://{HOST}/large")
            show(
                "1 GiB from nginx",
                {name: (1 << 30) / value / 1e9 for name, value in seconds.items()},
                "GB/s",
            )
            show("Largest process meanwhile", sizes, "MB")
            seconds, _ = self.transfers(
                wrappers, f"-H 'Connection: close' 'http://{HOST}/small?[1-500]'"
            )
            show(
                "A request on a new connection",
                {name: value * 1000 for name, value in seconds.items()},
                "ms",
            )

    def secrets(self):
        self.box.env["TOKEN"] = "dummy-token-0123456789abcdefghij"
        masking = {"envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": [HOST]}]}
        wrappers = {
            "no sandbox": [],
            "cordon bubblewrap": self.cordon(
                "bubblewrap", f"allow connect {HOST}", f"secret TOKEN for {HOST}"
            ),
            "srt": self.srt(network={"tlsTerminate": {}}, credentials=masking),
        }
        with self.web():
            for title, options in (
                ("one connection", f"'https://{HOST}/small?[1-1000]'"),
                ("new connections", f"-H 'Connection: close' 'https://{HOST}/small?[1-50]'"),
            ):
                seconds, _ = self.transfers(
                    wrappers, f'-H "Authorization: Bearer $TOKEN" {options}', 3
                )
                show(
                    f"Requests with a secret, on {title}",
                    {name: 1 / value for name, value in seconds.items()},
                    "/s",
                )
            show(
                "Launch with a secret",
                self.milliseconds(
                    {"cordon bubblewrap": [*wrappers["cordon bubblewrap"], "/bin/true"]}, 20
                ),
                "ms",
            )

    def broker(self):
        box = self.box
        wrappers = {"no sandbox": [], **{f"cordon {b}": self.cordon(b) for b in BACKENDS}}
        hiding = {"cordon bubblewrap, hide-dotenv": self.cordon("bubblewrap", "use hide-dotenv")}
        box.sh(
            "mkdir names && cc -O2 -x c -o calls -",
            input=(SOURCE / "tests/bench/calls.c").read_text(),
        )
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "mode=777", "none", box.work / "names"], check=True
        )
        for kind in ("create", "mkdir", "read"):
            chosen = {**wrappers, **hiding} if kind == "read" else wrappers
            rows = {
                name: statistics.median(
                    float(
                        self.output(w, f"./calls {kind} names; find names -mindepth 1 -delete")[0][
                            0
                        ]
                    )
                    for _ in range(5)
                )
                for name, w in chosen.items()
            }
            show(f"One {kind}, on tmpfs", rows, "us")
        subprocess.run(["umount", box.work / "names"], check=True)

        box.sh(
            "cp -r $(dirname $(dirname $(readlink -f /usr/bin/npm))) package && tar czf npm.tgz package && rm -r package && echo {} > package.json"
        )
        for name in ("include", "plugins"):
            subprocess.run(["cp", "-r", SOURCE / name, box.work], check=True)
        box.write(
            "test_work.py",
            "import pytest, subprocess\n@pytest.mark.parametrize('n', range(300))\ndef test(n, tmp_path):\n"
            "    (tmp_path / 'f').write_text(str(n))\n    assert int(subprocess.check_output(['cat', tmp_path / 'f'])) == n\n",
        )
        for title, line in {
            "C++ build": "ls plugins/linux/warden/process/[kt]*.cpp plugins/posix/*.cpp | xargs -P2 -n1 c++ -std=c++20 -O1 -Iinclude -Iplugins -c",
            "Test suite": "python3 -m pytest -q test_work.py",
            "npm install": "npm install --silent --no-audit --offline ./npm.tgz",
        }.items():
            commands = {
                name: [*wrapper, "sh", "-c", line]
                for name, wrapper in {**wrappers, **hiding}.items()
            }
            times = self.milliseconds(
                commands, 2, 2, ["-p", "rm -rf node_modules package-lock.json"]
            )
            show(
                f"{title}, against {times['no sandbox']:.0f} ms",
                {name: value / times["no sandbox"] for name, value in times.items()},
                "x",
            )

    def commands(self):
        policy = ["--policy", self.file((SOURCE / "examples/policies/monorepo.cordon").read_text())]
        commands = {
            words[0]: [self.box.program, *words, *policy]
            for words in (["check"], ["explain", "write", "a"], ["policy"])
        }
        commands["fmt"] = [self.box.program, "fmt", policy[1]]
        event = {
            "session_id": "s",
            "cwd": str(self.box.work),
            "tool_name": "Bash",
            "tool_input": {"command": "make"},
        }
        commands["hook, with its shell"] = [
            "sh",
            "-c",
            f"exec cordon hook claude < {self.file(json.dumps(event))}",
        ]
        show("Commands", self.milliseconds(commands, 30), "ms")
        lines = subprocess.run(
            [BUILD / "tests/bench-core"], capture_output=True, text=True, check=True
        ).stdout.splitlines()
        show("The core", {line.split()[0]: float(line.split()[1]) for line in lines}, "ms")


if __name__ == "__main__":
    lab = Lab()
    try:
        bench = Bench(lab)
        for section in sys.argv[1:] or [
            "launch",
            "trees",
            "gateway",
            "secrets",
            "broker",
            "commands",
        ]:
            getattr(bench, section)()
    finally:
        lab.close()
