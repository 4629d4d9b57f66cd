"""Each agent's interactive screen, in tmux."""

import time

import pytest
from support.agents import KINDS
from support.box import processes_with, wait_until
from support.terminal import Terminal

READY = {"claude": "for shortcuts|shift\\+tab", "copilot": "commands", "codex": "gpt-5.5|GPT-5.5"}
RESUME = {"claude": ["--continue"], "copilot": ["--continue"], "codex": ["resume", "--last"]}


def say(terminal, text):
    """Enter must come later, or it is taken as part of a paste."""
    terminal.tmux("send-keys", "-l", text)
    terminal.expect(text)
    time.sleep(0.3)
    terminal.press("Enter")


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("backend", ["namespaces", "landlock"])
def test_start_type_resize_interrupt_resume_and_leave(make_agent, name, backend):
    agent = make_agent(name, backend)
    box = agent.box
    agent.set_rules(allow="sh", ask="mkdir", deny="rm")
    box.write("wait.sh", "touch started; exec sleep 6543\n")
    agent.model.scripts["main"] = [agent.shell("sh wait.sh")]
    terminal = Terminal(box)
    try:
        terminal.type(agent.argv("whole", *agent.rules))
        terminal.expect(READY[name])
        terminal.tmux("resize-window", "-x", "90", "-y", "30")
        terminal.expect(r"^\W{80,90}$|" + READY["codex"])
        say(terminal, "play-main")
        wait_until((box.work / "started").exists, 20)
        terminal.press("Escape" if name != "copilot" else "C-c")
        terminal.expect("(?i)interrupted|cancel")
        time.sleep(1)  # Copilot holds back what is typed until its turn has quite ended.
        say(terminal, "/exit")
        terminal.expect(r"outer\$ *$")
        assert not processes_with("6543")

        terminal.type("clear")
        terminal.type(agent.argv("whole", *RESUME[name], *agent.rules))
        terminal.expect("play-main")
        terminal.expect(READY[name])
        say(terminal, "/exit")
        terminal.expect(r"outer\$ *$")
        terminal.type("echo status $?; stty -a | grep -o ' echo '")
        terminal.expect(r"status 0\n echo")
    finally:
        terminal.close()
