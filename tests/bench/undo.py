"""What recording costs, and how long an undo takes."""

import statistics

from bench import BACKENDS
from files import seconds_of, write_sources

OFF = "[undo]\nenabled = false\n"


def undo(bench):
    box = bench.box
    write_sources(bench, "tree", 15_000)
    for backend in BACKENDS:
        remove = [*bench.cordon(backend), "rm", "-r", "tree"]
        samples = {"Removing, unconfined": [], "Removing, with undo off": []}
        samples |= {"Removing": [], "Undoing that": []}
        for _ in range(3):
            box.sh("cp -a tree one; cp -a tree two; sync")
            samples["Removing, unconfined"].append(seconds_of(bench, ["rm", "-r", "one"])[0])
            box.configure(OFF)
            box.ok("true")  # It drops the record.
            samples["Removing, with undo off"].append(seconds_of(bench, [*remove[:-1], "two"])[0])
            box.configure("")
            samples["Removing"].append(seconds_of(bench, remove)[0])
            samples["Undoing that"].append(seconds_of(bench, [box.program, "undo"])[0])
        rows = {name: statistics.median(times) * 1000 for name, times in samples.items()}
        bench.show(f"15,000 files on disk, {backend}", rows, "ms")

    box.write(box.out / "cordon/config.toml", OFF)
    usual = bench.cordon("namespaces")
    commands = {}
    for title, line in [("Changing nothing", ["true"]), ("Touching a file", ["touch", "README"])]:
        commands[title] = [*usual, *line]
        commands[f"{title}, with undo off"] = [
            *["env", f"XDG_CONFIG_HOME={box.out}", f"XDG_STATE_HOME={box.out}/state"],
            *commands[title],
        ]
        commands[title] = ["env", *commands[title]]
    bench.show("A launch", bench.milliseconds(commands, 5, 100), "ms")
