"""Every command but `run`, on small and large inputs."""

import json
import subprocess

from bench import BUILD

KINDS = [
    "allow write ../project-{}/src",
    "deny read part-{}/**/*.pem",
    "allow connect host-{}.example.com",
    "allow env NAME_{}",
]


def session_with_an_editor(policy):
    document = {"uri": f"file://{policy}", "text": policy.read_text()}
    messages = [
        {"id": 1, "method": "initialize", "params": {}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    ]
    return "".join(f"Content-Length: {len(t)}\r\n\r\n{t}" for t in map(json.dumps, messages))


def lines_for(bench, count):
    rules = [KINDS[n % len(KINDS)].format(n) for n in range(count)]
    old, new = (
        bench.file("cordon 1\nuse workspace-write\n" + "\n".join(some) + "\n")
        for some in (rules[1:], rules)
    )
    hosts = [f"host-{n}.example.com" for n in range(count)]
    settings = bench.file(json.dumps({"network": {"allowedDomains": hosts}}))
    event = {"session_id": "s", "cwd": str(bench.box.work), "tool_name": "Bash"}
    event["tool_input"] = {"command": "make; " * count}
    record = {"format": 1, "time": "", "run": "r", "event": "outcome", "status": 0, "note": ""}
    log = bench.file((json.dumps(record) + "\n") * count * 10)
    config = bench.box.out / f"config{count}"
    bench.box.write(config / "cordon/config.toml", f'audit-log = "{log}"\n')
    project = bench.box.write(bench.box.home / f"p{count}/policy.cordon", new.read_text()).parent
    bench.box.sh("cordon trust --yes", cwd=project)
    return {
        **{
            words.split()[0]: f"cordon {words} --policy {new}"
            for words in (
                "check",
                "explain write a",
                "policy",
                "compile --backend namespaces",
                "export --to srt --accept-losses",
            )
        },
        "learn": f"cordon learn --policy {new} -- true",
        "fmt": f"cordon fmt {new}",
        "diff": f"cordon diff {new} {old}",
        "trust": f"env -C {project} cordon trust --yes",
        "allow": f"env -C {project} cordon allow env ONE_MORE",
        "import": f"cordon import --from srt {settings}",
        "hook": f"cordon hook claude < {bench.file(json.dumps(event))}",
        "lsp": f"cordon lsp < {bench.file(session_with_an_editor(new))}",
        "log": f"env XDG_CONFIG_HOME={config} cordon log",
    }


def time_lines(bench, lines, runs, **options):
    commands = {name: ["sh", "-c", f"exec {line}"] for name, line in lines.items()}
    return bench.milliseconds(commands, runs, 3, **options)


def commands(bench):
    for count, runs in ((10, 20), (1000, 2), (10_000, 1)):
        times = time_lines(bench, lines_for(bench, count), runs)
        bench.show(f"Commands on {count:,} rules, with the shell that starts them", times, "ms")
    others = {name: f"cordon {name}" for name in ("status", "verify", "completions bash", "init")}
    times = time_lines(bench, others, 3, prepare=["-p", "rm -f policy.cordon"])
    bench.show("The other commands", times, "ms")
    bench.box.sh("rm policy.cordon")
    lines = subprocess.run(
        [BUILD / "tests/bench-core"], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    bench.show("The core", {line.split()[0]: float(line.split()[1]) for line in lines}, "ms")
