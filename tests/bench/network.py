"""Through the gateway."""

from bench import BACKENDS, HOST
from support.box import PYTHON

AT_ONCE = """
import resource, socket, sys, time
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
address, start = (socket.gethostbyname(sys.argv[1]), 80), time.monotonic()
streams = [socket.create_connection(address) for _ in range(int(sys.argv[2]))]
for stream in streams: stream.send(b"GET /small HTTP/1.0\\r\\n\\r\\n")
assert all(b" 200 " in stream.recv(999) for stream in streams)
print(time.monotonic() - start)
"""


def gateway(bench):
    many = [f"allow connect host{n}.example.com" for n in range(10_000)]
    network = f'[permissions.p.network]\nenabled = true\nallow_local_binding = true\ndomains = {{ "{HOST}" = "allow" }}\n'
    wrappers = {
        "Unconfined": [],
        **{f"Cordon, {b}": bench.cordon(b, f"allow connect {HOST}") for b in BACKENDS},
        "Cordon, namespaces, 10,000 host rules": bench.cordon(
            "namespaces", f"allow connect {HOST}", *many
        ),
        "Codex": bench.codex(network),
        "srt": bench.srt(),
    }
    with bench.web():
        seconds, sizes = bench.transfers(wrappers, f"http://{HOST}/large")
        bench.show(
            "1 GiB from nginx",
            {name: (1 << 30) / value / 1e9 for name, value in seconds.items()},
            "GB/s",
        )
        bench.show("Largest process meanwhile", sizes, "MB")
        seconds, _ = bench.transfers(
            wrappers, f"-H 'Connection: close' 'http://{HOST}/small?[1-500]'"
        )
        bench.show(
            "A request on a new connection",
            {name: value * 1000 for name, value in seconds.items()},
            "ms",
        )


def connections(bench):
    script = bench.box.write("at_once.py", AT_ONCE)
    times, sizes = {}, {}
    with bench.web():
        for backend in BACKENDS:
            wrapper = bench.cordon(backend, f"allow connect {HOST}")
            for count in (200, 2000):
                name = f"Cordon, {backend}, {count:,}"
                runs = [
                    bench.output(wrapper, f"{PYTHON} {script} {HOST} {count}") for _ in range(3)
                ]
                times[name] = sorted(float(lines[0]) for lines, _ in runs)[1] * 1000
                sizes[name] = max(size for _, size in runs)
    bench.show("Connections open at once", times, "ms")
    bench.show("Largest process with those", sizes, "MB")


def secrets(bench):
    bench.box.env["TOKEN"] = "dummy-token-0123456789abcdefghij"
    masking = {"envVars": [{"name": "TOKEN", "mode": "mask", "injectHosts": [HOST]}]}
    wrappers = {
        "Unconfined": [],
        "Cordon, namespaces": bench.cordon(
            "namespaces", f"allow connect {HOST}", f"secret TOKEN for {HOST}"
        ),
        "srt": bench.srt(network={"tlsTerminate": {}}, credentials=masking),
    }
    with bench.web():
        for title, options in (
            ("one connection", f"'https://{HOST}/small?[1-1000]'"),
            ("new connections", f"-H 'Connection: close' 'https://{HOST}/small?[1-50]'"),
        ):
            seconds, _ = bench.transfers(
                wrappers, f'-H "Authorization: Bearer $TOKEN" {options}', 3
            )
            bench.show(
                f"Requests with a secret, on {title}",
                {name: 1 / value for name, value in seconds.items()},
                "/s",
            )
        bench.show(
            "Launch with a secret",
            bench.milliseconds(
                {"Cordon, namespaces": [*wrappers["Cordon, namespaces"], "/bin/true"]}, 20
            ),
            "ms",
        )
