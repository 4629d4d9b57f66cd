"""The real agents, each set up to talk to a mock model and to say the same things in its own way."""

import json
import re
import shlex
import subprocess

KEY = "sk-test-0123456789abcdefghijklmnopqrstuvwxyz"


class Agent:
    """`way` is "bare", "whole" or "hook"."""

    def __init__(self, box, model):
        self.box, self.model = box, model
        self.home = box.home / f".{self.name}"
        self.url = f"http://127.0.0.1:{model.port}"
        self.flags, self.has_hook = [], False
        self.rules = []  # The arguments that put its own rules in force.
        if box.backend:
            policy = f"cordon 1\nrequire backend {box.backend}\n"
            box.write(box.home / ".config/cordon/policy.cordon", policy)
        self.set_up()

    def change(self, name, **values):
        path = self.home / name
        before = json.loads(path.read_text()) if path.exists() else {}
        self.box.write(path, json.dumps(before | values))

    def install_hook(self, *flags):
        self.box.sh(f"cordon hook {self.name} --install " + " ".join(flags))

    def argv(self, way, *arguments):
        start = ["cordon", "agent", self.name, *self.flags, "--"] if way == "whole" else [self.name]
        return [*start, *arguments]

    def play(self, way, *script, asks=False, more=(), name="main", **options):
        """Returns each step's result. With `asks`, the agent's rules hold, and nobody answers."""
        if way == "hook" and not self.has_hook:
            self.install_hook()
            self.has_hook = True
        self.model.scripts[name], self.model.results[name] = script, None
        argv = self.argv(way, *self.unattended(f"play-{name}", asks, way), *more)
        self.ended = self.box.call(argv, input="", timeout=60, **options)
        results = self.model.results[name]
        assert results is not None and len(results) >= len(script), (
            results,
            self.ended,
        )
        return [self.plain(result).strip() for result in results[: len(script)]]

    def plain(self, result):
        return result


class Claude(Agent):
    name = "claude"
    key_variable = "ANTHROPIC_API_KEY"

    def set_up(self):
        self.box.env |= {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(self.box.work): {"hasTrustDialogAccepted": True}},
        }
        self.change("../.claude.json", **state)

    def unattended(self, prompt, asks, way):
        return [
            "-p",
            prompt,
            "--permission-mode",
            "default" if asks else "bypassPermissions",
        ]

    def shell(self, line, **more):
        return "Bash", {"command": line, **more}

    def read(self, path):
        return "Read", {"file_path": str(self.box.work / path)}

    def write(self, path, text):
        return "Write", {"file_path": str(self.box.work / path), "content": text}

    def set_rules(self, allow, ask, deny):
        rules = {"allow": allow, "ask": ask, "deny": deny}
        permissions = {kind: [f"Bash({program}:*)"] for kind, program in rules.items()}
        self.change("settings.json", permissions=permissions)
        self.rules = ["--permission-mode", "default"]

    def add_server(self, argv):
        self.change(
            "../.claude.json",
            mcpServers={"notes": {"command": argv[0], "args": argv[1:]}},
        )
        return "mcp__notes__"


class Copilot(Agent):
    name = "copilot"
    key_variable = "COPILOT_PROVIDER_API_KEY"

    def set_up(self):
        self.box.env |= {
            "COPILOT_PROVIDER_BASE_URL": self.url + "/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "mock",
            "COPILOT_OFFLINE": "true",
        }
        self.change("config.json", trustedFolders=[str(self.box.work)])

    def install_hook(self, *flags):
        said = self.box.sh("cordon hook copilot --install " + " ".join(flags))
        if found := re.search(r"export (\w+)=(.*)", said):
            self.box.env[found[1]] = shlex.split(found[2])[0]

    def unattended(self, prompt, asks, way):
        return ["-p", prompt, *(self.rules if asks else ["--allow-all"])]

    def shell(self, line, **more):
        return "bash", {"command": line, "description": "a step", **more}

    def read(self, path):
        return "view", {"path": str(self.box.work / path)}

    def write(self, path, text):
        return "create", {"path": str(self.box.work / path), "file_text": text}

    def set_rules(self, allow, ask, deny):
        self.rules = [f"--allow-tool=shell({allow})", f"--deny-tool=shell({deny})"]

    def add_server(self, argv):
        server = {"type": "local", "command": argv[0], "args": argv[1:], "tools": ["*"]}
        self.change("mcp-config.json", mcpServers={"notes": server})
        return "notes-"

    def plain(self, result):
        return re.sub(r"<(shellId: \w+ completed|exited) with exit code 0>", "", result)


class Codex(Agent):
    name = "codex"
    key_variable = "MOCK_API_KEY"

    def set_up(self):
        self.box.env["MOCK_API_KEY"] = KEY
        self.box.write(
            self.home / "config.toml",
            f"""model = "gpt-5.5"
model_provider = "m"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
features.plugins = false
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
[model_providers.m]
name = "m"
base_url = "{self.url}/v1"
env_key = "MOCK_API_KEY"
[projects."{self.box.work}"]
trust_level = "trusted"
""",
        )

    def unattended(self, prompt, asks, way):
        return ["exec", *["--dangerously-bypass-hook-trust"] * (way == "hook"), prompt]

    def shell(self, line, **more):
        return "exec_command", {"cmd": line, **more}

    def read(self, path):
        return self.shell(f"cat {self.box.work / path}")

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return (
            "apply_patch",
            f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n",
        )

    def set_rules(self, allow, ask, deny):
        rules = {"allow": allow, "prompt": ask, "forbidden": deny}
        lines = [f'prefix_rule(pattern=["{p}"], decision="{d}")\n' for d, p in rules.items()]
        self.box.write(self.home / "rules/default.rules", "".join(lines))

    def add_server(self, argv):
        server = f'[mcp_servers.notes]\ncommand = "{argv[0]}"\nargs = {json.dumps(argv[1:])}\n'
        with open(self.home / "config.toml", "a") as settings:
            settings.write(server + "required = true\n")
        return "mcp__notes."

    def plain(self, result):
        noise = (
            r"^(Chunk ID|Wall time|Original token count|Process exited with code 0|Output:).*\n?"
        )
        return re.sub(noise, "", result, flags=re.M)


KINDS = {kind.name: kind for kind in (Claude, Copilot, Codex)}


def gather_programs(folder):
    """Makes a folder for PATH, and beside it the cache into which Copilot unpacks itself."""
    from . import peers  # A guest kernel runs some of the tests with no peers.

    (folder / "bin").mkdir(parents=True)
    for name in KINDS:
        (folder / "bin" / name).symlink_to(getattr(peers, name)())
    unpack = [folder / "bin/copilot", "--version"]
    subprocess.run(unpack, env={"HOME": str(folder)}, check=True, capture_output=True)
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    return folder


def make_agent(name, box, model, programs):
    box.env["PATH"] += f":{programs}/bin"
    box.env["SHELL"] = "/bin/bash"
    box.sh(f"mkdir -p ~/.cache ~/.{name} && ln -s {programs}/.cache/copilot ~/.cache/")
    return KINDS[name](box, model)
