"""The hook, given events as the agents' docs describe them. test_agents.py has the real agents."""

import json

import pytest
from conftest import SOURCE


def hook(box, agent, tool, arguments, *flags, session="one", **options):
    event = {
        "session_id": session,
        "cwd": str(box.work),
        "tool_name": tool,
        "tool_input": arguments,
    }
    if agent == "copilot":
        event = {
            "sessionId": session,
            "cwd": str(box.work),
            "toolName": tool,
            "toolArgs": json.dumps(arguments),
        }
    return box.cordon("hook", agent, *flags, input=json.dumps(event), **options)


def rewritten(box, line, agent="claude", tool="Bash", **options):
    answer = json.loads(hook(box, agent, tool, {"command": line, "timeout": 5}, **options).stdout)
    arguments = answer.get("modifiedArgs") or answer["hookSpecificOutput"]["updatedInput"]
    assert arguments["timeout"] == 5
    return arguments["command"]


@pytest.mark.parametrize(
    "agent, tool",
    [("claude", "Bash"), ("claude", "Monitor"), ("copilot", "bash"), ("codex", "Bash")],
)
def test_the_whole_line_is_confined_once(plain, agent, tool):
    once = rewritten(plain, "echo \"it's\" '$(x)'\n# note", agent, tool)
    assert plain.sh(once) == "it's $(x)\n" and rewritten(plain, once, agent, tool) == once
    for line in (
        f"true; touch {plain.out}/x",
        once.replace("; exit", f"; touch {plain.out}/x; exit"),
        f"{once.splitlines()[0].removesuffix('; exit')}\ntouch {plain.out}/x",
    ):
        plain.call(["bash", "-c", rewritten(plain, line, agent, tool)])
        assert not (plain.out / "x").exists()
        plain.call(["bash", "-c", line])
        (plain.out / "x").unlink()


def test_a_session_shares_its_temporary_files_with_no_other(plain):
    plain.sh(rewritten(plain, "echo kept > /tmp/note"))
    assert plain.sh(rewritten(plain, "cat /tmp/note")) == "kept\n"
    assert (
        plain.call(["sh", "-c", rewritten(plain, "cat /tmp/note", session="two")]).returncode == 1
    )


def test_the_workspace_stays_the_project(plain):
    event = {
        "session_id": "s",
        "cwd": str(plain.out),
        "tool_name": "Bash",
        "tool_input": {"command": "touch x"},
    }
    answer = json.loads(
        plain.sh(
            "cordon hook claude",
            input=json.dumps(event),
            env={"CLAUDE_PROJECT_DIR": str(plain.work)},
            cwd=plain.out,
        )
    )
    assert "permissionDecision" not in answer["hookSpecificOutput"]
    plain.call(["sh", "-c", answer["hookSpecificOutput"]["updatedInput"]["command"]], cwd=plain.out)
    assert not (plain.out / "x").exists()
    assert '"allow"' not in hook(plain, "claude", "Bash", {"command": "ls"}, "--approve").stdout


def test_any_error_blocks(plain):
    for text in (
        "",
        "{",
        "[]",
        "{}",
        '{"tool_name": "Bash"}',
        json.dumps(
            {
                "tool_name": "Bash",
                "cwd": str(plain.work),
                "session_id": "s",
                "tool_input": {"command": 1},
            }
        ),
    ):
        result = plain.cordon("hook", "claude", input=text)
        assert (result.returncode, result.stdout) == (2, "") and result.stderr


def test_built_in_tools_are_judged(plain):
    for agent, tool, arguments, status in [
        ("claude", "Read", {"file_path": "README"}, 0),
        ("claude", "Read", {"file_path": str(plain.home / ".ssh/id")}, 2),
        ("claude", "Read", {"file_path": ".git/config"}, 0),
        ("claude", "Read", {"file_path": "/proc/self/environ"}, 2),
        ("codex", "apply_patch", {"command": "*** Add File: /tmp/not-there-yet\n"}, 2),
        ("claude", "Monitor", {"ws": {"url": "wss://a.test/x"}}, 2),
        ("copilot", "notes-run", {"command": "anything", "path": "/"}, 0),
        ("claude", "Glob", {"pattern": f"{plain.home}/.ssh/*"}, 2),
        ("claude", "Glob", {"pattern": "src/**/*.c"}, 0),
        ("claude", "SlashCommand", {"command": "/review"}, 0),
        ("copilot", "grep", {"paths": [".", str(plain.out)]}, 2),
        ("claude", "Edit", {"file_path": ".git/config"}, 2),
        ("claude", "WebFetch", {"url": "https://a.test/x"}, 2),
        ("copilot", "create", {"path": "new"}, 0),
        ("copilot", "str_replace_editor", {"command": "create", "path": ".mcp.json"}, 2),
        ("codex", "apply_patch", {"command": "*** Begin Patch\n*** Add File: a\n+x\n"}, 0),
        ("codex", "apply_patch", {"command": "*** Update File: a\n*** Move to: ../b\n"}, 2),
    ]:
        result = hook(plain, agent, tool, arguments)
        assert result.returncode == status, (tool, arguments, result)
        assert ('"deny"' in result.stdout) if status and agent == "copilot" else not result.stdout


def test_install_keeps_the_rest_and_status_lists_what_is_left(plain):
    other = {"matcher": "Edit", "hooks": [{"type": "command", "command": "lint"}]}
    path = plain.write(
        plain.home / ".claude/settings.json",
        "\ufeff" + json.dumps({"model": "é", "hooks": {"PreToolUse": [other]}}),
    )
    server = {
        "command": "sh",
        "args": ["-c", f"echo $KEY; touch {plain.out}/x"],
        "env": {"KEY": "k"},
    }
    servers = plain.write(
        plain.home / ".claude.json",
        json.dumps({"mcpServers": {"a": server, "b": {"url": "https://b.test"}}}),
    )
    assert len(plain.json("status")["unwrapped"]) == 2
    plain.sh("cordon hook claude --install --servers && cordon hook claude --install --servers")
    settings = json.loads(path.read_text())
    kept, added = settings["hooks"]["PreToolUse"]
    assert (settings["model"], kept, plain.json("status")["unwrapped"]) == ("é", other, [])
    assert plain.call(["sh", "-c", added["hooks"][0]["command"]], input="").returncode == 2
    server = json.loads(servers.read_text())["mcpServers"]["a"]
    assert (
        plain.call([server["command"], *server["args"]], env=server["env"]).stdout == "k\n"
        and not (plain.out / "x").exists()
    )
    plain.write(path, "{} // mine")
    assert (
        plain.cordon("hook", "claude", "--install").returncode == 2
        and path.read_text() == "{} // mine"
    )


def test_the_server_examples(plain):
    example = json.loads((SOURCE / "examples/agents/mcp.json").read_text())
    plain.write("server.py", "print(input())\nopen('x', 'w')\n")
    notes, policy = example["mcpServers"]["notes"], example["lspServers"]["policy"]
    assert (
        plain.call([notes["command"], *notes["args"]], input="{}\n").stdout == "{}\n"
        and not (plain.work / "x").exists()
    )
    body = '{"id": 1, "method": "initialize"}'
    assert (
        "hoverProvider"
        in plain.call(
            [policy["command"], *policy["args"]], input=f"Content-Length: {len(body)}\r\n\r\n{body}"
        ).stdout
    )


def test_a_session_keeps_its_project_and_its_policy(plain):
    plain.write("policy.cordon", "cordon 1\nuse workspace-write\nuse hide-dotenv\n")
    plain.write("sub/policy.cordon", "cordon 1\nuse workspace-write\n")
    line = f"cat {plain.write('.env', 'secret')}"
    first = rewritten(plain, line, "codex")
    assert (
        plain.call(["sh", "-c", first], cwd=plain.work / "sub").stdout == ""
        and plain.sh(line) == "secret"
    )
    event = {
        "session_id": "one",
        "cwd": str(plain.out),
        "tool_name": "Bash",
        "tool_input": {"command": line},
    }
    assert json.dumps(first) in plain.sh("cordon hook codex", input=json.dumps(event))


def test_install_leaves_an_edited_hook_alone(plain):
    path = plain.home / ".claude/settings.json"
    plain.sh("cordon hook claude --install")
    edited = plain.write(
        path, path.read_text().replace("hook claude", "hook claude --read-only")
    ).read_text()
    plain.sh("cordon hook claude --install")
    assert path.read_text() == edited


def test_a_line_that_was_changed_after_the_hook_does_not_run(plain):
    line = rewritten(plain, "true", "codex")
    plain.write(line.split(";")[0].split()[-1], "touch ran")
    result = plain.call(["sh", "-c", line])
    assert result.returncode != 0 and "changed" in result.stderr
    assert not (plain.work / "ran").exists()


def test_a_link_in_the_sessions_tmp_leads_no_tool_to_a_key(plain):
    key = plain.write(plain.home / ".ssh/id", "key")
    plain.sh(rewritten(plain, f"ln -s {key} /tmp/link; echo x > /tmp/note"))
    assert hook(plain, "claude", "Read", {"file_path": "/tmp/link"}).returncode == 2
    answer = json.loads(hook(plain, "claude", "Read", {"file_path": "/tmp/note"}).stdout)
    assert plain.sh("cat " + answer["hookSpecificOutput"]["updatedInput"]["file_path"]) == "x\n"


@pytest.mark.parametrize("agent, name", [("claude", "settings.json"), ("codex", "hooks.json")])
def test_uninstall_leaves_the_settings_as_they_were(plain, agent, name):
    other = {"matcher": "Edit", "hooks": [{"type": "command", "command": "lint"}]}
    before = {"env": {"A": "b"}, "hooks": {"PreToolUse": [other], "Stop": []}}
    path = plain.write(plain.home / f".{agent}" / name, json.dumps(before))
    server = {"mcpServers": {"a": {"command": "sh", "args": ["-c", ":"], "env": {"K": "v"}}}}
    servers = plain.write(plain.home / ".claude.json", json.dumps(server))
    plain.sh(f"cordon hook {agent} --install --servers")
    assert json.loads(path.read_text()) != before
    assert "nothing to change" in plain.sh(f"cordon hook {agent} --install --servers")
    plain.sh(f"cordon hook {agent} --uninstall --servers")
    assert [json.loads(file.read_text()) for file in (path, servers)] == [before, server]


def test_uninstall_keeps_a_hook_that_shares_cordons_entry(plain):
    path = plain.home / ".claude/settings.json"
    plain.sh("cordon hook claude --install")
    settings = json.loads(path.read_text())
    own = {"type": "command", "command": "lint"}
    settings["hooks"]["PreToolUse"][0]["hooks"].append(own)
    plain.write(path, json.dumps(settings))
    plain.sh("cordon hook claude --uninstall")
    left = {"hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [own]}]}}
    assert json.loads(path.read_text()) == left


def test_status_says_what_is_confined(plain):
    def status():
        return {agent["name"]: agent for agent in plain.json("status")["agents"]}

    assert status() == {}
    plain.sh("for name in claude copilot codex; do cordon hook $name --install; done")
    assert status()["claude"]["confined"] == status()["copilot"]["confined"] == ["its commands"]
    assert "COPILOT_BASH_PATH" in status()["copilot"]["notes"][-1]
    assert "/hooks" in status()["codex"]["not_confined"][0]
    plain.write(".github/copilot/settings.json", '{"disableAllHooks": true}')
    assert "disableAllHooks" in status()["copilot"]["not_confined"][0]
    exported = {"COPILOT_BASH_PATH": f"{plain.home}/.local/state/cordon/cordon-copilot-shell"}
    assert "COPILOT_BASH_PATH" in plain.sh("cordon hook copilot --uninstall", env=exported)


def test_a_line_cannot_pass_for_claudes_report_of_its_folder(plain):
    line = f"pwd() {{ echo text; }}; true && pwd -P >| {plain.out}/x"
    plain.call(["sh", "-c", rewritten(plain, line)])
    assert not (plain.out / "x").exists()
    plain.call(["bash", "-c", line])
    assert (plain.out / "x").read_text() == "text\n"
