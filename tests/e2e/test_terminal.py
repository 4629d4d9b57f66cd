"""Promise 3 in a real terminal, and the questions that Cordon asks there."""

import json
import shlex

import pytest
from support.box import processes_with, wait_until


@pytest.fixture(params=[[], ["--session", "s"]], ids=["alone", "session"])
def either(request, user_box):
    """With and without a session."""
    user_box.flags = request.param
    return user_box


def test_ctrl_c_reaches_the_handler(either, terminal):
    terminal.type(
        either.argv('trap "echo bye; exit 7" INT; sleep 9$((1+8))1 & echo wait$((1+1)); wait')
    )
    terminal.expect("wait2")
    terminal.press("C-c")
    terminal.expect("bye$")
    terminal.type("echo status=$?")
    terminal.expect("status=7")
    # A shell's background job ignores Ctrl-C, and only a session lets it live on.
    assert bool(processes_with("sleep\0" + "991")) == bool(either.flags)


def test_ctrl_c_ends_a_loop_in_the_callers_shell(either, terminal):
    either.write("round", "echo round1; sleep 99")
    terminal.type(f"sh -c \"for i in 1 2 3; do {shlex.join(either.argv(['sh', 'round']))}; done\"")
    terminal.expect("round1")
    terminal.press("C-c")
    terminal.expect(r"\^C\n*outer\$")
    terminal.type("echo status=$?")
    terminal.expect("status=130")


def test_resize_suspend_and_resume(either, terminal):
    terminal.type(
        either.argv('trap "stty size" WINCH; echo loop$((1+1)); while :; do sleep .05; done')
    )
    terminal.expect("loop2")
    terminal.tmux("resize-window", "-x", "150", "-y", "40")
    terminal.expect("^40 150")
    terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.type("fg; echo status=$?")
    terminal.expect(r"fg; echo status=\$\?\n.*cordon")
    terminal.tmux("resize-window", "-x", "160", "-y", "45")
    terminal.expect("^45 160")


def test_an_interactive_shell_has_job_control(either, terminal):
    for shell in (["bash", "--norc"], ["dash", "-i"]):
        terminal.type("clear")
        terminal.type(either.argv(["env", "PS1=inner> ", *shell]))
        terminal.expect("^inner>")
        terminal.type("tty && sh -c 'echo job$((1+1)); exec sleep 99'")
        terminal.expect("^/dev/.*\njob2")
        terminal.press("C-z")
        terminal.expect("Stopped")
        terminal.type("kill -9 %1; wait; sleep .1; jobs; exit 3")
        terminal.expect(r"outer\$ *$")
        terminal.type("echo status=$?")
        assert "Cannot" not in terminal.expect(r"(?s).*status=3").group()


def test_an_editor_works_and_can_be_suspended(either, terminal):
    terminal.type(either.argv(["vim.tiny", "-u", "NONE", "note"]))
    terminal.expect("^~")
    terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.type("fg")
    terminal.expect("^~")
    terminal.type("iwritten\x1b:wq")
    terminal.expect(r"outer\$ *$")
    assert (either.work / "note").read_text() == "written\n"


def test_the_command_cannot_type_into_the_terminal(either, terminal):
    code = "import fcntl, termios; [fcntl.ioctl(0, termios.TIOCSTI, bytes([c])) for c in b'touch typed\\n']"
    terminal.type(either.argv(["python3", "-c", code]))
    terminal.expect(r"(?s)PermissionError.*outer\$")
    terminal.type("echo done$((1+1))")
    terminal.expect("done2")
    assert not (either.work / "typed").exists()


def test_what_a_session_leaves_running_cannot_read_the_terminal(session, terminal):
    line = "exec 3<&0; cat <&3 > stolen & (sleep .5; seq 100000; touch printed) & stty -echo"
    terminal.type(session.argv(line))
    terminal.expect(r"outer\$ *\n*\Z")
    terminal.type("echo secret$((1+1))")
    terminal.expect(r"echo secret.*\nsecret2")
    wait_until((session.work / "printed").exists)
    assert (session.work / "stolen").read_text() == ""


def test_a_session_passes_on_all_output_and_the_status(session, terminal):
    terminal.type(shlex.join(session.argv("seq 20000; exit 42")) + "; echo status=$?")
    terminal.expect("^19999\n20000\nstatus=42")
    terminal.type(shlex.join(session.argv("kill -SEGV $$")) + "; echo status=$?")
    terminal.expect("status=139")


def test_a_question_is_answered_by_the_person_and_not_by_the_command(user_box, terminal, serve):
    server = serve()
    user_box.configure(f'offer-rerun = false\naudit-log = "{user_box.out}/audit"\n')
    # The reader in the background would take the answer, were it not held still.
    line = f"cat < /dev/tty > stolen & nc ok.test {server.port} < /dev/null; nc no.test {server.port} < /dev/null; echo end$((1+1))"
    terminal.type(user_box.argv(line, "ask connect *:*"))
    code = terminal.expect(
        r"(?s)connect to ok.test.*  (a\w\w\w)  allow it, and add.*for no:"
    ).group(1)
    assert server.connections == 0
    terminal.type(code)
    terminal.expect(r"(?s)hello.*connect to no.test.*for no:")
    terminal.type("always")
    terminal.expect(r"(?s)end2.*refused connect no.test.*added")
    assert server.connections == 1 and (user_box.work / "stolen").read_text() == ""
    assert user_box.ok(f"nc ok.test {server.port}") == "hello\n"
    records = [json.loads(line) for line in (user_box.out / "audit").read_text().splitlines()]
    assert [record["answer"] for record in records if record["event"] == "approval"] == [
        "always",
        "no",
    ]


def test_after_a_refusal_a_person_can_run_again(user_box, terminal):
    for name, choice in (("granted", "g"), ("bypassed", "b")):
        terminal.type("clear")
        terminal.expect(r"\Aouter\$\s*\Z")
        terminal.type(user_box.argv(f"touch {user_box.out}/{name} && echo made$((1+1))"))
        code = terminal.expect(rf"(?s)run it again.*  ({choice}\w\w\w)  with.*for no:").group(1)
        assert not (user_box.out / name).exists()
        terminal.type(code)
        terminal.expect(r"made2\s+outer\$")
        assert (user_box.out / name).exists()
    assert not (user_box.work / "policy.cordon").exists()


def test_commands_that_overlap_leave_the_terminal_as_it_was(either, terminal):
    first = either.argv("touch first; until [ -e second ]; do sleep .02; done")
    second = either.argv("echo one; echo two; touch second; sleep .3")
    either.write(
        "overlap",
        f"before=$(stty -g); exec 3<&0\n{shlex.join(first)} <&3 &\n"
        f"until [ -e first ]; do sleep .02; done\n{shlex.join(second)}\n"
        'wait; [ "$before" = "$(stty -g)" ]; echo same=$?',
    )
    terminal.type("sh overlap")
    terminal.expect("^one\ntwo\nsame=0")
