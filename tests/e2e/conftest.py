import itertools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import agents, servers, tools  # noqa: E402
from support.box import Box  # noqa: E402
from support.lab import Lab, install  # noqa: E402
from support.models import Model  # noqa: E402
from support.terminal import Terminal  # noqa: E402

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CORDON_BUILD", SOURCE / "build"))
BACKENDS = ["namespaces", "bubblewrap", "landlock"]
numbers = itertools.count()


@pytest.fixture(scope="session")
def lab():
    lab = Lab()
    yield lab
    lab.close()


@pytest.fixture(scope="session")
def prefix(lab):
    return install(lab, BUILD)


@pytest.fixture
def make_box(lab, prefix):
    boxes = []

    def make(user="user", backend=None, parent=lab.root):
        root = parent / f"box{next(numbers)}"
        root.mkdir()
        boxes.append(Box(root, prefix, user, backend))
        return boxes[-1]

    yield make
    for box in boxes:
        box.close()
        shutil.rmtree(box.root, ignore_errors=True)


@pytest.fixture(params=itertools.product(BACKENDS, ["user", "root"]), ids="-".join)
def box(request, make_box):
    """On each backend, as each kind of user."""
    return make_box(request.param[1], request.param[0])


@pytest.fixture(params=BACKENDS)
def user_box(request, make_box):
    """On each backend, for tests too slow to repeat as root."""
    return make_box("user", request.param)


@pytest.fixture
def session(user_box):
    """On each backend, with every command in one session."""
    user_box.flags = ["--session", "s"]
    return user_box


@pytest.fixture
def plain(make_box):
    """With no backend named."""
    return make_box()


@pytest.fixture
def terminal(user_box):
    terminal = Terminal(user_box)
    yield terminal
    terminal.close()


@pytest.fixture(scope="session")
def certificates(lab):
    folder = lab.root / "certificates"
    folder.mkdir()
    servers.make_certificates(folder)
    return folder


@pytest.fixture(scope="session")
def session_resolver(lab):
    return servers.Resolver(lab)


@pytest.fixture
def resolver(session_resolver):
    session_resolver.asked.clear()
    return session_resolver


@pytest.fixture
def web(lab, certificates, resolver):
    """nginx on ports 80 and 443. Returns its folder."""
    folder = lab.root / f"web{next(numbers)}"
    folder.mkdir()
    with servers.nginx(lab, folder, certificates):
        (folder / "www/index.html").write_text("welcome\n")
        yield folder


@pytest.fixture
def recorder(lab, certificates, resolver):
    with lab.among_servers():
        server = servers.start_recorder(certificates)
    yield server
    server.close()


@pytest.fixture
def serve(lab, resolver):
    """Starts a small server: among the servers, or with `local`, on the host's own loopback."""
    started = []

    def start(handler=servers.greet, local=False):
        if local:
            started.append(servers.Server(("0.0.0.0", 0), handler))
        else:
            with lab.among_servers():
                started.append(servers.Server(("0.0.0.0", 0), handler))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture(scope="session")
def toolchain(lab):
    mounts = tools.gather(lab.root / "toolchain")
    yield lab.root / "toolchain"
    subprocess.run(["umount", "-l", *mounts], check=True)


@pytest.fixture
def workshop(make_box, toolchain):
    """With every tool on PATH."""
    return tools.equip(make_box(), toolchain)


@pytest.fixture(scope="session")
def agent_programs(lab):
    return agents.gather_programs(lab.root / "agents")


@pytest.fixture
def make_agent(make_box, agent_programs, resolver):
    """A real agent, whose model is a mock on the host's loopback."""
    model = Model()

    def make(name, backend=None, user="user", **where):
        return agents.make_agent(name, make_box(user, backend, **where), model, agent_programs)

    yield make
    model.close()


@pytest.fixture
def organisation(lab):
    """Writes a file into the organisation's folder."""
    folder = Path("/etc/cordon")

    def write(name, text):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        return folder / name

    yield write
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def plugins(lab, prefix):
    """The plain C backend, built against the installed header, and some broken ones."""
    folder = lab.root / "plugins"
    folder.mkdir()
    compiler = [
        "cc",
        "-shared",
        "-fPIC",
        "-std=c11",
        "-pedantic",
        "-Werror",
        f"-I{prefix}/include",
    ]
    source = SOURCE / "tests/plugins/unconfined.c"
    for name, flags in {
        "unconfined": [],
        "future": ["-DCLAIMED_ABI=2"],
        "nameless": ["-Dcordon_backend_v1=other"],
    }.items():
        subprocess.run([*compiler, *flags, source, "-o", folder / f"{name}.so"], check=True)
    (folder / "corrupt.so").write_text("not a library")
    for name in ["unconfined", "future", "nameless", "corrupt", "missing"]:
        (folder / f"{name}.toml").write_text(f'abi = 1\nlibrary = "{name}.so"\n')
    return folder
