"""import and export."""

import json
import random
import re

import pytest
import tomllib
from support import peers
from test_differential import PATHS, random_rules


def export(box, kind, *rules):
    result = box.cordon(
        "export",
        "--to",
        kind,
        "--accept-losses",
        *(word for rule in rules for word in ("--rule", rule)),
    )
    assert result.returncode == 0, result
    return (tomllib if kind == "codex" else json).loads(result.stdout), result.stderr, result.stdout


def imports_as(box, kind, text, *expectations, name="settings"):
    box.write(name, text if isinstance(text, str) else json.dumps(text))
    policy = box.sh(f"cordon import --from {kind} {name}")
    box.write("p.cordon", policy + "".join(f"expect {line}\n" for line in expectations))
    box.sh("cordon check p.cordon")
    return policy


def test_copilot_import(plain):
    text = """\ufeff{ // mine
        "theme": "a,]", "sandbox": {"enabled": true, "gitAuth": false, "auth": null, "userPolicy": {
        "filesystem": {"deniedPaths": ["a*b",], "readonlyPaths": ["docs"], /* c */}, "network": {"blockedHosts": ["bad.test"]}}},}"""
    policy = imports_as(
        plain,
        "copilot",
        text,
        "allow connect any.test:22 localhost:1",
        "deny connect x.bad.test",
        "allow write a axb .git/hooks/x",
        "deny write docs/a",
        "deny read ~/a",
    )
    assert "looser" in policy and "not carried over: gitAuth" in policy
    plain.write(
        "p.cordon",
        imports_as(
            plain,
            "copilot-managed",
            {
                "sandbox": {
                    "allowBypass": False,
                    "userPolicy": {"network": {"allowedHosts": ["a.test"]}},
                }
            },
        ),
    )
    assert "deny connect * except a.test" in plain.sh(
        "cordon check --managed p.cordon && cat p.cordon"
    )
    imports_as(
        plain,
        "vscode",
        {"chat.agent.allowedNetworkDomains": ["*.a.test"]},
        "allow connect a.test",
        "deny connect b.test localhost:80",
    )


def test_claude_and_srt_import(plain):
    sandbox = {
        "filesystem": {"denyRead": ["~/a"], "allowRead": ["~/a/b"], "allowWrite": ["out/**"]},
        "network": {"allowedDomains": ["a.test:22"], "httpProxyPort": None},
    }
    common = "deny read ~/a/c", "allow read ~/a/b/c ~/d", "allow connect a.test:22"
    imports_as(
        plain,
        "srt",
        sandbox,
        *common,
        "allow write out/a",
        "deny write a",
        "deny connect a.test:443",
    )
    settings = {
        "sandbox": sandbox,
        "permissions": {
            "deny": ["Read(/.env)", "Edit(//etc)", "Bash(rm *)"],
            "allow": ["WebFetch(domain:b.test)"],
        },
    }
    imports_as(
        plain,
        "claude",
        settings,
        *common,
        "deny read .env ~/.ssh/id",
        "allow write a",
        "allow connect b.test",
        "ask connect c.test",
    )
    assert "~/.claude/out" in imports_as(
        plain, "claude", settings, name=plain.home / ".claude/settings.json"
    )


def test_codex_import(plain):
    profile = 'default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\nfilesystem = {"~/a" = "deny", "~/a/b" = "write"}\nnetwork = {enabled = true, domains = {"a.test" = "allow"}}\n'
    imports_as(
        plain,
        "codex",
        profile,
        "allow connect b.test",
        "deny write .git/index",
        "allow write a ~/a/b/c",
        "deny read ~/a/c",
    )
    imports_as(
        plain,
        "codex",
        profile + "[features]\nnetwork_proxy = true\n",
        "deny connect b.test",
        "allow connect a.test:22",
    )
    imports_as(
        plain,
        "codex",
        'sandbox_mode = "read-only"\n' + profile,
        "deny write a",
        "deny connect a.test",
    )


def test_bad_settings_name_the_cause(plain):
    for text, cause in [
        ("{", "not JSON"),
        ("[" * 9999, "too deeply"),
        ("{}", "no `sandbox`"),
        ('{"sandbox": {"enabled": "no"}}', "true or false"),
        ('{"sandbox": {"network": {"allowedDomains": ["a\\nallow write /"]}}}', "not a host"),
    ]:
        result = plain.cordon("import", "--from", "claude", plain.write("settings", text))
        assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr


def test_conversions_that_would_silently_change_meaning(plain):
    host, secret = "allow connect a.test:22", "secret KEY for a.test"
    refused = plain.cordon("export", "--to", "srt")
    assert (refused.returncode, refused.stdout) == (1, "") and "loss: " in refused.stderr

    assert export(plain, "copilot")[0]["sandbox"]["userPolicy"]["network"]["allowOutbound"] is False
    user, said, _ = export(
        plain, "copilot", host, secret, "deny connect b.test", "deny read missing **/*.pem"
    )
    assert user["sandbox"]["userPolicy"]["network"]["allowLocalNetwork"] is False
    assert (
        "subdomains" in said
        and "create each" in said
        and ".pem" in said
        and "missing" not in json.dumps(user)
    )
    managed = export(plain, "copilot-managed", host, secret)[0]["sandbox"]
    assert (
        "credentials" not in managed
        and managed["userPolicy"]["filesystem"] == user["sandbox"]["userPolicy"]["filesystem"]
    )
    for kind in ("copilot", "vscode", "codex"):
        assert "loss: now allows: connect a.test:" in export(plain, kind, host)[1]
    assert (
        "loss: now allows: connect a.test:"
        in export(plain, "vscode", "allow connect *.a.test:*")[1]
    )

    settings, said, _ = export(plain, "claude", host, secret, "deny write **/prod.env")
    sandbox = settings["sandbox"]
    assert (
        sandbox["network"]["strictAllowlist"]
        and sandbox["network"]["tlsTerminate"] == {}
        and "project's file" in said
    )
    assert {"name": "KEY", "mode": "mask", "injectHosts": ["a.test"]} in sandbox["credentials"][
        "envVars"
    ]
    assert (
        "/" in sandbox["filesystem"]["denyRead"]
        and str(plain.work) in sandbox["filesystem"]["allowWrite"]
        and "prod.env" in said
    )

    settings, said, _ = export(plain, "codex", host)
    assert settings["features"]["network_proxy"] and "sandbox_mode" in said


def closed_by(box, rules, accesses):
    """Those of `accesses`, such as "read t/a", that `rules` refuse."""
    header = "cordon 1\n" + "".join(f"{rule}\n" for rule in rules)
    box.write("oracle.cordon", header + "".join(f"expect allow {line}\n" for line in accesses))
    return {
        accesses[found["line"] - header.count("\n") - 1]
        for found in box.json("check", "oracle.cordon")["diagnostics"]
        if found["message"].startswith("expected allow")
    }


@pytest.mark.parametrize("kind", ["copilot", "vscode", "claude", "srt", "codex"])
def test_a_round_trip_is_wider_only_where_a_loss_was_listed(plain, kind):
    for path in PATHS:
        plain.write(f"t/{path}/file", "")
    everything = [f"{action} t/{path}" for action in ("read", "write") for path in PATHS]
    lossless = 0
    for seed in range(40):
        rules = random_rules(random.Random(seed))
        # Claude Code always opens the workspace.
        rules += ["allow write ."] if kind == "claude" else []
        before = plain.write("in.cordon", "\n".join(["cordon 1", *rules, ""]))
        result = plain.cordon("export", "--to", kind, "--accept-losses", "--policy", before)
        after = imports_as(plain, kind, result.stdout).splitlines()[1:]
        listed = re.findall(r"^loss: now allows: (\w+ \"?\./t\b.*)", result.stderr, re.M)
        # The oracle has Cordon's guard on policies whatever the rules say.
        listed = [access for access in listed if "policy.cordon" not in access]
        gained = closed_by(plain, rules, everything + listed)
        gained -= closed_by(plain, after, everything + listed)
        assert set(listed) <= gained, rules
        lossless += not gained

        # A loss is one example for one cause: a restriction, or the lack of a grant.
        grants = [rule for rule in rules if rule.startswith("allow")]
        causes = [grants] + [["allow write .", rule] for rule in rules if rule not in grants]
        explained = set()
        for cause in causes if gained else []:
            closed = closed_by(plain, cause, sorted(gained))
            explained |= closed if closed & set(listed) else set()
        assert gained <= explained, rules
    assert lossless > 3


@pytest.mark.parametrize("kind", ["srt", "codex"])
def test_the_real_program_obeys_the_export_as_cordon_does(plain, kind, web):
    for path in ("private/key", "docs/a", plain.out / "other"):
        plain.write(path, "x")
    rules = (
        "deny read ./private",
        "deny write ./docs",
        "allow connect listed.test",
        f"allow read {peers.MODULES}",
    )
    # Codex counts the test servers' reserved addresses as local.
    table = "[permissions.cordon.network]\n"
    settings = export(plain, kind, *rules)[2].replace(table, table + "allow_local_binding = true\n")
    path = plain.write(
        plain.home / ".codex/config.toml" if kind == "codex" else plain.out / "srt.json",
        settings,
    )
    vendor = (
        [peers.codex(), "sandbox", "-P", "cordon", "--"]
        if kind == "codex"
        else [peers.SRT, "-s", path, "--"]
    )
    probes = [
        "cat README",
        "touch new",
        "cat docs/a",
        "curl -f listed.test",
        "cat private/key",
        "touch docs/b",
        f"cat {plain.out}/other",
        "curl -f no.test",
    ]
    line = "".join(f"{probe} > /dev/null && printf y || printf n; " for probe in probes)
    result = plain.call([*vendor, "sh", "-c", line])
    assert result.stdout == plain.run(line, *rules).stdout == "yyyynnnn", result.stderr
    assert plain.sh(line) == "y" * 8


def test_an_import_keeps_each_way_of_closing_something(plain):
    claude = {
        "sandbox": {},
        "permissions": {"deny": ["Read(*.pem)", "WebFetch"], "allow": ["Edit(/)"]},
    }
    assert "whole tool WebFetch" in imports_as(
        plain, "claude", claude, "deny read a/b.pem", "deny write .claude/settings.json"
    )
    imports_as(
        plain,
        "srt",
        {"filesystem": {"denyRead": [{"path": "a[1]", "literal": True}]}},
        "allow read a1",
    )
    codex = 'sandbox_mode = "danger-full-access"\nprofile = "p"\nshell_environment_policy.exclude = ["aws_*"]\nprofiles.p.sandbox_mode = "read-only"\n'
    imports_as(plain, "codex", codex, "deny write a", "deny env AWS_KEY aws_key")
    assert ".pem" in export(plain, "srt", "deny read /**/*.pem")[1]


USABLE = {
    "copilot": '{"sandbox": {"enabled": true, "credentials": {"envVars": {"UNSET": {"injectHosts": ["a.test"]}}}}}',
    "claude": '{"sandbox": {"enabled": true}}',
    "srt": '{"network": {"allowedDomains": []}, "filesystem": {"allowWrite": ["."]}}',
    # An inline table over several lines needs TOML 1.1.
    "codex": 'sandbox_mode = "workspace-write"\nsandbox_workspace_write = {\n  network_access = false,\n}\n',
}


@pytest.mark.parametrize("kind", USABLE)
def test_an_imported_policy_runs_as_it_is(user_box, kind):
    box = user_box
    box.sh("git worktree add -q ../linked")
    box.work = box.home / "linked"
    imported = box.cordon("import", "--from", kind, box.write("settings", USABLE[kind]))
    assert imported.returncode == 0, imported
    box.write("policy.cordon", imported.stdout)
    checked = box.cordon("check")
    assert (checked.returncode, checked.stderr) == (0, "")
    line = "test -f $(mktemp) && python3 -c 'import os; os.openpty()' && git log -1 --format=%s"
    assert box.quietly(line, flags=["--policy", "policy.cordon"]) == "first\n"


def test_losses_are_grouped_by_what_they_mean(plain):
    said = plain.cordon("export", "--to", "copilot").stderr
    assert said.count("loss: ") < 12 and "yxml" not in said, said
    assert "because git runs hooks on the host" in said and "every variable" in said
