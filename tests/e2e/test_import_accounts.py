"""An import carries each key over, or names it."""

import copy
import json

import pytest
from test_vendors import imports_as

LOOSER = "looser than the source: "
SAMPLES = {
    "srt": {
        "network": {"allowedDomains": ["a.test"], "deniedDomains": []},
        "filesystem": {"denyRead": [{"path": "a", "literal": True}], "allowWrite": ["."]},
        "credentials": {"envVars": [{"name": "KEY", "mode": "deny"}]},
    },
    "claude": {
        "sandbox": {"enabled": True, "network": {}, "filesystem": {"deny": [{"path": "a"}]}},
        "permissions": {"deny": []},
    },
    "copilot": {
        "sandbox": {
            "auth": {"git": False},
            "credentials": {"envVars": {"KEY": {"injectHosts": ["a.test"]}}},
            "userPolicy": {"filesystem": {}, "network": {}, "seatbelt": {}},
        }
    },
    "copilot-managed": {"sandbox": {"userPolicy": {"network": {}}}},
    "vscode": {"chat.agent.sandbox.fileSystem.userConfiguredPaths": {}},
    "codex": {
        "default_permissions": "p",
        "features": {"network_proxy": {"enabled": True}},
        "experimental_network": {},
        "permissions": {"filesystem": {}, "p": {"extends": ":workspace", "network": {}}},
        "sandbox_workspace_write": {},
        "shell_environment_policy": {},
    },
}


def as_toml(value):
    if not isinstance(value, dict):
        return json.dumps(value)
    return "{" + ", ".join(f"{json.dumps(k)} = {as_toml(v)}" for k, v in value.items()) + "}"


def text_of(kind, settings):
    if kind != "codex":
        return json.dumps(settings)
    return "".join(f"{key} = {as_toml(value)}\n" for key, value in settings.items())


def tables_in(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            yield from tables_in(inner)


def comments(policy, label):
    return "\n".join(line for line in policy.splitlines() if label in line and line[0] == "#")


@pytest.mark.parametrize("kind", SAMPLES)
def test_an_unknown_key_is_named_wherever_it_stands_and_its_value_is_not(plain, kind):
    assert "# unknown" not in imports_as(plain, kind, text_of(kind, SAMPLES[kind]))
    for number in range(len(list(tables_in(SAMPLES[kind])))):
        settings = copy.deepcopy(SAMPLES[kind])
        list(tables_in(settings))[number]["novelty"] = {"injectHosts": ["hunter2.test"]}
        policy = imports_as(plain, kind, text_of(kind, settings))
        is_a_secrets_name = "secret novelty" in policy
        assert is_a_secrets_name or "novelty" in comments(policy, "#"), settings
        assert is_a_secrets_name or "hunter2" not in policy


def test_a_key_cannot_write_a_rule(plain):
    settings = {"network": {}, "x\nallow write /": 1}
    imports_as(plain, "srt", settings, "deny write /etc/passwd")


@pytest.mark.parametrize(
    "kind, settings, named",
    [
        ("claude", {"sandbox": {}, "permissions": {"deny": ["Bash(rm *)"]}}, "Bash(rm *)"),
        ("claude", {"sandbox": {}, "permissions": {"ask": ["Edit(a)"]}}, "Edit(a)"),
        ("claude", {"sandbox": {"network": {"ask": ["a.test"]}}}, "network.ask"),
        ("srt", {"network": {"denyWrite": ["a.test/x"]}}, "network.denyWrite"),
        ("srt", {"filesystem": {"allowWrite": ["*.log"]}}, "wildcard"),
        ("codex", {"rules": {"prefix_rules": []}}, "rules"),
        ("codex", {"allowed_sandbox_modes": ["read-only"]}, "allowed_sandbox_modes"),
        ("codex", {"features": {"network_proxy": {"mode": "limited"}}}, "network.mode"),
        ("copilot", {"sandbox": {"sandboxMcpServers": True}}, "sandboxMcpServers"),
        ("copilot-managed", {"sandbox": {"allowDevToolAccess": False}}, "allowDevToolAccess"),
        ("vscode", {"chat.agent.sandbox.fileSystem.linux": {"denyRead": ["a"]}}, "linux"),
        ("vscode", {"chat.agent.sandbox.novelty": True}, "chat.agent.sandbox.novelty"),
    ],
)
def test_a_restriction_that_is_left_out_is_called_looser(plain, kind, settings, named):
    assert named in comments(imports_as(plain, kind, text_of(kind, settings)), LOOSER)


def test_an_approved_command_is_not_copied(plain):
    settings = {"sandbox": {}, "permissions": {"allow": ["Bash(curl -u me:hunter2 a.test)"]}}
    policy = imports_as(plain, "claude", settings)
    assert "permissions.allow for Bash" in policy and "hunter2" not in policy


def test_built_in_protections_are_carried_over(plain):
    nested = "deny write sub/.git/hooks/x sub/.git/config sub/.mcp.json sub/.claude/agents/a"
    srt = {"filesystem": {"allowWrite": ["."]}, "allowPty": True}
    imports_as(plain, "srt", srt, nested, "allow write sub/a /dev/ptmx")
    imports_as(
        plain,
        "claude",
        {"sandbox": {"filesystem": {"allowWrite": ["~"]}}},
        nested,
        "deny read ~/.claude/.credentials.json",
        "deny write HEAD objects/a ~/.claude.json ~/.mcp.json ~/.claude/settings.json",
        "allow write ~/notes",
    )


def test_codex_requirements_and_variables_are_carried_over(plain):
    plain.write(plain.home / "private/key", "secret")
    imports_as(plain, "codex", '[permissions.filesystem]\ndeny_read = ["~/private"]\n')
    assert plain.run("cat ~/private/key", flags=["--policy", "p.cordon"]).returncode == 1
    assert plain.sh("cat ~/private/key") == "secret"

    variables = "[shell_environment_policy]\n"
    imports_as(plain, "codex", variables + 'inherit = "core"', "allow env PATH", "deny env MINE")
    imports_as(plain, "codex", variables + 'inherit = "none"', "deny env PATH")
    imports_as(plain, "codex", variables + 'include_only = ["a*"]', "allow env AB", "deny env B")
    imports_as(
        plain,
        "codex",
        'sandbox_mode = "workspace-write"\nsandbox_workspace_write.network_access = true\n'
        '[experimental_network]\nenabled = true\nallowed_domains = ["a.test"]\n',
        "allow connect a.test",
        "deny connect b.test",
        "deny write .aws/config",
    )
