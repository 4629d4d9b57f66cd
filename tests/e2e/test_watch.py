"""`cordon watch`, and `ask write`."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.agents import KINDS
from support.terminal import Terminal


class Watch(Terminal):
    def __init__(self, box):
        super().__init__(box)
        self.type("cordon watch")
        self.expect("Watching")

    def answer(self, about, choice):
        """With no `choice`, the answer is no."""
        question = self.expect(rf"wants to {about}.*\n(?:  .*\n)+Type a code.*no: *\n*\Z")[0]
        codes = [line.split()[0] for line in question.splitlines()[1:4]]
        self.type(next((code for code in codes if choice and code[0] == choice[0]), "no"))


@pytest.fixture
def watch():
    started = []
    yield lambda box: started.append(Watch(box)) or started[-1]
    for terminal in started:
        terminal.close()


def test_refusals_are_shown_while_the_command_runs(user_box):
    watcher = user_box.start([user_box.program, "watch", "--json"])
    assert "Watching" in watcher.stderr.readline()
    user_box.paused(f"touch '{user_box.out}/a\033[2Jb'", "true")
    line = watcher.stdout.readline()
    refusal = json.loads(line)
    assert (refusal["action"], refusal["target"]) == ("write", f"{user_box.out}/a\033[2Jb")
    assert refusal["workspace"] == str(user_box.work) and "\033" not in line


@pytest.mark.parametrize("flags", [[], ["--session", "s"]])
def test_a_write_waits_for_its_answer(user_box, watch, flags):
    box, out = user_box, user_box.out / "asked"
    box.write(out / "old", "old\n")
    rule = f"ask write {out}"
    assert box.ok(f"cat {out}/old", rule, flags=flags) == "old\n"
    assert "needs a person" in box.run(f"echo new > {out}/old", rule, flags=flags).stderr

    terminal = watch(box)
    line = f"cd {out}; echo 1 > a; echo 2 >> a; rm old; mkdir d; touch d/x e; mv e f"
    command = box.start(box.argv(line, rule, flags=flags))
    terminal.answer("write .*/a", "once")
    terminal.answer("write .*/old", None)
    terminal.answer("write .*/d", "run")
    assert command.wait(10) == 0
    assert (
        box.sh(f"cd {out}; cat a; find . -type f | sort | xargs") == "1\n2\n./a ./d/x ./f ./old\n"
    )

    # No later command has gained from it.
    command = box.start(box.argv(f"rm {out}/a", rule, flags=flags))
    terminal.answer("write .*/a", None)
    assert command.wait(10) != 0 and (out / "a").exists()
    box.sh("cordon undo")
    assert [path.name for path in out.iterdir()] == ["old"]


def test_always_adds_the_path_and_a_guard_can_be_opened_by_asking(plain, watch):
    terminal = watch(plain)
    command = plain.start(plain.argv("echo x > .envrc", "ask write .envrc"))
    terminal.answer("write", "always")
    assert command.wait(10) == 0
    plain.ok("echo y > .envrc")


def test_a_connection_is_answered_there_too(plain, watch, serve):
    port, terminal = serve().port, watch(plain)
    argv = plain.argv(f"nc ok.test {port} < /dev/null", "ask connect *:*", flags=["--session", "s"])
    command = plain.start(argv)
    terminal.answer("connect to ok.test", "once")
    assert command.communicate()[0] == "hello\n"


def test_a_question_ends_with_its_command_or_its_watcher(user_box, watch):
    box, terminal = user_box, watch(user_box)
    argv = box.argv(["touch", box.out / "x"], f"ask write {box.out}")
    command = box.start(argv)
    terminal.expect("Type a code")
    command.send_signal(signal.SIGTERM)
    assert command.wait(10) == -signal.SIGTERM
    terminal.expect("no answer any more")
    command = box.start(argv)
    terminal.expect(r"any more[\s\S]*Type a code")
    terminal.tmux("respawn-pane", "-k", "sleep 99")
    assert command.wait(10) == 1 and not (box.out / "x").exists()


def test_a_confined_command_cannot_answer(user_box, watch):
    box, terminal = user_box, watch(user_box)
    forge = "for q in /tmp/cordon-*/watchers/*/*.question; do printf once > $q.answer || exit; done"
    command = box.start(box.argv(["touch", box.out / "x"], f"ask write {box.out}"))
    terminal.expect("Type a code")
    assert box.run(forge, "use danger-full-access").returncode != 0
    assert "cannot watch" in box.run("cordon watch", f"allow read {box.prefix}").stderr
    assert command.poll() is None
    box.sh(forge)
    assert command.wait(10) == 0


def test_a_write_is_asked_about_at_the_terminal_with_no_watcher(user_box, terminal):
    terminal.type(
        user_box.argv(f"touch {user_box.out}/x && echo made-$?", f"ask write {user_box.out}")
    )
    terminal.type(terminal.expect(r"(o\w\w\w)  allow this path")[1])
    terminal.expect("made-0")


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("way", ["whole", "hook"])
def test_an_agents_questions_go_there(make_agent, watch, name, way):
    agent = make_agent(name)
    box, out = agent.box, agent.box.out / "asked"
    box.write(out / "old", "")
    box.write(box.home / ".config/cordon/policy.cordon", f"cordon 1\nask write {out}\n")
    assert "cordon watch" in agent.play(way, agent.shell(f"touch {out}/a"))[0]
    terminal = watch(box)
    with ThreadPoolExecutor() as pool:
        played = pool.submit(
            agent.play, way, agent.shell(f"touch {out}/a"), agent.write(out / "b", "b\n")
        )
        terminal.answer("write .*/a", "once")
        terminal.answer("write .*asked/(?!a)", "run")
        played.result()
    assert {path.name for path in out.iterdir()} == {"old", "a", "b"}
