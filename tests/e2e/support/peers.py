"""Programs that Debian lacks, which scripts/packages.sh installs."""

import os
from pathlib import Path

FOLDER = Path(os.environ.get("CORDON_PEERS", f"/var/tmp/cordon-peers-{os.getuid()}"))
MODULES = FOLDER / "node_modules"
SRT = MODULES / ".bin/srt"
TOOLS = MODULES.parent / "tools/node_modules"
AGENTS = MODULES.parent / "agents/node_modules"
DAILY = MODULES.parent / "daily/node_modules"
DOTNET = MODULES.parent / "dotnet"
UV = MODULES.parent / "conda/bin/uv"


def codex():
    return next(MODULES.glob("@openai/codex-linux-*/vendor/*/*/codex"))


def claude():
    return next(AGENTS.glob("@anthropic-ai/claude-code-linux-*/claude"))


def copilot():
    return next(AGENTS.glob("@github/copilot-linux-*/copilot"))


def mxc():
    arch = "arm64" if os.uname().machine == "aarch64" else "x64"
    return MODULES / f"@microsoft/mxc-sdk/bin/{arch}/lxc-exec"
