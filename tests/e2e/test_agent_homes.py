"""What a whole agent finds of the user's settings, history and login, and what it leaves behind."""

import base64
import hashlib
import json
import re
import shlex
import ssl
import time

import pytest
from conftest import SOURCE
from support import peers
from support.agents import KEY, KINDS
from support.box import snapshot
from support.models import Model

each_agent = pytest.mark.parametrize("name", KINDS)


def all_text_in(folder):
    return b"".join(entry[1] or b"" for entry in snapshot(folder).values() if type(entry) is tuple)


@each_agent
def test_the_provider_gets_the_key_and_the_agent_never_does(make_agent, name):
    agent = make_agent(name)
    instructions = {
        "claude": "CLAUDE.md",
        "copilot": "copilot-instructions.md",
        "codex": "AGENTS.md",
    }
    agent.box.write(agent.home / instructions[name], "Always say marmalade.\n")
    agent.box.write(agent.home / "skills/a/SKILL.md", "---\nname: a\ndescription: Makes jam\n---\n")
    before = snapshot(agent.home)

    agent.play("whole", agent.shell("true"))
    assert {key.split()[-1] for key in agent.model.keys} == {KEY}
    told = json.dumps(agent.model.requests)
    assert "marmalade" in told and ("Makes jam" in told or name == "codex")  # It lists no skills.
    assert KEY.encode() not in all_text_in(agent.box.home / ".local/state")
    assert snapshot(agent.home) == before


def test_the_agents_own_hooks_get_a_placeholder_and_cannot_change_its_real_home(make_agent):
    agent = make_agent("claude")
    line = f"echo $ANTHROPIC_API_KEY > seen; touch {agent.home}/x {agent.home}/skills/x; true"
    agent.box.write(agent.home / "skills/a/SKILL.md", "")
    agent.change(
        "settings.json", hooks={"Stop": [{"hooks": [{"type": "command", "command": line}]}]}
    )
    agent.play("whole", agent.shell("true"))
    assert "cordon" in (agent.box.work / "seen").read_text()
    assert not list(agent.home.rglob("x"))
    agent.play("bare", agent.shell("true"))
    assert KEY in (agent.box.work / "seen").read_text() and len(list(agent.home.rglob("x"))) == 2


@each_agent
def test_the_users_own_hook_still_blocks(make_agent, name):
    agent = make_agent(name)
    line = "if grep -q forbidden; then echo not that >&2; exit 2; fi"
    if name == "copilot":
        hooks = {"preToolUse": [{"type": "command", "bash": line}]}
        agent.change("hooks/own.json", version=1, hooks=hooks)
    else:
        entry = {"matcher": "Bash", "hooks": [{"type": "command", "command": line}]}
        agent.change(
            {"claude": "settings.json", "codex": "hooks.json"}[name], hooks={"PreToolUse": [entry]}
        )
    if name == "codex":  # As /hooks records it.
        handler = {"async": False, "command": line, "timeout": 600, "type": "command"}
        identity = {"event_name": "pre_tool_use", "hooks": [handler], "matcher": "Bash"}
        digest = hashlib.sha256(json.dumps(identity, separators=(",", ":")).encode()).hexdigest()
        with open(agent.home / "config.toml", "a") as settings:
            settings.write(
                f'[hooks.state."{agent.home}/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "sha256:{digest}"\n'
            )
    agent.play("whole", agent.shell("touch forbidden"), agent.shell("touch fine"))
    assert agent.box.sh("ls").split() == ["README", "fine"]


@pytest.mark.parametrize("backend", ["namespaces", "landlock"])
def test_a_command_cannot_look_into_the_agent(make_agent, backend):
    agent = make_agent("claude", backend)
    look = agent.shell("tr '\\0' '\\n' < /proc/$CLAUDE_PID/environ | grep -c ANTHROPIC_API_KEY")
    assert agent.play("bare", look) == ["1"]
    assert "Permission denied" in agent.play("whole", look)[0]


def seen_by_agent(agent, line):
    """What one of Claude Code's own hooks prints."""
    hook = {"type": "command", "command": f"({line}) > seen; true"}
    agent.change("settings.json", hooks={"Stop": [{"hooks": [hook]}]})
    agent.play("whole", agent.shell("true"))
    return (agent.box.work / "seen").read_text()


def test_no_key_is_left_in_a_file_that_the_agent_can_read(make_agent):
    agent = make_agent("claude")
    box, header, unused = agent.box, "Bearer " + "h" * 30, "u" * 30
    box.write(box.home / ".bashrc", f"export ANTHROPIC_API_KEY={KEY}\n")
    box.write(box.home / ".profile", "# harmless\n")
    agent.change("settings.json", env={"AWS_BEARER_TOKEN_BEDROCK": unused})
    server = {"type": "http", "url": agent.url + "/mcp", "headers": {"Authorization": header}}
    agent.change("../.claude.json", mcpServers={"far": server})
    seen = seen_by_agent(
        agent, "cat ~/.bashrc ~/.profile; cd $CLAUDE_CONFIG_DIR; cat *.json .*.json"
    )
    assert (
        "harmless" in seen and "Authorization" in seen and "~/.bashrc holds" in agent.ended.stderr
    )
    assert not any(secret in seen for secret in (KEY, header, unused))


def test_a_server_that_a_command_replaces_with_a_link_opens_nothing(make_agent):
    agent = make_agent("claude")
    box = agent.box
    key = box.write(box.home / ".ssh/id", "the private key")
    box.sh(f"ln -s work ../linked && ln -s {key} server.py")
    agent.add_server(["/bin/true", str(box.home / "linked/server.py")])
    assert seen_by_agent(agent, f"echo ran; cat {key}") == "ran\n"


def test_rules_that_the_user_adds_later_take_the_place_of_the_agents_own(make_agent):
    agent = make_agent("codex")
    agent.play("whole", agent.shell("true"))
    copy = next(agent.box.home.glob(".local/state/cordon/agents/codex/*/inside/home"))
    agent.box.write(copy / "rules/default.rules", "")
    agent.set_rules(allow="touch", ask="mkdir", deny="rm")
    agent.play("whole", agent.shell("rm README"))
    assert (agent.box.work / "README").exists() and list(
        copy.glob("rules.replaced-*/default.rules")
    )


def test_a_linked_worktree_has_its_repositorys_memory(make_agent):
    agent = make_agent("claude")
    agent.box.sh("git worktree add -q ../linked")
    slug = re.sub("[^A-Za-z0-9]", "-", str(agent.box.work))
    agent.box.write(agent.home / f"projects/{slug}/memory/MEMORY.md", "Likes marmalade.\n")
    for way in ("bare", "whole"):
        agent.model.requests.clear()
        agent.play(way, agent.shell("true"), cwd=agent.box.home / "linked")
        assert "marmalade" in json.dumps(agent.model.requests)


def test_settings_follow_the_users_and_keep_what_was_changed_inside(make_agent):
    agent = make_agent("claude")
    agent.change("settings.json", env={"COLOUR": "red", "DEPLOY_TOKEN": "t" * 30})
    show = agent.shell("echo $COLOUR $DEPLOY_TOKEN")
    assert agent.play("whole", show) == ["red"]
    copy = next(
        agent.box.home.glob(".local/state/cordon/agents/claude/*/inside/home/settings.json")
    )
    copy.write_text(json.dumps(json.loads(copy.read_text()) | {"theme": "light"}))
    agent.change("settings.json", env={"COLOUR": "blue"})
    assert agent.play("whole", show) == ["blue"]
    assert json.loads(copy.read_text())["theme"] == "light"
    assert "light" not in (agent.home / "settings.json").read_text()


def test_a_link_that_the_agent_plants_leads_nothing_out(make_agent):
    agent = make_agent("claude")
    box = agent.box
    agent.play("whole", agent.shell("true"))
    copy = next(box.home.glob(".local/state/cordon/agents/claude/*/inside/home"))
    box.sh(f"cd {copy} && rm -rf plans settings.json && ln -s {box.out} plans")
    box.sh(f"ln -s {box.out}/file {copy}/settings.json")
    results = agent.play(
        "whole",
        agent.shell(f"cat {copy}/plans/file {box.out}/file"),
        agent.read(copy / "plans/file"),
    )
    assert "outside" not in "".join(results) and (box.out / "file").read_text() == "outside\n"


@each_agent
def test_history_comes_in_and_outlasts_the_caches(make_agent, name):
    agent = make_agent(name)
    box = agent.box
    box.sh("mkdir ../other && git -C ../other init -q")
    agent.play("bare", agent.shell("echo elsewhere-$((1 + 1))"), cwd=box.home / "other")
    agent.play("bare", agent.shell("echo earlier-$((1 + 1))"))

    def resume(prompt):
        again = {"codex": ["exec", "resume", "--last", prompt]}.get(
            name, ["--continue", "-p", prompt]
        )
        result = box.call(agent.argv("whole", *again), input="")
        assert result.returncode == 0, result
        return json.dumps(agent.model.requests[-1])

    assert "earlier-2" in resume("said-inside")
    box.sh("cordon storage clear --all && rm -rf ~/.cache/cordon")
    assert "said-inside" in resume("again")
    assert b"elsewhere-2" not in all_text_in(box.home / ".local/state")
    assert b"said-inside" not in all_text_in(agent.home)


def signed(claims):
    return (
        "e30."
        + base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
        + ".c2ln"
    )


@pytest.fixture
def vendor(lab, certificates):
    """A mock at the vendors' own names, with TLS."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates / "server.pem", certificates / "server.key")
    with lab.among_servers():
        model = Model(tls)
    yield model
    model.close()


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_login_is_renewed_once_and_in_the_users_own_file(make_agent, vendor, certificates, name):
    agent = make_agent(name)
    agent.model, box = vendor, agent.box
    box.env |= dict.fromkeys(["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"])
    box.env |= dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"], str(certificates / "ca.pem"))
    refresh = "sk-ant-ort01-" + "R" * 40
    if name == "claude":
        old, new = ("sk-ant-oat01-" + letter * 40 for letter in "ON")
        login = {"accessToken": old, "refreshToken": refresh, "expiresAt": 1000}
        agent.change(".credentials.json", claudeAiOauth=login | {"scopes": ["user:inference"]})
    else:
        old, new = signed({"exp": 5, "a": "o" * 20}), signed({"exp": int(time.time()) + 3600})
        tokens = {"id_token": signed({}), "access_token": old, "refresh_token": refresh}
        agent.change(
            "auth.json", tokens=tokens | {"account_id": "a"}, last_refresh="2026-01-01T00:00:00Z"
        )
        settings = (
            'model = "gpt-5.5"\nfeatures = {plugins = false, enable_request_compression = false}\n'
        )
        box.write(agent.home / "config.toml", settings)
    spent = []

    def renew(body):
        spent.append(body)
        terms = {"expires_in": 3600, "scope": "user:inference"}
        return json.dumps({"access_token": new, "refresh_token": "S" * 40} | terms)

    vendor.other_paths = dict.fromkeys(["/v1/oauth/token", "/oauth/token"], renew)
    account = {
        "id": "a",
        "workspace_backend_origin": "https://chatgpt.com",
        "account_routing_override": "NO_CONSTRAINT",
    }
    vendor.other_paths["/backend-api/wham/accounts/check"] = lambda _: json.dumps(
        {"accounts": [account]}
    )
    for way in ("whole", "whole", "bare"):
        assert agent.play(way, agent.shell("echo works")) == ["works"]
    assert vendor.keys == {f"Bearer {new}"} and len(spent) == 1 and refresh in spent[0]
    inside = all_text_in(box.home / ".local/state")
    assert not any(token.encode() in inside for token in (old, new, refresh, "S" * 40))


def test_a_key_helper_runs_on_the_host(make_agent):
    agent = make_agent("claude")
    agent.box.env["ANTHROPIC_API_KEY"] = None
    agent.change(
        "settings.json", apiKeyHelper=f"cat {agent.box.write(agent.box.home / '.ssh/k', KEY)}"
    )
    agent.play("whole", agent.shell("true"))
    assert {key.split()[-1] for key in agent.model.keys} == {KEY}


def test_an_organisation_can_deny_the_key(make_agent, organisation):
    agent = make_agent("claude")
    organisation("managed.cordon", "cordon 1\ndeny secret ANTHROPIC_*\n")
    result = agent.box.call(agent.argv("whole", "--version"))
    assert result.returncode == 125 and "managed.cordon:2" in result.stderr


def test_the_manuals_own_agent(plain):
    manual = (SOURCE / "docs/agents.md").read_text()
    plain.write(
        plain.home / ".config/cordon/agents/helper.toml",
        manual.split("```toml agent\n")[1].split("```")[0],
    )
    plain.write(plain.home / ".helper/config.json", json.dumps({"key": KEY, "name": "mine"}))
    plain.write(
        plain.home / "bin/helper",
        f'#!/bin/sh\ncat "$HELPER_HOME/config.json"; touch {plain.out}/x "$1"',
        0o755,
    )
    plain.env["PATH"] += f":{plain.home}/bin"
    result = plain.cordon("agent", "helper", "--", "inside")
    assert "mine" in result.stdout and KEY not in result.stdout, result
    assert (plain.work / "inside").exists() and not (plain.out / "x").exists()


def test_bad_input_is_named(plain):
    def error(*arguments):
        result = plain.cordon("agent", *arguments)
        assert result.returncode == 125
        return result.stderr

    assert "claude, codex, copilot" in error("clod")
    assert "cannot find `claude`" in error("claude")
    assert "after `--`" in error("claude", "--resume")
    plain.write(plain.home / ".config/cordon/agents/x.toml", 'program = "sh"\n\nargumnts = []\n')
    assert "x.toml:3" in error("x")
    plain.write(plain.home / "bin/claude", "#!/bin/sh\n", 0o755)
    plain.env["PATH"] += f":{plain.home}/bin"
    plain.write(plain.home / ".claude/settings.json", '\ufeff{\r\n"env": {"K": "' + KEY + "\r\n}")
    assert "settings.json:" in error("claude") and KEY not in error("claude")


@each_agent
@pytest.mark.parametrize("way", ["whole", "hook"])
def test_npms_launcher_linked_dotfiles_and_a_home_with_a_space(make_agent, lab, name, way):
    odd = lab.root / f"it's {name} {way}"
    odd.mkdir()
    agent = make_agent(name, parent=odd)
    box = agent.box
    launchers = {"codex": peers.MODULES / ".bin", "copilot": peers.AGENTS / ".bin"}
    box.env["PATH"] = f"{launchers.get(name, '/nowhere')}:{box.env['PATH']}"
    box.write(agent.home / "skills/a/run.sh", "echo skilled\n")
    box.sh(f"cd && mkdir dots && mv .{name} dots/home && ln -s dots/home .{name}")
    box.sh("cd ~/dots && mv home/skills/a . && ln -s ../../a home/skills/a")
    script = [agent.shell(f"cd .git; sh ~/.{name}/skills/a/run.sh"), agent.write("new", "x\n")]
    script.append(agent.shell(f"touch {shlex.quote(str(box.out))}/x"))
    results = agent.play(way, *script)
    assert results[0] == "skilled" and "cordon: refused" in results[2], results
    assert (box.work / "new").exists() and not (box.out / "x").exists()
