"""Promise 2: ordinary work runs under the default policy, and Cordon says nothing."""

import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import BACKENDS, SOURCE


def test_a_meson_build_of_cordon_itself(user_box):
    shutil.copytree(
        SOURCE, user_box.root / "source", ignore=shutil.ignore_patterns(".git", "build", "build-*")
    )
    user_box.sh(f"cp -r {user_box.root}/source cordon")
    assert "Linking" in user_box.quietly(
        "cd cordon && meson setup b -Doptimization=0 && ninja -C b plugins/filter-generator",
    )


def test_npm_installs_from_a_tarball(user_box):
    package = {
        "name": "dep",
        "version": "1.0.0",
        "bin": "cli.js",
        "scripts": {"postinstall": "touch built"},
    }
    user_box.write("dep/package.json", json.dumps(package))
    user_box.write("dep/cli.js", "#!/usr/bin/env node\nconsole.log('from dep')")
    user_box.write("package.json", "{}")
    line = "npm pack --silent ./dep && rm -r dep && npm install --silent --no-audit ./dep-1.0.0.tgz && npx dep"
    assert user_box.quietly(line).endswith("from dep\n")


def test_a_python_venv_with_multiprocessing_and_asyncio(user_box):
    user_box.write(
        "work.py",
        """import asyncio, multiprocessing as mp
async def main():
    server = await asyncio.start_server(lambda r, w: w.write(b"hi\\n"), "localhost", 0)
    reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname()[:2])
    await (await asyncio.create_subprocess_exec("true")).wait()
    print(await reader.readline())
if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        with mp.get_context(method).Pool(2) as pool:
            print(sum(pool.map(abs, range(10))))
    with mp.Manager() as manager:
        print(manager.list([1]))
    asyncio.run(main())
""",
    )
    assert (
        user_box.quietly("python3 -m venv .venv && .venv/bin/python work.py")
        == "45\n45\n45\n[1]\nb'hi\\n'\n"
    )


def test_a_cargo_build_with_the_toolchain_under_home(make_box):
    cargo = shutil.which("cargo")
    if not cargo:
        pytest.skip("cargo is not installed")
    for backend in BACKENDS:
        box = make_box("user", backend)
        sysroot = Path(os.popen("rustc --print sysroot").read().strip())
        mounted = box.home / ".rustup/toolchains/stable"
        box.sh(f"mkdir -p {mounted}")
        assert os.system(f"mount --rbind {sysroot} {mounted}") == 0
        try:
            box.write(box.home / ".cargo/credentials.toml", "token")
            box.env["PATH"] = f"{mounted}/bin:/usr/bin:/bin"
            assert (
                box.quietly("cargo new -q --vcs git app && cd app && cargo run -q")
                == "Hello, world!\n"
            )
            box.refuses("cat ~/.cargo/credentials.toml")
        finally:
            assert os.system(f"umount -l {mounted}") == 0


def test_a_toolchain_on_path_brings_its_libraries_and_nothing_else(box):
    box.write(
        box.home / "tools/lang/bin/lang", '#!/bin/sh\ncat "$(dirname "$0")/../lib/runtime"', 0o755
    )
    box.write(box.home / "tools/lang/lib/runtime", "runs")
    box.write(box.home / "tools/lang/token", "secret")
    box.env["PATH"] = f"{box.home}/tools/lang/bin:{box.home}:/usr/bin:/bin"
    assert box.quietly("lang") == "runs"
    box.refuses("cat ~/tools/lang/token")


def test_java_compiles_and_runs(user_box):
    user_box.write(
        "A.java",
        'class A { public static void main(String[] a) throws Exception { java.io.File.createTempFile("abc", ""); System.out.println("java"); } }',
    )
    assert user_box.quietly("javac A.java && java A") == "java\n"


def test_an_mcp_server_talks_over_stdio(box):
    box.write(
        "server.js",
        """require("readline").createInterface({input: process.stdin}).on("line", line => {
        const {id, params} = JSON.parse(line);
        console.log(JSON.stringify({jsonrpc: "2.0", id, result: {protocolVersion: params.protocolVersion}}));
    });""",
    )
    server = box.start(box.argv(["node", "server.js"]))
    for number in range(3):
        request = {
            "jsonrpc": "2.0",
            "id": number,
            "method": "initialize",
            "params": {"protocolVersion": "1"},
        }
        print(json.dumps(request), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == number
    assert server.communicate() == ("", "") and server.returncode == 0


def test_npm_and_pip_keep_the_users_mirror_and_not_its_login(user_box, web):
    box = user_box
    box.write(
        box.home / ".npmrc",
        "\ufeffregistry = http://me:hunter2@ok.test/path-token/\r\n//ok.test/:_authToken=hunter2\r\n",
    )
    box.write(
        box.home / ".pip/pip.conf",
        "[global]\nindex-url = http://me:a,hunter2,b@ok.test/simple\n[download]\nindex-url = x\n",
    )
    box.env["GOPROXY"] = "https://me:hunter2@ok.test/go,direct"
    show = "cat $NPM_CONFIG_USERCONFIG; echo $PIP_INDEX_URL $GOPROXY"
    assert box.ok(show) == "registry=http://ok.test/\nhttp://ok.test/ https://ok.test/,direct\n"
    assert box.ok(show, "allow connect ok.test") == (
        "registry=http://ok.test/path-token/\nhttp://ok.test/simple https://ok.test/go,direct\n"
    )
    assert (
        box.ok("env | grep -c ok.test || :", "deny read ~/.npmrc ~/.pip", "deny env GO*") == "0\n"
    )

    line = "npm view --fetch-retries 0 private-package"
    assert "fix: allow connect ok.test\n" in box.run(line, "use registries/npm").stderr
    assert "`use auth/npm`" in box.run(line, "allow connect ok.test").stderr
    assert "/path-token/private-package" in (web / "access.log").read_text()
    box.write("package.json", "{}")
    assert "allow connect ok.test:80\n" in box.sh("cordon init")


@pytest.mark.parametrize(
    "name, value",
    [
        ("GOPROXY", "no.test/hunter2"),
        ("GOPROXY", "https://me:a,hunter2,b@ok.test"),
        ("PIP_INDEX_URL", "https://ok.test/simple?token=hunter2"),
        ("PIP_INDEX_URL", "https://hunter2/x@ok.test/simple"),
        ("npm_config_registry", "https://asked.test/hunter2/"),
        ("npm_config_registry", "https://ok.test/ ; hunter2"),
    ],
)
def test_no_spelling_of_a_mirror_gives_its_login_away(plain, name, value):
    shown = plain.ok(f"echo ${name}", "allow connect ok.test", "ask connect *", env={name: value})
    assert shown.startswith("http") and "hunter2" not in shown


def test_a_variable_that_is_named_beats_a_modules_value(plain):
    env = {"MAVEN_OPTS": "mine"}
    assert plain.ok("echo $MAVEN_OPTS", "allow env MAVEN_OPTS", env=env) == "mine\n"
    assert "maven.repo.local" in plain.ok("echo $MAVEN_OPTS", "allow env *", env=env)
