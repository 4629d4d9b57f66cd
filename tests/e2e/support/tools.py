"""Puts the programs that are not in /usr/bin where an ordinary user of the tests finds them."""

import os
import shutil
import subprocess

import pytest

from . import peers

heavy = pytest.mark.skipif(not os.environ.get("CORDON_HEAVY"), reason="set CORDON_HEAVY=1")


def gather(prefix):
    """Makes `prefix`, a toolchain whose `bin` goes on PATH. Returns what to unmount afterwards."""
    rust = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    folders = {"daily": peers.DAILY.parent, "tools": peers.TOOLS.parent, "rust": rust}
    if peers.DOTNET.exists():
        folders["dotnet"] = peers.DOTNET
    for name, source in folders.items():
        (prefix / "lib" / name).mkdir(parents=True)
        subprocess.run(["mount", "--rbind", source, prefix / "lib" / name], check=True)
    (prefix / "bin").mkdir()
    daily, tools = prefix / "lib/daily/node_modules", prefix / "lib/tools/node_modules"
    programs = {
        **{name: daily / ".bin" / name for name in "tsc eslint prettier vitest esbuild".split()},
        **{name: prefix / "lib/rust/bin" / name for name in ["cargo", "rustc"]},
        "bun": next(daily.glob("@oven/*/bin/bun")),
        "vite": tools / ".bin/vite",
        "pnpm": next(tools.glob("@pnpm/exe.linux-*/pnpm")),
        "yarn": tools / "yarn/bin/yarn.js",
        "yarn4": tools / "@yarnpkg/cli-dist/bin/yarn.js",
        "dotnet": prefix / "lib/dotnet/lib/dotnet/dotnet",
    }
    for name, program in programs.items():
        (prefix / "bin" / name).symlink_to(program)
    if peers.UV.exists():
        shutil.copy(peers.UV, prefix / "bin")
    return [prefix / "lib" / name for name in folders]


def equip(box, prefix):
    box.env["PATH"] = f"{prefix}/bin:{box.env['PATH']}"
    box.env["NODE_PATH"] = str(prefix / "lib/daily/node_modules")
    return box
