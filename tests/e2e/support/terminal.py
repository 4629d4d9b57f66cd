"""A real terminal: tmux, with bash in it."""

import re
import shlex
import time


class Terminal:
    def __init__(self, box):
        self.box = box
        self.tmux("new-session", "-d", "-x", "200", "-y", "50", "env PS1='outer$ ' bash --norc")
        self.expect(r"outer\$")

    def tmux(self, *arguments):
        result = self.box.call(["tmux", "-S", self.box.out / "tmux", "-f", "/dev/null", *arguments])
        assert result.returncode == 0, result
        return result.stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line if isinstance(line, str) else shlex.join(map(str, line)))
        self.press("Enter")

    def press(self, key):
        self.tmux("send-keys", key)

    def expect(self, pattern):
        deadline = time.monotonic() + 15
        while not (found := re.search(pattern, screen := self.tmux("capture-pane", "-pJ"), re.M)):
            assert time.monotonic() < deadline, screen
            time.sleep(0.02)
        return found

    def close(self):
        self.tmux("kill-server")
