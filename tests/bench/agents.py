"""What Cordon adds to a real agent's start and tool calls, as its mock model sees them."""

import statistics
import time

from support import agents as real
from support.box import Box
from support.models import Model

CALLS = 16
ROUNDS = 5


def timed(agent, way, step):
    """Milliseconds until the first request, and between later ones."""
    asked = []

    def noting(number):
        return lambda _: asked.append(time.monotonic()) or step(number)

    started = time.monotonic()
    agent.play(way, *map(noting, range(CALLS)))
    gaps = [later - earlier for earlier, later in zip(asked[1:], asked[2:])]
    return (asked[0] - started) * 1000, statistics.median(gaps) * 1000


def agents(bench):
    programs, model = real.gather_programs(bench.lab.root / "agents"), Model()
    for name in real.KINDS:
        ways = {}
        for way in ("bare", "whole", "hook"):
            (root := bench.lab.root / f"{name}-{way}").mkdir()
            ways[way] = real.make_agent(name, Box(root, bench.box.prefix, "user"), model, programs)
        times = {}
        for turn in range(ROUNDS):
            for way, agent in ways.items():
                start, shell = timed(agent, way, lambda n: agent.shell(f"echo {n}"))
                write = timed(agent, way, lambda n: agent.write(f"{turn}-{n}", "x\n"))[1]
                for what, value in {"start": start, "shell call": shell, "write": write}.items():
                    times.setdefault(f"{what}, {way}", []).append(value)
        rows = {what: statistics.median(times[what]) for what in sorted(times)}
        bench.show(f"{name}, with a mock model", rows, "ms")
    model.close()
