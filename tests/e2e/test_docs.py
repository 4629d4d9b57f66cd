"""Runs what the manual shows. The commands that install things are run by scripts/check-release."""

import re
import shlex

import pytest
from conftest import SOURCE

PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")])
BLOCK = re.compile(r"(?ms)^```([^\n]*)\n(.*?)^```$")
INSTALLS = re.compile(r"scripts/(setup|package)|meson setup")
STATEMENT = re.compile(r"(allow|deny|guard|ask|use|secret|limit|tolerate|require|set|private) \S")
EXAMPLES = {
    "NAME": "landlock",
    "AGENT": "claude",
    "COMMAND": "run",
    "CMD": "true",
    "FILE": "draft.cordon",
    "PATH": "/srv/data",
    "HOST": "example.com",
    "BACKEND": "mxc",
    "VALUE": "1",
    "X.Y": "0.1",
}


def blocks(*kinds):
    return [
        pytest.param(kind, text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (kind, text) in enumerate(BLOCK.findall(page.read_text()))
        if kind.split(" ")[0] in kinds and not INSTALLS.search(text)
    ]


def spans():
    prose = "".join(BLOCK.sub("", page.read_text()) for page in PAGES)
    return sorted({" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)})


def with_examples(text):
    text = re.sub(r"\[from …\]|[][]|\.\.\.|\\?\|\w+", "", text)
    return re.sub(r"\b[A-Z][A-Z.]+\b", lambda word: EXAMPLES.get(word[0], word[0]), text)


@pytest.fixture
def reader(plain):
    """Has the files that the manual speaks of."""
    plain.write("policy.cordon", "cordon 1\nuse workspace-write\n")
    for name in ("draft.cordon", "managed.cordon"):
        plain.write(name, "cordon 1\ndeny connect *\n")
    plain.write(plain.home / ".claude/settings.json", '{"sandbox": {"enabled": true}}')
    # test_agents.py has the real one.
    plain.write(plain.home / "bin/claude", "#!/bin/sh\n", 0o755)
    plain.env["PATH"] += f":{plain.home}/bin"
    plain.configure('audit-log = "~/audit.jsonl"\n')
    plain.ok("true")
    return plain


def test_every_kind_of_block_is_run():
    kinds = {kind for page in PAGES for kind, _ in BLOCK.findall(page.read_text())}
    assert kinds == {"", "sh", "console", "cordon", "cordon managed", "toml", "toml agent", "lua"}


@pytest.mark.parametrize("kind, text", blocks("sh"))
def test_commands_succeed(reader, kind, text):
    reader.sh("set -e\n" + text.replace("NAME", EXAMPLES["NAME"]))


@pytest.mark.parametrize("kind, text", blocks("console"))
def test_sessions_print_what_is_shown(plain, kind, text):
    for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
        printed = plain.call(["sh", "-c", f"exec 2>&1; {line}"]).stdout
        assert printed.replace(str(plain.home), "/home/you") == shown


@pytest.mark.parametrize(
    "kind, text",
    blocks("cordon")
    + [pytest.param("", p.read_text(), id=p.stem) for p in SOURCE.glob("examples/*/*.cordon")],
)
def test_policies_pass_their_own_checks(plain, kind, text):
    plain.write("p.cordon", text)
    plain.sh("cordon check p.cordon" + (" --managed" if "managed" in kind else ""))


@pytest.mark.parametrize("kind, text", blocks("toml"))
def test_settings_are_accepted(plain, kind, text):
    name = "agents/helper.toml" if "agent" in kind else "config.toml"
    plain.write(plain.home / ".config/cordon" / name, text)
    assert plain.json("status")["unwrapped"] == []
    plain.ok("true")


@pytest.mark.parametrize("kind, text", blocks("lua"))
def test_the_editor_settings_start_the_server(plain, kind, text):
    plain.write("policy.cordon", "cordon 1\nallow raed .\n")
    wait = "vim.wait(9000, function() return #vim.diagnostic.get(0) > 0 end)"
    plain.write("start.lua", f"{text}\n{wait}\nio.write(vim.diagnostic.get(0)[1].message)")
    assert "raed" in plain.sh("nvim --clean --headless policy.cordon '+luafile start.lua' +q")


def test_commands_in_the_text_are_understood(reader):
    lines = [span for span in spans() if re.match(r"cordon [a-zA-Z]", span)]
    assert len(lines) > 10
    for line in lines:
        words = shlex.split(with_examples(line))[1:]
        if "ID" in words:
            reader.ok("true", flags=["--session", "ID"])
        # A bare name is a mention of the command, not a call.
        result = reader.cordon(*(words if words[1:] not in ([], ["--"]) else [words[0], "--help"]))
        assert result.returncode == 0, result


def test_statements_in_the_text_are_valid(reader):
    mentions = re.compile(
        r"allow (RULE|env)|(ask|guard) write|deny read|limit (memory|time|processes)|use NAME"
    )
    statements = [s for s in spans() if STATEMENT.match(s) and not mentions.fullmatch(s)]
    assert len(statements) > 20
    for statement in statements:
        text = with_examples(statement).replace("limit time 1", "limit time 1m")
        result = reader.cordon("policy", "--rule", text)
        assert result.returncode == 0, result


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
