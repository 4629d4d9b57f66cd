"""What the broker costs: single calls, and real work."""

import random
import resource
import statistics
import subprocess
import time

from bench import BACKENDS, SOURCE

CHANGE_ALL = "cd out; git switch -qc other; sed -i 1d p*/*/*; git commit -qam other"


def wrappers(bench):
    return {
        "Unconfined": [],
        **{f"Cordon, {backend}": bench.cordon(backend) for backend in BACKENDS},
        "Cordon, namespaces, hide-dotenv": bench.cordon("namespaces", "use hide-dotenv"),
    }


def calls(bench):
    def microseconds(wrapper, kind, count=20_000):
        line = f"./calls {kind} names {count}; find names -mindepth 1 -delete"
        return statistics.median(float(bench.output(wrapper, line)[0][0]) for _ in range(3))

    bench.box.sh("cc -O2 -x c -o calls -", input=(SOURCE / "tests/bench/calls.c").read_text())
    usual = bench.cordon("namespaces")
    with bench.tmpfs("names"):
        for kind in ("create", "mkdir", "read"):
            rows = {name: microseconds(w, kind) for name, w in wrappers(bench).items()}
            rows["Cordon, namespaces, a tenth as many"] = microseconds(usual, kind, 2000)
            rows["Cordon, namespaces, on one core"] = microseconds(["taskset", "1", *usual], kind)
            bench.box.configure("[backends.namespaces]\nlandlock-abi = 0\n")
            rows["Cordon, namespaces, without Landlock"] = microseconds(usual, kind)
            bench.box.configure("")
            bench.show(f"One {kind}, on tmpfs", rows, "us")


def write_sources(bench, top, count):
    """Files of about a kilobyte, 25 to a folder."""
    rng = random.Random(count)
    for n in range(count):
        lines = (
            f"const v{rng.randrange(10**6)} = {rng.random()};\n"
            for _ in range(rng.randrange(5, 60))
        )
        bench.box.write(f"{top}/p{n // 500}/m{n // 25}/file{n}.js", "".join(lines))


def seconds_of(bench, argv):
    """By the clock, and on the processors."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = bench.box.call(argv)
    elapsed, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert result.returncode == 0, result
    return elapsed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def many_files(bench):
    """Jobs that do little but make brokered calls. Each includes its launch."""
    box = bench.box
    usual = {
        "Unconfined": [],
        **{f"Cordon, {backend}": bench.cordon(backend) for backend in BACKENDS},
        "Codex": bench.codex(),
        "srt": bench.srt(),
    }
    hiding = {
        "Unconfined": [],
        **{f"Cordon, {backend}": bench.cordon(backend, "use hide-dotenv") for backend in BACKENDS},
        "Codex": bench.codex('[permissions.p.filesystem.":workspace_roots"]\n"**/.env" = "deny"\n'),
        "srt": bench.srt(["**/.env"]),
    }
    with bench.tmpfs("t"):
        write_sources(bench, "t/tree", 10_000)
        write_sources(bench, "t/large", 15_000)
        box.sh(
            "cd t; tar cf tree.tar tree; git init -q --bare r.git; export GIT_DIR=r.git GIT_WORK_TREE=tree; git add -A; git -c gc.auto=0 commit -qm all; git gc -q"
        )
        for title, wrappers, prepare, line in [
            ("Unpacking 10,000 files", usual, "mkdir out", "tar xf tree.tar -C out"),
            ("Cloning them", usual, ":", "git clone -q r.git out"),
            (
                "Switching them all",
                usual,
                f"git clone -q r.git out; {CHANGE_ALL}",
                "git -C out switch -q -",
            ),
            ("Listing them", usual, ":", "find tree > /dev/null"),
            ("Copying them", usual, ":", "cp -r tree out"),
            (
                "Copying them, eight at a time",
                usual,
                "mkdir out",
                "ls tree | xargs -P8 -I@ cp -r tree/@ out",
            ),
            ("Removing them", usual, "cp -r tree out", "rm -rf out"),
            ("Searching 15,000, with .env hidden", hiding, ":", "! rg -l absent large"),
        ]:
            samples = {name: [] for name in wrappers}
            for _ in range(3):
                for name, wrapper in wrappers.items():
                    box.sh(f"cd t; rm -rf out; {prepare}")
                    samples[name].append(seconds_of(bench, [*wrapper, "sh", "-c", f"cd t; {line}"]))
            for column, kind in enumerate(["time", "processor time"]):
                medians = {
                    name: statistics.median(row[column] for row in rows)
                    for name, rows in samples.items()
                }
                base = medians.pop("Unconfined")
                bench.show(
                    f"{title}: {kind}, against {base * 1000:.0f} ms",
                    {name: value / base for name, value in medians.items()},
                    "x",
                )


def work(bench):
    box = bench.box
    box.sh(
        "cp -r $(dirname $(dirname $(readlink -f /usr/bin/npm))) package && tar czf npm.tgz package && rm -r package && echo {} > package.json"
    )
    for name in ("include", "platform"):
        subprocess.run(["cp", "-r", SOURCE / name, box.work], check=True)
    box.write(
        "test_work.py",
        "import pytest, subprocess\n@pytest.mark.parametrize('n', range(300))\ndef test(n, tmp_path):\n"
        "    (tmp_path / 'f').write_text(str(n))\n    assert int(subprocess.check_output(['cat', tmp_path / 'f'])) == n\n",
    )
    for title, line in {
        "C++ build": "ls platform/posix/*.cpp | xargs -P2 -n1 c++ -std=c++23 -O1 -Iinclude -I. -c",
        "Test suite": "python3 -m pytest -q test_work.py",
        "npm install": "npm install --silent --no-audit --offline ./npm.tgz",
    }.items():
        commands = {name: [*wrapper, "sh", "-c", line] for name, wrapper in wrappers(bench).items()}
        times = bench.milliseconds(commands, 1, 5, ["-p", "rm -rf node_modules package-lock.json"])
        bench.show(
            f"{title}, against {times['Unconfined']:.0f} ms",
            {name: value / times["Unconfined"] for name, value in times.items()},
            "x",
        )
