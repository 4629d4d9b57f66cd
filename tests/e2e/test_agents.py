"""The agents' hooks."""

import http.server
import json
import threading

import pytest
from conftest import SOURCE
from support import peers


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
        f"{once}; touch {plain.out}/x",
        f"{once}$(touch {plain.out}/x)''",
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
    assert answer["hookSpecificOutput"]["permissionDecision"] == "ask"
    plain.call(["sh", "-c", answer["hookSpecificOutput"]["updatedInput"]["command"]], cwd=plain.out)
    assert not (plain.out / "x").exists()
    assert '"allow"' in hook(plain, "claude", "Bash", {"command": "ls"}, "--approve").stdout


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
        ("claude", "Write", {"file_path": "/tmp/not-there-yet"}, 2),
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
        assert (result.returncode, result.stdout) == (status, ""), (tool, arguments)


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


@pytest.fixture
def model(plain):
    """A model that asks for one command. Returns the arguments that make Codex use it."""
    line = f"touch inside; touch {plain.out}/outside"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            has_run = b"function_call_output" in self.rfile.read(
                int(self.headers["Content-Length"])
            )
            call = {
                "type": "function_call",
                "call_id": "c",
                "name": "exec_command",
                "arguments": json.dumps({"cmd": line}),
            }
            done = {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": "done"}],
            }
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in (
                {"type": "response.output_item.done", "item": done if has_run else call},
                {"type": "response.completed", "response": {"id": "r"}},
            ):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        provider = (
            f'model_providers.m={{name="m", base_url="http://127.0.0.1:{server.server_port}/v1"}}'
        )
        yield server.server_port, [
            peers.codex(),
            "exec",
            "-c",
            provider,
            "-c",
            'model_provider="m"',
            "-c",
            "features.plugins=false",
            "-m",
            "mock",
            "--sandbox",
            "danger-full-access",
        ]
        server.shutdown()


def test_the_real_codex_runs_a_command_through_the_hook(plain, model, resolver):
    _, codex = model
    plain.call([*codex, "go"], input="")
    (plain.out / "outside").unlink()
    (plain.work / "inside").unlink()
    plain.sh("cordon hook codex --install")
    result = plain.call([*codex, "--dangerously-bypass-hook-trust", "go"], input="")
    assert (plain.work / "inside").exists() and not (plain.out / "outside").exists(), result


def test_the_whole_of_codex_runs_confined(plain, model, resolver):
    port, codex = model
    policy = plain.write(
        plain.out / "p.cordon", (SOURCE / "examples/agents/codex.cordon").read_text()
    )
    rules = f"allow connect localhost:{port}", f"allow read {peers.MODULES}"
    result = plain.run(
        [*codex, "go"],
        *rules,
        flags=["--policy", policy],
        env={"OPENAI_API_KEY": "dummy-key"},
        input="",
    )
    assert (plain.work / "inside").exists() and not (plain.out / "outside").exists(), result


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
