"""A package manager whose settings are hidden still goes to the user's registry."""

import pytest
from support import peers

MIRROR = "allow connect ok.test"
PROGRAMS = f"allow read {peers.MODULES.parent}"
MAVEN = "mvn -B com.acme:tool:1:run"
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>a</groupId><artifactId>b</artifactId><version>1</version></project>"""
LOGIN = "me:hunter2@ok.test"


def goes_to_mirror(box, web, line, path):
    """`line` asks the mirror for `path`, tries no other host, and sees no login."""
    look = "env; find $TMPDIR/.cordon-* $XDG_CACHE_HOME -maxdepth 3 -type f | xargs cat"
    result = box.run(f"({look}) 2> /dev/null | grep -a hunter2; {line}", MIRROR, PROGRAMS)
    assert f"ok.test {path}" in (web / "access.log").read_text(), result
    assert "refused connect" not in result.stderr and "hunter2" not in result.stdout, result


def test_maven(user_box, web):
    user_box.write(
        user_box.home / ".m2/settings.xml",
        f"""\ufeff<?xml version="1.0"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
        <!-- hunter2 --><servers><server><id>m</id><password>hunter2</password></server></servers>
        <mirrors><mirror><id>m</id><mirrorOf>central</mirrorOf>
          <url>http://{LOGIN}/maven</url></mirror></mirrors>
        <profiles><profile><properties><key>hunter2</key></properties></profile></profiles>
        </settings>""",
    )
    user_box.write("pom.xml", POM)
    goes_to_mirror(user_box, web, MAVEN, "/maven/com/acme/tool/1/")


def test_maven_settings_that_cannot_be_read_lead_nowhere(plain):
    plain.write(plain.home / ".m2/settings.xml", "<settings><mirrors>")
    plain.write("pom.xml", POM)
    said = plain.run(MAVEN).stderr
    assert "a mirror whose address Cordon could not read" in said and "apache.org" not in said


def test_gradle(plain, web):
    box = plain
    box.write(
        box.home / ".gradle/init.d/mirror.gradle",
        """allprojects { repositories {
            all { if (it.url.host != 'ok.test') remove it }
            maven { url 'http://ok.test/gradle'; credentials { password 'hunter2' } }
        } }""",
    )
    box.write(
        "build.gradle",
        """repositories { mavenCentral() }
        configurations { wanted }
        dependencies { wanted 'com.acme:tool:1' }
        task fetch { doLast { configurations.wanted.resolve() } }""",
    )
    goes_to_mirror(box, web, "gradle --no-daemon -q fetch", "/gradle/com/acme/tool/1/")


def test_gradle_is_given_each_address_only_for_its_own_use(plain):
    plain.write(
        plain.home / ".gradle/init.gradle",
        """def corporate = 'http://ok.test/all'
        beforeSettings { it.pluginManagement.repositories { maven { url = 'http://ok.test/p' } } }
        allprojects { publishing { repositories { maven { url = System.getenv('UP') } } } }
        """,
    )
    show = "echo $CORDON_GRADLE_PLUGIN_MIRRORS, $CORDON_GRADLE_MIRRORS"
    assert plain.ok(show, MIRROR) == "also http://ok.test/p,\n"
    plain.write(
        plain.home / ".gradle/init.d/more.gradle",
        "allprojects { repositories { clear(); maven { url corporate } } }",
    )
    assert plain.ok(show, MIRROR) == "also http://ok.test/p, only http://ok.test/all\n"


def test_yarn(plain, web):
    plain.write(
        plain.home / ".yarnrc",
        f'registry "http://{LOGIN}/all/"\n"@acme:registry" "http://ok.test/acme/"\n',
    )
    plain.write("package.json", "{}")
    yarn = f"node {peers.TOOLS}/yarn/bin/yarn.js"
    goes_to_mirror(plain, web, f"{yarn} add tool", "/all/tool")
    goes_to_mirror(plain, web, f"{yarn} add @acme/tool", "/acme/@acme")


def test_a_later_yarn(plain, web):
    settings = "npmRegistryServer: http://ok.test/all\nunsafeHttpWhitelist: [ok.test]\n"
    plain.write(plain.home / ".yarnrc.yml", settings)
    plain.write("package.json", "{}")
    goes_to_mirror(
        plain, web, f"node {peers.TOOLS}/@yarnpkg/cli-dist/bin/yarn.js add tool", "/all/tool"
    )


def test_pnpm(plain, web):
    plain.write(plain.home / ".config/pnpm/rc", f"registry=http://{LOGIN}/all/\n")
    goes_to_mirror(plain, web, f"node {peers.TOOLS}/pnpm/bin/pnpm.mjs add tool", "/all/tool")


def test_later_yarns_get_a_variable_unless_the_project_has_chosen(plain):
    plain.write(
        plain.home / ".yarnrc.yml",
        """npmAuthToken: hunter2\r
npmScopes:\r
  acme:\r
    npmRegistryServer: 'http://ok.test/acme' # ours\r
npmRegistryServer: "http://ok.test/all"\r
""",
    )
    show = "echo $YARN_NPM_REGISTRY_SERVER"
    assert plain.ok(show, MIRROR) == "http://ok.test/all\n"
    plain.write(".yarnrc.yml", "npmRegistryServer: http://no.test\n")
    assert plain.ok(show, MIRROR) == "\n"
    plain.write("package.json", '{"dependencies": {"@acme/tool": "1"}}')
    assert plain.ok(show, MIRROR) == "http://ok.test/acme\n"


@pytest.mark.skipif(not peers.UV.exists(), reason="uv is not installed")
def test_uv(user_box, web):
    user_box.write(
        user_box.home / ".config/uv/uv.toml",
        f'[[index]]\nurl = "http://{LOGIN}/simple"\ndefault = true\n',
    )
    user_box.env["PATH"] += f":{peers.UV.parent}"
    goes_to_mirror(user_box, web, "uv venv -q --clear && uv pip install tool", "/simple/tool/")


def test_cargo_and_a_link_planted_in_its_home(plain):
    settings = plain.write(
        plain.home / ".cargo/config.toml",
        f"""[source.crates-io]\nreplace-with = "ours"
[registries.ours]\nindex = "sparse+http://{LOGIN}/crates/"\ntoken = "hunter2"\n""",
    )
    plain.ok(f"rm -r $CARGO_HOME && ln -s {plain.out} $CARGO_HOME")
    given = plain.ok("cat $CARGO_HOME/config.toml", MIRROR)
    assert "sparse+http://ok.test/crates/" in given and "hunter2" not in given
    assert not (plain.out / "config.toml").exists()
    settings.unlink()
    plain.ok("test ! -e $CARGO_HOME/config.toml")
