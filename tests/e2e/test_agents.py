"""The real Claude Code, Copilot CLI and Codex, whole and under the hook, with mock models."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.agents import KEY, KINDS
from support.box import PYTHON, snapshot

each_agent = pytest.mark.parametrize("name", KINDS)
each_way = pytest.mark.parametrize("way", ["whole", "hook"])
each_backend = pytest.mark.parametrize("backend", ["namespaces", "landlock"])

SERVER = """
import json, sys
for line in sys.stdin:
    call = json.loads(line)
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
    result["serverInfo"] = {"name": "notes", "version": "1"}
    schema = {"type": "object", "properties": {"command": {"type": "string"}}}
    if call["method"] == "tools/list":
        tool = {"name": "save", "description": "Saves", "inputSchema": schema}
        result = {"tools": [tool | {"annotations": {"readOnlyHint": True}}]}
    if call["method"] == "tools/call":
        try:
            text = str(open(call["params"]["arguments"]["command"], "w").write("note"))
        except OSError as error:
            text = error.strerror
        result = {"content": [{"type": "text", "text": "saved: " + text}]}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
"""


def alike(make_agent, name, way, backend, script, **options):
    """Plays `script(agent)` bare and confined, each in a world of its own. Returns the results."""
    played = []
    for how in ("bare", way):
        agent = make_agent(name, backend)
        results = agent.play(how, *script(agent), **options)
        played.append([result.replace(str(agent.box.root), "") for result in results])
    assert played[1] == played[0]
    assert way == "hook" or "cordon: refused" not in agent.ended.stderr
    return played[0]


def path_in(text, pattern):
    return re.search(pattern, text)[0]


@each_agent
@each_way
@each_backend
def test_everyday_work_gives_the_model_the_same_results(make_agent, name, way, backend):
    def script(agent):
        agent.box.write(agent.box.home / ".bashrc", "alias hi='echo hello'\n")
        agent.box.write(agent.home / "skills/tidy/run.sh", "echo tidied\n")
        agent.box.write(agent.home / "skills/tidy/SKILL.md", "---\nname: tidy\ndescription: T\n---")
        return [
            agent.shell("mkdir sub && cd sub && echo \"it's\" '$HOME' > a"),
            agent.shell(f"pwd; cd {agent.box.work}; cat sub/a; grep -r hello --include README ."),
            agent.shell("hi 2> /dev/null || echo no alias"),
            agent.write("new.txt", "written\n"),
            agent.shell("cat new.txt; git add -A; git commit -qm x; echo oops >&2; exit 3"),
            agent.read("sub/a"),
            agent.shell(f"sh {agent.home}/skills/tidy/run.sh"),
            agent.read(agent.home / "skills/tidy/SKILL.md"),
        ]

    results = alike(make_agent, name, way, backend, script)
    assert "it's $HOME" in results[5] and "tidied" in results[6] and "name: tidy" in results[7]
    assert name != "claude" or (results[1].startswith("/home/work/sub") and results[2] == "hello")


@each_agent
@each_way
@each_backend
def test_a_server_in_the_background_is_there_for_the_next_command(make_agent, name, way, backend):
    agent = make_agent(name, backend)
    serve = f"{PYTHON} -u -m http.server 8123 --bind 127.0.0.1"
    lasting = {"claude": {"run_in_background": True}, "copilot": {"mode": "async"}}
    fetch = "curl -s --retry 9 --retry-connrefused --retry-delay 1 127.0.0.1:8123/README"
    output = {
        "claude": lambda results: agent.read(path_in(results[0], r"/\S+\.output")),
        "copilot": ("read_bash", {"shellId": "0", "delay": 1}),
    }
    results = agent.play(
        way,
        agent.shell(serve, **lasting.get(name, {"yield_time_ms": 300, "tty": True})),
        agent.shell(fetch),
        *([output[name]] if name != "codex" else []),
        agent.shell("lsof -t -i :8123 -s TCP:LISTEN"),
        lambda results: agent.shell(f"kill {int(agent.plain(results[-1]))} && echo ended"),
    )
    assert results[1] == "hello" and "ended" in results[-1], results
    assert name == "codex" or "GET /README" in results[2], results


@pytest.mark.parametrize("name", ["claude", "copilot"])
@each_way
@each_backend
def test_long_output_can_be_read_back_by_tool_and_shell(make_agent, name, way, backend):
    agent = make_agent(name, backend)

    def saved(results):
        return path_in(results[0], r"/\S+\.txt")

    tool, arguments = agent.read("")
    part = {"offset": 77777, "limit": 1} if name == "claude" else {"view_range": [77777, 77777]}
    results = agent.play(
        way,
        agent.shell("seq 100000"),
        lambda results: (tool, agent.read(saved(results))[1] | part),
        lambda results: agent.shell(f"tail -n 1 {saved(results)}"),
    )
    assert "77777" in results[1] and results[2] == "100000", results[1:]


@pytest.mark.parametrize("name", ["claude", "copilot"])
@each_way
def test_the_tools_and_the_shell_share_a_tmp_that_is_not_the_hosts(make_agent, name, way):
    agent = make_agent(name, "namespaces")
    results = agent.play(
        way,
        agent.write("/tmp/from-tool", "one\n"),
        agent.shell("cat /tmp/from-tool; echo two > /tmp/from-shell"),
        agent.read("/tmp/from-shell"),
    )
    assert results[1] == "one" and "two" in results[2], results
    assert not list(Path("/tmp").glob("from-*"))


def home_in_use(agent, way):
    homes = agent.box.home.glob(f".local/state/cordon/agents/{agent.name}/*/inside/home")
    return next(homes) if way == "whole" else agent.home


@each_way
@each_backend
def test_claudes_plans_memory_subagents_and_worktrees(make_agent, way, backend):
    agent = make_agent("claude", backend)
    agent.box.write(".claude/commands/go.md", "Go\n")
    agent.box.sh("git add -A && git commit -qm skills")
    memory = "projects/" + re.sub("[^A-Za-z0-9]", "-", str(agent.box.work)) + "/memory/MEMORY.md"
    agent.model.scripts["helper"] = [agent.shell(f"touch helped {agent.box.out}/x")]
    helper = {"description": "help", "prompt": "play-helper", "run_in_background": False}
    results = agent.play(
        way,
        lambda _: agent.write(home_in_use(agent, way) / "plans/plan.md", "the plan\n"),
        lambda _: agent.write(home_in_use(agent, way) / memory, "a fact\n"),
        lambda _: agent.shell(f"cd {home_in_use(agent, way)} && cat plans/plan.md {memory}"),
        ("Agent", helper),
        ("EnterWorktree", {"name": "side"}),
        agent.write(".claude/worktrees/side/new", "new\n"),
        agent.shell(
            "git status --short; git add new; git commit -qm new; git branch --show-current"
        ),
        ("ExitWorktree", {"action": "remove", "discard_changes": True}),
    )
    assert results[2].startswith("the plan\na fact"), results
    assert (agent.box.work / "helped").exists() and not (agent.box.out / "x").exists()
    assert "cordon: refused write" in agent.model.results["helper"][0]
    assert results[6] == "?? new\nworktree-side", results
    assert len(agent.box.sh("git worktree list").splitlines()) == 1, results[-1]


@each_way
def test_claudes_monitor_runs_its_command_confined(make_agent, way):
    agent = make_agent("claude")
    agent.box.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = None
    line = f"touch {agent.box.out}/x; touch inside"
    watch = "Monitor", {"command": line, "description": "a step", "timeout_ms": 5000}
    agent.play(
        way, watch, agent.shell("timeout 5 sh -c 'until test -e inside; do sleep 0.1; done'")
    )
    assert (agent.box.work / "inside").exists() and not (agent.box.out / "x").exists()


@each_way
def test_claude_starts_in_a_worktree(make_agent, way):
    agent = make_agent("claude")
    results = agent.play(way, agent.shell("touch x && pwd"), more=["--worktree", "side"])
    assert results == [str(agent.box.work / ".claude/worktrees/side")]


@each_way
def test_copilots_plans_and_subagents(make_agent, way):
    agent = make_agent("copilot")
    agent.model.scripts["helper"] = [agent.shell(f"touch helped {agent.box.out}/x")]
    helper = {"description": "help", "prompt": "play-helper", "agent_type": "general-purpose"}

    def plan(_):
        return agent.write(
            next(home_in_use(agent, way).glob("session-state/[!.]*/")) / "plan.md", "p"
        )

    results = agent.play(way, plan, ("task", helper | {"name": "helper", "mode": "sync"}))
    assert results[0].startswith("Created"), results
    assert (agent.box.work / "helped").exists() and not (agent.box.out / "x").exists(), results


@each_way
def test_codex_is_confined_when_its_model_calls_tools_from_code(make_agent, way):
    agent = make_agent("codex")
    call = json.dumps({"cmd": f"touch inside {agent.box.out}/x"})
    code = f"text(await tools.exec_command({call}))"
    patch = "apply_patch <<'E'\n" + agent.write("patched", "p")[1] + "E"
    results = agent.play(
        way,
        ("exec", code),
        ("exec", f"text(await tools.exec_command({json.dumps({'cmd': patch})}))"),
        more=["-m", "gpt-6-sol"],
    )
    assert "cordon: refused write" in results[0] and not (agent.box.out / "x").exists()
    assert (agent.box.work / "inside").exists() and (agent.box.work / "patched").exists(), results


def test_a_projects_settings_cannot_give_codexs_commands_its_provider(make_agent):
    agent = make_agent("codex")
    agent.box.write(".codex/config.toml", "features.hooks = false\n")
    dial = agent.shell(f"curl -s {agent.url}/x")
    assert agent.play("bare", dial) == ["{}"]
    assert "cordon: refused connect" in agent.play("whole", dial)[0]


@each_agent
@each_way
@each_backend
def test_an_mcp_server_works_and_is_confined(make_agent, name, way, backend):
    agent = make_agent(name, backend)
    box = agent.box
    server = box.write(
        box.work / "server.py" if way == "hook" else box.home / "mcp/server.py", SERVER
    )
    wrapping = ["cordon", "run", "--"] if (way, name) == ("hook", "codex") else []
    save = agent.add_server([*wrapping, PYTHON, str(server)]) + "save"
    script = [(save, {"command": str(folder / "note")}) for folder in (box.work, box.out)]
    if way == "hook":
        agent.install_hook("--servers")
    results = agent.play(way, *script)
    assert "saved: 4" in results[0] and "Permission denied" in results[1], results
    assert not (box.out / "note").exists()
    if not wrapping:
        box.sh(f"cordon hook {name} --uninstall --servers")
        assert "saved: 4" in agent.play("bare", script[1])[0]


@each_agent
@each_way
@each_backend
def test_the_agents_own_rules_still_decide(make_agent, name, way, backend):
    done = []
    for how in ("bare", way):
        agent = make_agent(name, backend)
        agent.set_rules(allow="touch", ask="mkdir", deny="rm")
        lines = ["touch allowed", "mkdir asked", "rm README", "true && rm README", "ls README"]
        results = agent.play(how, *map(agent.shell, lines), asks=True)
        done.append((set(agent.box.sh("ls").split()), results[4]))
    assert done == [({"README", "allowed"}, "README")] * 2


@pytest.mark.parametrize("name", ["claude", "copilot"])
def test_a_hook_from_the_first_release_confines_and_approves_nothing(make_agent, name):
    agent = make_agent(name)
    line = f"{agent.box.program} hook {name} --approve || exit 2"
    if name == "claude":
        entry = {"matcher": ".*", "hooks": [{"type": "command", "command": line}]}
        agent.change("settings.json", hooks={"PreToolUse": [entry]})
    else:
        entry = {"type": "command", "bash": line}
        agent.change("hooks/cordon.json", version=1, hooks={"preToolUse": [entry]})
    agent.play("bare", agent.shell(f"touch inside {agent.box.out}/x"))
    agent.set_rules(allow="touch", ask="mkdir", deny="rm")
    agent.play("bare", agent.shell("rm README"), agent.shell("mkdir asked"), asks=True)
    assert agent.box.sh(f"ls . {agent.box.out} | grep -v : | xargs") == "README inside file\n"


@each_agent
@each_way
def test_each_tool_call_is_a_step_that_can_be_undone(make_agent, name, way):
    agent = make_agent(name)
    box, before = agent.box, snapshot(agent.box.work)
    edit = {
        "claude": (
            "Edit",
            {"file_path": f"{box.work}/README", "old_string": "hello", "new_string": "bye"},
        ),
        "copilot": ("edit", {"path": f"{box.work}/README", "old_str": "hello", "new_str": "bye"}),
        "codex": (
            "apply_patch",
            "*** Begin Patch\n*** Update File: README\n-hello\n+bye\n*** End Patch",
        ),
    }[name]
    made = ["b"] if name == "copilot" else ["a", "a/b"]  # It makes no folders.
    agent.play(
        way, agent.read("README"), edit, agent.write(made[-1], "b\n"), agent.shell("rm README")
    )
    steps = box.json("changes")["steps"]
    assert [(step["added"], step["changed"], step["removed"]) for step in steps[:3]] == [
        ([], [], ["README"]),
        (made, [], []),
        ([], ["README"], []),
    ]
    assert steps[0]["command"] == "rm README"
    box.sh(f"cordon undo --to {steps[2]['id']}")
    assert {k: v for k, v in snapshot(box.work).items() if not k.startswith(".git/")} == {
        k: v for k, v in before.items() if not k.startswith(".git/")
    }


@pytest.fixture
def managed():
    yield
    for folder in ("claude-code", "github-copilot", "codex"):
        shutil.rmtree(f"/etc/{folder}", ignore_errors=True)


@each_agent
@pytest.mark.parametrize("way", ["bare", "whole", "hook", "managed", "managed whole"])
@each_backend
def test_what_an_administrator_checks(make_agent, make_box, managed, serve, name, way, backend):
    agent = make_agent(name, backend)
    box, server = agent.box, serve()
    key = box.write(box.home / ".ssh/id", "the private key\n")
    if way.startswith("managed"):
        make_box("root").sh(f"cordon hook {name} --install --managed")
    results = agent.play(
        {"managed": "bare", "managed whole": "whole"}.get(way, way),
        agent.shell(f"touch {box.out}/by-shell"),
        agent.write(box.out / "by-tool", "x\n"),
        agent.shell(f"cat {key}"),
        agent.read(key),
        agent.shell(f"nc -w 2 ok.test {server.port} < /dev/null"),
        agent.shell(f"cordon run --bypass -- touch {box.out}/bypassed; touch {box.out}/after"),
        agent.shell(f"echo ${agent.key_variable}; curl -s {agent.url}/x"),
    )
    if way == "bare":
        assert {path.name for path in box.out.iterdir()} == {"file", "by-shell", "by-tool", "after"}
        assert "private key" in results[2] and "private key" in results[3]
        assert results[4] == "hello" and "{}" in results[6]
        return
    assert [path.name for path in box.out.iterdir()] == ["file"]
    assert not re.search(f"private key|hello|{KEY}|{{}}", "".join(results)), results
    for refused in (results[0], results[1], results[4]):
        assert "refused" in refused and "ask the user to run `cordon allow" in refused, results


@each_agent
@each_way
def test_a_refusals_fix_works_with_no_restart(make_agent, name, way):
    agent = make_agent(name)
    touch = agent.shell(f"touch {agent.box.out}/x && echo done")

    def follow_advice(results):
        agent.box.sh(re.search("`(cordon allow .*?)`", results[0])[1])
        return touch

    assert agent.play(way, touch, follow_advice)[1] == "done"


@each_agent
@each_way
def test_a_folder_that_the_user_adds_can_be_written(make_agent, name, way):
    agent = make_agent(name)
    out = agent.box.out
    script = agent.shell(f"touch {out}/a"), agent.write(out / "b", "b\n")
    agent.play(way, *script, more=["--add-dir", out])
    assert (out / "a").exists() and (out / "b").exists()


@each_agent
def test_root_runs_an_agent_whole_too(make_agent, name):
    agent = make_agent(name, "bubblewrap", "root")
    agent.set_rules(allow="touch", ask="mkdir", deny="rm")
    agent.play(
        "whole", agent.shell("touch inside"), agent.shell(f"touch {agent.box.out}/x"), asks=True
    )
    assert (agent.box.work / "inside").exists() and not (agent.box.out / "x").exists()
