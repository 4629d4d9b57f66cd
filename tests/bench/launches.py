"""The time to run /bin/true."""

import shutil
from pathlib import Path

from bench import BACKENDS
from support import peers

BARE = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-all --die-with-parent".split()
PATTERNS = [
    f"**/*.{kind}"
    for kind in "pem key p12 pfx jks kdbx ovpn asc gpg tfstate crt der p8 ppk env".split()
]


def true_under(wrappers):
    return {name: [*wrapper, "/bin/true"] for name, wrapper in wrappers.items()}


def defaults(bench, *rules):
    return {f"Cordon, {backend}": bench.cordon(backend, *rules) for backend in BACKENDS}


def in_session(wrappers):
    return {
        f"{name}, in a session": [*wrapper[:-1], "--session", name, "--"]
        for name, wrapper in wrappers.items()
    }


def launch(bench):
    executor = shutil.copy(peers.mxc(), bench.lab.root)
    bench.box.configure(f'[backends.mxc]\nexecutor = "{executor}"\n')
    hosts = defaults(bench, "use github", "use registries/npm")
    wrappers = {
        "Unconfined": [],
        "Bare bwrap": BARE,
        **defaults(bench),
        **{f"{name}, with hosts": wrapper for name, wrapper in hosts.items()},
        **in_session(defaults(bench)),
        "Cordon, namespaces, with a private folder": bench.cordon(
            "namespaces", f"private {bench.box.out}"
        ),
        "Cordon, mxc": bench.cordon("mxc", "tolerate partial on mxc"),
    }
    quick = bench.milliseconds({**true_under(wrappers), "MXC": bench.mxc_true()}, 60)
    slow = bench.milliseconds(true_under({"Codex": bench.codex(), "srt": bench.srt()}), 3)
    bench.show("Launch", {**quick, **slow}, "ms")
    bench.box.sh("cordon session end --all")
    added = {name: time - quick["Unconfined"] for name, time in quick.items()}
    shares = {name: added[name] / added["MXC"] for name in quick if name.startswith("Cordon")}
    bench.show("What a launch adds, as a share of what MXC adds", shares, "x")
    sizes = {name: bench.output(wrapper, "true")[1] for name, wrapper in defaults(bench).items()}
    bench.show("Largest process", sizes, "MB")

    caches = ".npm/_cacache .cache/pip .cache/uv .cargo/registry go/pkg/mod .m2/repository"
    bench.box.sh(f"mkdir other && cd other && mkdir -p {caches}", cwd=bench.box.root)
    with_caches = {
        f"{name}, with six caches": ["env", f"HOME={bench.box.root}/other", *wrapper]
        for name, wrapper in {**defaults(bench), **in_session(defaults(bench))}.items()
    }
    without = {name: ["env", *wrapper] for name, wrapper in defaults(bench).items()}
    for title, signs in [
        ("none", "README"),
        ("one", "go.mod"),
        ("all", "package.json a.py Cargo.toml pom.xml"),
    ]:
        bench.box.sh(f"touch {signs}")
        times = bench.milliseconds(true_under({**without, **with_caches}), 20)
        bench.show(f"Launch with package caches, of which the project uses {title}", times, "ms")
    bench.box.sh("rm go.mod package.json a.py Cargo.toml pom.xml")
    bench.box.sh("cordon session end --all")

    managed = Path("/etc/cordon/managed.cordon")
    managed.parent.mkdir(exist_ok=True)
    managed.write_text("cordon 1\ndeny connect * except github.com *.corp.example\ndeny bypass\n")
    bench.box.sh("cordon allow connect github.com")
    times = bench.milliseconds({**true_under(defaults(bench)), "MXC": bench.mxc_true()}, 60)
    bench.show("Launch with a trusted policy and an organisation's", times, "ms")
    bench.box.sh("rm policy.cordon")
    managed.unlink()


def rules(bench):
    kinds = ["deny write part{}/**/*.gen", "allow connect host{}.example.com", "allow env NAME_{}"]
    wrappers = {}
    for count in (100, 1000, 10_000):
        many = [kinds[n % len(kinds)].format(n) for n in range(count)]
        wrappers |= {f"{name}, {count:,} rules": w for name, w in defaults(bench, *many).items()}
    bench.show("Launch with many rules", bench.milliseconds(true_under(wrappers), 4), "ms")
    sizes = {name: bench.output(wrapper, "touch x")[1] for name, wrapper in wrappers.items()}
    bench.show("Largest process with many rules", sizes, "MB")


def trees(bench):
    def grow(first, last):
        bench.box.sh(
            f"for d in $(seq {first} {last}); do mkdir -p tree/$d/s; (cd tree/$d/s; seq 1000 | xargs touch); done",
            timeout=900,
        )

    with bench.tmpfs("tree"):
        grow(1, 300)
        denies = "".join(f'"{pattern}" = "deny"\n' for pattern in PATTERNS)
        wrappers = {
            **defaults(bench, "deny read " + " ".join(PATTERNS)),
            "Codex": bench.codex(f'[permissions.p.filesystem.":workspace_roots"]\n{denies}'),
            "srt": bench.srt(PATTERNS),
        }
        times = bench.milliseconds(true_under(wrappers), 2, 3)
        bench.show("Launch with 15 read patterns over 300,000 files", times, "ms")

        grow(301, 1000)
        bench.box.sh("git init -q ../small")
        wrappers = defaults(bench)
        for name, wrapper in defaults(bench).items():
            wrappers[f"{name}, in an empty workspace"] = ["env", "-C", "../small", *wrapper]
            wrappers[name] = ["env", "-C", ".", *wrapper]
        times = bench.milliseconds(true_under(wrappers), 40)
        bench.show("Launch over a million files", times, "ms")
