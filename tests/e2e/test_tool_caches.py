"""What the user has downloaded is there with no network, and no command can poison it."""

from collections import namedtuple

import pytest
from support import peers, registries, servers
from support.box import snapshot
from support.tools import heavy

URL = registries.ADDRESS
NPM = {"package.json": '{"dependencies": {"dep": "1"}}', ".npmrc": f"registry={URL}/npm/\n"}
REQUIRE = "node -e 'require(\"dep\")'"
POM = f"""<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId>
<parent><groupId>acme</groupId><artifactId>parent</artifactId><version>1</version></parent>
<repositories><repository><id>central</id><url>{URL}/maven</url></repository></repositories></project>"""

# `line` starts afresh and prints `dep`. `offline` is what the tool needs to leave the network alone.
Tool = namedtuple("Tool", "files line offline cache reads_through", defaults=[False])
TOOLS = {
    "npm": Tool(
        NPM,
        f"rm -rf node_modules; npm install -s --no-audit {{}} && {REQUIRE}",
        "--offline",
        ".npm",
    ),
    "pnpm": Tool(
        NPM,
        f"rm -rf node_modules; pnpm install -s {{}} && {REQUIRE}",
        "--offline",
        ".local/share/pnpm",
        True,
    ),
    "yarn": Tool(
        NPM, f"rm -rf node_modules; yarn -s {{}} && {REQUIRE}", "--offline", ".cache/yarn"
    ),
    "yarn4": Tool(
        {
            **NPM,
            ".yarnrc.yml": f"npmRegistryServer: {URL}/npm\nunsafeHttpWhitelist: [ok.test]\nenableTelemetry: false\n",
        },
        f"rm -rf .pnp.* .yarn; yarn4 > /dev/null && yarn4 {REQUIRE}",
        "",
        ".yarn",
    ),
    "bun": Tool(NPM, f"rm -rf node_modules; bun install --silent && {REQUIRE}", "", ".bun"),
    "pip": Tool(
        {},
        f"rm -rf t; python3 -m pip install -qt t --trusted-host ok.test {URL}/simple/dep/dep-1-py3-none-any.whl && python3 t/dep.py",
        "",
        ".cache/pip",
    ),
    "uv": Tool(
        {},
        f"rm -rf t; uv pip install -q {{}} -i {URL}/simple --target t dep && python3 t/dep.py",
        "--offline",
        ".cache/uv",
    ),
    "cargo": Tool(
        {
            "Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n[dependencies]\ndep = "1"\n',
            "src/main.rs": 'fn main() { println!("{}", dep::NAME) }',
            "~/.cargo/config.toml": f'[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+{URL}/crates/"\n',
        },
        "rm -rf target; cargo run -q",
        "",
        ".cargo",
        True,
    ),
    "go": Tool(
        {
            "go.mod": "module m\ngo 1.19\nrequire ok.test/dep v1.0.0\n",
            "m.go": 'package main\nimport ("fmt"; "ok.test/dep")\nfunc main() { fmt.Println(dep.Name) }\n',
            "~/.config/go/env": f"GOPROXY={URL}/go\nGONOSUMDB=ok.test\n",
        },
        "go run -mod=mod .",
        "",
        "go",
        True,
    ),
    "maven": Tool(
        {"pom.xml": POM, "settings.xml": "<settings/>"},
        'MAVEN_OPTS="-Duser.home=$HOME $MAVEN_OPTS" mvn -q -gs settings.xml {} validate > /dev/null && echo dep',
        "-o",
        ".m2",
    ),
    "gradle": Tool(
        {
            "build.gradle": f"""repositories {{ maven {{ url '{URL}/maven' }} }}
            configurations {{ wanted }}
            dependencies {{ wanted 'acme:dep:1' }}
            task show {{ doLast {{ println configurations.wanted.singleFile.name.take(3) }} }}"""
        },
        'GRADLE_OPTS="-Duser.home=$HOME" gradle --no-daemon -q {} show | tail -1',
        "--offline",
        ".gradle/caches/modules-2",
    ),
    "nuget": Tool(
        {
            "a.csproj": '<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>'
            '<ItemGroup><PackageReference Include="dep" Version="1.0.0"/></ItemGroup></Project>',
            "nuget.config": f'<configuration><packageSources><clear/><add key="m" value="{URL}/nuget/index.json" allowInsecureConnections="true"/></packageSources></configuration>',
        },
        "rm -rf obj; dotnet restore -p:NuGetAudit=false --disable-build-servers > /dev/null && echo dep",
        "",
        ".nuget/packages",
        True,
    ),
}


@pytest.fixture
def registry(lab, certificates, resolver, workshop):
    folder = workshop.root / "registry"
    folder.mkdir()
    with servers.nginx(lab, folder, certificates, registries.LOCATIONS):
        registries.publish(folder / "www")
        yield folder


def prepare(box, tool):
    for name, text in tool.files.items():
        box.write(name.replace("~", str(box.home)), text)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[heavy] * (n in ("gradle", "nuget"))) for n in TOOLS]
)
def test_what_was_downloaded_outside_is_there_inside(workshop, registry, name):
    if name == "uv" and not peers.UV.exists():
        pytest.skip("uv is not installed")
    box, tool = workshop, TOOLS[name]
    prepare(box, tool)
    assert box.sh(tool.line.format("")) == "dep\n"
    cache = snapshot(box.home / tool.cache)
    assert cache
    for box.backend in ["namespaces", "landlock"][: 1 + tool.reads_through]:
        assert box.quietly(tool.line.format(tool.offline)) == "dep\n", box.backend
    # Where the tool cannot use the host's cache, it must still be able to fill its own.
    box.backend = "landlock"
    assert box.quietly(tool.line.format(""), "allow connect ok.test") == "dep\n"
    assert snapshot(box.home / tool.cache) == cache
    assert box.sh(tool.line.format(tool.offline)) == "dep\n"


@pytest.mark.parametrize("starts_inside", [True, False])
def test_pnpm_installs_alternate(workshop, registry, starts_inside):
    box = workshop
    prepare(box, TOOLS["pnpm"])
    for turn, line in enumerate(["pnpm install", "pnpm add second", "pnpm remove second"]):
        line += f" -s && {REQUIRE}"
        is_inside = turn % 2 != starts_inside
        assert (
            box.quietly(line, "allow connect ok.test") if is_inside else box.sh(line)
        ) == "dep\n"
    assert not (box.work / ".pnpm-store").exists()


def test_where_pnpm_cannot_add_to_the_store_the_way_on_is_named(workshop, registry):
    box, host = workshop, "allow connect ok.test"
    box.backend = "landlock"
    prepare(box, TOOLS["pnpm"])
    box.sh("pnpm install -s")
    assert "remove node_modules" in box.run("pnpm add second", host).stderr
    box.quietly("rm -r node_modules && pnpm install -s && pnpm add -s second", host)
    assert not (box.work / ".pnpm-store").exists()


def test_playwrights_browsers_are_found(user_box, toolchain):
    box = user_box
    where = f"node -p 'require(\"{toolchain}/lib/daily/node_modules/playwright-core\").chromium.executablePath()'"
    box.write(box.sh(where).strip(), "#!/bin/sh\necho browser\n", 0o755)
    assert box.quietly(f"$({where})", f"allow read {toolchain}") == "browser\n"


@pytest.mark.parametrize(
    "cache, token",
    [
        (".npm/_cacache", ".npm/_logs/debug.log"),
        (".cargo/registry", ".cargo/credentials.toml"),
        (".m2/repository", ".m2/settings.xml"),
        (".gradle/caches/modules-2", ".gradle/gradle.properties"),
        (".nuget/packages", ".nuget/NuGet/NuGet.Config"),
        (".bun/install/cache", ".bunfig.toml"),
    ],
)
def test_a_token_beside_a_cache_stays_hidden(user_box, cache, token):
    package = user_box.write(user_box.home / cache / "package", "good")
    user_box.write(user_box.home / token, "secret")
    user_box.refuses(f"cat ~/{token}")
    assert (
        user_box.ok(f"cat {package}; env | grep ^CORDON_IF; echo evil > {package}; true") == "good"
    )
    assert package.read_text() == "good"


def test_the_users_own_rules_come_first(user_box):
    box = user_box
    package = box.write(box.home / ".cache/pip/package", "old")
    box.ok(f"echo new > {package}", "allow write ~/.cache/pip")
    assert package.read_text() == "new\n"
    assert box.ok("echo $PIP_CACHE_DIR", "set PIP_CACHE_DIR mine") == "mine\n"
    assert box.ok("echo $PIP_CACHE_DIR", "deny read ~/.cache/pip") == "\n"
    assert box.ok("echo $PIP_CACHE_DIR", flags=["--read-only"]) == "\n"
    box.refuses("cat ~/.gitconfig ~/.cache/pip/package", env={"PIP_CACHE_DIR": str(box.home)})


@pytest.mark.parametrize("way", ["cordon run --session s --", "cordon run -- cordon run --"])
def test_the_copy_serves_in_a_session_and_inside_cordon(plain, way):
    package = plain.write(plain.home / ".cache/pip/package", "hosts\n")
    line = "'cat $PIP_CACHE_DIR/package && touch $PIP_CACHE_DIR/new'"
    assert plain.sh(f"{way} sh -c {line}") == "hosts\n"
    assert not package.with_name("new").exists()


def test_a_single_command_gets_a_copy_only_for_the_tools_that_it_may_use(plain):
    package = plain.write(plain.home / ".cargo/registry/package", "hosts\n")
    plain.write("try", f"cat {package}; touch {package}; env | grep NEEDLESS; true")
    result = plain.run("sh try")
    assert result.stdout == "hosts\n" and "Permission denied" in result.stderr
    plain.write("deep/part/Cargo.toml", "")
    plain.sh("git add -A")
    assert plain.quietly("sh try") == "hosts\n"
