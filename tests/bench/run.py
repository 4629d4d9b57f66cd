"""Cordon beside its peers, as an unprivileged user, in the tests' private networks.

Usage: run.py [SECTION...]. With no section it runs them all, and draws docs/performance.svg.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import agents  # noqa: E402
import chart  # noqa: E402
import commands  # noqa: E402
import files  # noqa: E402
import launches  # noqa: E402
import network  # noqa: E402
import undo  # noqa: E402
from bench import BUILD, SOURCE, Bench  # noqa: E402
from support.lab import Lab  # noqa: E402

SECTIONS = {
    "launch": launches.launch,
    "rules": launches.rules,
    "trees": launches.trees,
    "gateway": network.gateway,
    "connections": network.connections,
    "secrets": network.secrets,
    "broker": files.calls,
    "files": files.many_files,
    "undo": undo.undo,
    "work": files.work,
    "commands": commands.commands,
    "agents": agents.agents,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(SECTIONS):
        sys.exit("the sections are " + ", ".join(SECTIONS))
    lab = Lab()
    try:
        bench = Bench(lab)
        for section in sys.argv[1:] or SECTIONS:
            SECTIONS[section](bench)
    finally:
        lab.close()
    (BUILD / "figures.json").write_text(json.dumps(bench.figures, indent=1))
    if not sys.argv[1:]:
        chart.draw(bench.figures, SOURCE / "docs/performance.svg")
